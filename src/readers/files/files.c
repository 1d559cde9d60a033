/*
 * Only a process that runs can open, close or move through a file. So by the rule in
 * model/freshness.h, its CPU time is the probe for its descriptors, and the size of its address
 * space that for its mappings. A report reads all; the screen has a budget, beyond its shown rows.
 */
#include "readers/files/files.h"

enum {
	/* The files that a sample for the screen may read. Each takes about ten microseconds. */
	BUDGET = 8000,
	/* So many lists of mappings are read before any is taken in, which bounds their memory. */
	MAPS_BATCH = 64,
};

static void *files_open(struct store *store)
{
	struct files *files = mem_zero(1, sizeof(*files));

	for (int i = 0; i < FILES_GROUPS; i++)
		files->groups[i] = group_of(store, &files_groups[i]);
	files->table = files->groups[FILES_ID].table;
	files->tasks = store_table(store, "task");
	files->reading.task = NONE;
	files->peers = peers_new();
	return files;
}

static void free_process(struct file_process *process)
{
	map_free(&process->slot_of);
	slow_free(process->maps);
	*process = (struct file_process){ 0 };
}

static void forget_process(struct files *files, uint32_t task)
{
	file_rows_remove(files, task, NULL);
	free_process(&files->processes.at[task]);
	if (files->reading.task == task)
		files->reading.task = NONE;
}

static void free_memory(struct files *files)
{
	for (size_t task = 0; task < files->processes.count; task++)
		free_process(&files->processes.at[task]);
	free(files->processes.at);
	free(files->rows.at);
	fd_listing_free(&files->reading.listing);
	peers_free(files->peers);
	buf_free(&files->target);
	buf_free(&files->text);
}

static void files_close(void *state)
{
	free_memory(state);
	free(state);
}

/* Leaves it as it was when it was opened. */
static void go_to_rest(struct files *files)
{
	struct files *fresh = files_open(files->table->store);

	table_for_each(slot, files->table)
		table_remove(files->table, slot);
	free_memory(files);
	*files = *fresh;
	free(fresh);
}

enum input { PID, STATE, KTHREAD, CPU_TIME, VMSIZE, INPUTS };

static bool is_in_scope(const struct files *files, uint32_t task, const uint32_t *inputs)
{
	const struct demand *demand = files->sample->demand;
	const struct table *tasks = files->tasks;

	if (!tasks->rows[task].id || table_number(tasks, task, inputs[KTHREAD]) == 1)
		return false;
	return !demand->tables[files->table->def->index].only_pids ||
	       demand_has_pid(demand, table_number(tasks, task, inputs[PID]));
}

static bool is_thorough(const struct sample *sample)
{
	return sample->demand->freshness != FRESH_SHOWN || !sample->root->real_proc;
}

static void note_changes(struct files *files, uint32_t task, const uint32_t *inputs)
{
	struct file_process *process = &files->processes.at[task];
	const struct sample *sample = files->sample;
	const struct table *tasks = files->tasks;
	const char *state = blob_text(table_blob(tasks, task, inputs[STATE]));
	bool is_new = !process->id;
	/* The keys are spread, so that the processes do not all share one turn. */
	bool in_any_case =
		is_new || is_thorough(sample) || fresh_turn(sample->store, task * FRESH_NEIGHBOURS);
	bool is_compared = mask_has(fresh_watched(sample, files->table, false),
				    files->groups[FILES_STATE].index);
	/* Without the CPU clocks, a process can run for less than a tick and leave no trace. */
	bool has_run = table_change(tasks, task, inputs[CPU_TIME]) ||
		       table_change(tasks, task, inputs[STATE]) || !sample->root->own_pids;

	if (is_new) {
		process->id = tasks->rows[task].id;
		process->pid = process->via = (pid_t)table_number(tasks, task, inputs[PID]);
	}
	process->is_zombie = state && *state == 'Z';
	process->is_due |= in_any_case || is_compared || has_run;
	process->are_maps_due |= in_any_case || table_change(tasks, task, inputs[VMSIZE]);
}

static void follow_tasks(struct files *files)
{
	static const char *const names[INPUTS] = { [PID] = "pid",
						   [STATE] = "state",
						   [KTHREAD] = "kthread",
						   [CPU_TIME] = "cpu.time",
						   [VMSIZE] = "vmsize" };
	const struct table *tasks = files->tasks;
	uint32_t inputs[INPUTS];

	for (int i = 0; i < INPUTS; i++)
		inputs[i] = schema_field(tasks->def, names[i])->index;
	while (files->processes.count < tasks->slot_count)
		ARRAY_PUSH(files->processes, (struct file_process){ 0 });
	for (uint32_t task = 0; task < files->processes.count; task++) {
		bool is_wanted = task < tasks->slot_count && is_in_scope(files, task, inputs);
		uint64_t id = files->processes.at[task].id;

		if (id && (!is_wanted || id != tasks->rows[task].id))
			forget_process(files, task);
		if (is_wanted)
			note_changes(files, task, inputs);
	}
}

