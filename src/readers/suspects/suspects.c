#include "readers/suspects/suspects.h"

#include <limits.h>
#include <unistd.h>

#include "base/scan.h"

enum { MOST_GROUPS = 2 };

static const struct suspects_part *const parts[] = { &descriptors_part, &users_part, &stuck_part,
						     &vanished_part, &remade_part };

static const char *const input_names[INPUTS] = {
	[IN_PID] = "pid",
	[IN_PPID] = "ppid",
	[IN_COMM] = "comm",
	[IN_STATE] = "state",
	[IN_KTHREAD] = "kthread",
	[IN_THREADS] = "threads",
	[IN_START] = "start",
	[IN_UID] = "uid",
	[IN_USER] = "user",
	[IN_HANDLES] = "handles.allocated",
	[IN_CGROUP] = "cgroup",
	[IN_CHILDREN_FAULTS] = "children.faults",
	[IN_CONTAINER] = "container",
};

struct suspects {
	struct {
		void *state; /* NULL while its table is not wanted */
		struct group_ref groups[MOST_GROUPS];
	} parts[COUNT_OF(parts)];
	struct pass pass;
	struct buf text;
};

uint64_t pass_number(const struct pass *pass, uint32_t task, enum input input)
{
	return table_number(pass->tasks, task, pass->inputs[input]);
}

const char *pass_text(const struct pass *pass, uint32_t task, enum input input)
{
	if (pass->inputs[input] == NONE)
		return NULL;
	return blob_text(table_blob(pass->tasks, task, pass->inputs[input]));
}

bool pass_changed(const struct pass *pass, uint32_t task, enum input input)
{
	return pass->afresh || pass->tasks->rows[task].birth != BORN_EARLIER ||
	       table_change(pass->tasks, task, pass->inputs[input]);
}

bool pass_is_due(const struct pass *pass, uint32_t task)
{
	return pass_is_report(pass) || fresh_turn(pass->sample->store, task);
}

static bool is_user_process(const struct pass *pass, uint32_t task)
{
	return pass->tasks->rows[task].id && pass_number(pass, task, IN_KTHREAD) != 1;
}

void pass_each_changed(const struct pass *pass,
		       void (*visit)(void *state, const struct pass *pass, uint32_t task),
		       void *state)
{
	const struct table *tasks = pass->tasks;
	/* In a tree, a file can change although its process has not run. */
	bool all = pass->afresh || !pass->sample->root->real_proc;
	size_t count = all ? tasks->slot_count : tasks->touched.count;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t task = all ? i : tasks->touched.at[i];

		if (is_user_process(pass, task))
			visit(state, pass, task);
	}
}

uint64_t pass_system_number(const struct pass *pass, const char *name)
{
	const struct table *system = store_table(pass->sample->store, "system");
	uint32_t slot = table_next(system, 0);

	return slot == NONE ? MISSING
			    : table_number(system, slot, schema_field(system->def, name)->index);
}

bool pass_has_exited(const struct pass *pass)
{
	const struct table *system = store_table(pass->sample->store, "system");
	const struct field *exits = schema_field(system->def, "exits");
	uint32_t slot = table_next(system, 0);

	return exits && slot != NONE && table_status(system, slot, exits->group) == STATUS_OK;
}

static void suspects_declare(struct schema *schema)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		schema_add_table(schema, parts[i]->table);
		for (size_t g = 0; g < parts[i]->group_count; g++)
			schema_add_group(schema, suspects_reader.name, &parts[i]->groups[g]);
	}
}

static void *suspects_open(struct store *store)
{
	const struct table *tasks = store_table(store, "task");
	struct suspects *suspects = mem_zero(1, sizeof(*suspects));

	suspects->pass = (struct pass){ .tasks = tasks, .text = &suspects->text };
	for (int i = 0; i < INPUTS; i++) {
		const struct field *field = schema_field(tasks->def, input_names[i]);

		suspects->pass.inputs[i] = field ? field->index : NONE;
	}
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		for (size_t g = 0; g < parts[i]->group_count; g++)
			suspects->parts[i].groups[g] = group_of(store, &parts[i]->groups[g]);
	return suspects;
}

static void stop_part(struct suspects *suspects, size_t part)
{
	if (suspects->parts[part].state)
		parts[part]->release(suspects->parts[part].state);
	free(suspects->parts[part].state);
	suspects->parts[part].state = NULL;
}

static bool suspects_sample(void *state, const struct sample *sample, struct error *error)
{
	struct suspects *suspects = state;
	struct pass *pass = &suspects->pass;

	(void)error;
	pass->sample = sample;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		pass->groups = suspects->parts[i].groups;
		pass->afresh = !suspects->parts[i].state;
		if (!parts[i]->sample || !group_wanted(pass->groups, sample)) {
			stop_part(suspects, i);
			table_for_each(slot, pass->groups->table)
				table_remove(pass->groups->table, slot);
			continue;
		}
		if (pass->afresh)
			suspects->parts[i].state = mem_zero(1, parts[i]->state_size);
		parts[i]->sample(suspects->parts[i].state, pass);
	}
	return true;
}

static void suspects_close(void *state)
{
	struct suspects *suspects = state;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		stop_part(suspects, i);
	buf_free(&suspects->text);
	free(suspects);
}

static void capture_process(void *capture, const char *name)
{
	uint64_t pid;

	if (!scan_is_uint(name, &pid) || !pid || pid > INT_MAX)
		return;
	/* One that began after the processes were copied would be in the tree by halves. */
	if (faccessat(((struct capture *)capture)->fd, PATH_OF("proc/%s/stat", name), F_OK, 0))
		return;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i]->capture)
			parts[i]->capture(capture, (pid_t)pid);
}

static void suspects_capture(struct capture *capture)
{
	capture_file(capture, "proc/locks");
	root_list(capture->from, "proc", capture_process, capture);
}

const struct reader suspects_reader = {
	.name = "suspects",
	.help = N_("Processes that are near a limit, are stuck, or keep ending"),
	.declare = suspects_declare,
	.outlines = OUTLINES(suspects_outline),
	.open = suspects_open,
	.sample = suspects_sample,
	.close = suspects_close,
	.capture = suspects_capture,
};