/* However many files there are, each has its turn well within FRESH_LIMIT. */
static int64_t allowance_of(const struct files *files)
{
	double share = 2 * (double)files->table->store->interval / FRESH_LIMIT;

	if (is_thorough(files->sample))
		return INT64_MAX;
	return MAX(BUDGET, (int64_t)(share * files->table->row_count));
}

struct progress {
	struct files *files;
	size_t passed; /* processes */
	size_t shown;  /* rows */
};

static void begin_reading(struct files *files, uint32_t task)
{
	struct file_process *process = &files->processes.at[task];

	process->is_due = false;
	process->round++;
	files->reading = (struct file_reading){ task, .listing = files->reading.listing };
	fd_listing_begin(&files->reading.listing, process->pid);
}

/* A pass of os/slow_pass.h. */
static void read_descriptors(void *context)
{
	struct progress *progress = context;
	struct files *files = progress->files;
	size_t count = files->processes.count;

	while (files->allowance > 0 && (files->reading.task != NONE || progress->passed < count)) {
		if (files->reading.task != NONE) {
			file_process_read(files);
			continue;
		}
		if (files->processes.at[files->cursor].is_due)
			begin_reading(files, files->cursor);
		files->cursor = (files->cursor + 1) % count;
		progress->passed++;
	}
}

/* A pass of os/slow_pass.h. */
static void read_shown(void *context)
{
	struct progress *progress = context;
	struct files *files = progress->files;
	const struct table_demand *wanted =
		&files->sample->demand->tables[files->table->def->index];

	for (; progress->shown < wanted->shown.count; progress->shown++) {
		uint32_t slot = table_find(files->table, wanted->shown.at[progress->shown]);

		if (slot == NONE)
			continue;
		files->rows.at[slot].shown_in = files->table->store->frame;
		file_process_refresh(files, slot);
	}
}

/* Only after its links, which tell the mapping that is its program. */
static bool awaits_maps(const struct files *files, uint32_t task)
{
	const struct file_process *process = &files->processes.at[task];

	return process->are_maps_due && process->round > (files->reading.task == task);
}

static void read_maps(struct files *files)
{
	size_t count = files->processes.count;

	for (size_t passed = 0; passed < count && files->allowance > 0;) {
		uint32_t batch[MAPS_BATCH];
		size_t started = 0;

		for (; passed < count && started < MAPS_BATCH; passed++) {
			files->maps_cursor = (files->maps_cursor + 1) % count;
			if (awaits_maps(files, files->maps_cursor))
				batch[started++] = files->maps_cursor;
		}
		for (size_t i = 0; i < started; i++)
			file_process_start_maps(files, batch[i]);
		slow_wait(sample_slow_pool(files->sample));
		for (size_t i = 0; i < started; i++)
			file_process_take_maps(files, batch[i]);
	}
}

/* Whether some process has yet to be read for the first time. */
static bool is_filling(const struct files *files)
{
	for (uint32_t task = 0; task < files->processes.count; task++)
		if (files->processes.at[task].id &&
		    files->processes.at[task].round <= (files->reading.task == task))
			return true;
	return false;
}

static bool files_sample(void *state, const struct sample *sample, struct error *error)
{
	struct files *files = state;
	struct progress progress = { .files = files };

	(void)error;
	if (!group_wanted(&files->groups[FILES_ID], sample)) {
		if (files->sample)
			go_to_rest(files);
		return true;
	}
	files->sample = sample;
	follow_tasks(files);
	files->allowance = allowance_of(files);
	slow_pass(sample_slow_pool(sample), read_descriptors, &progress);
	slow_pass(sample_slow_pool(sample), read_shown, &progress);
	files->allowance = allowance_of(files) / 2;
	read_maps(files);
	file_relations_put(files);
	sample->store->provisional |= is_filling(files);
	return true;
}

const struct reader files_reader = {
	.name = "files",
	.help = N_("The files, pipes and sockets that processes have open"),
	.declare = files_declare,
	.outlines = OUTLINES(files_outline),
	.open = files_open,
	.sample = files_sample,
	.close = files_close,
};
