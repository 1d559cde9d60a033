#include "readers/host/procfs.h"

#include <string.h>

#include "base/scan.h"
#include "os/clock.h"
#include "readers/task/details.h"
#include "readers/task/task.h"

/* Tables and their fields are listed in this order. */
static const struct procfs_part *const parts[] = {
	&procfs_system,    &procfs_memory,       &procfs_pools,         &procfs_cpu,
	&procfs_task,      &procfs_task_details, &procfs_thread,        &procfs_net,
	&procfs_disk,      &procfs_irq,          &procfs_softnet,       &procfs_slab,
	&procfs_schedstat, &procfs_stalls,       &procfs_thread_limits, &procfs_clock,
};

struct procfs {
	struct {
		void *state;
		struct group_ref *groups;
	} parts[COUNT_OF(parts)];
	struct buf text;
};

static void procfs_declare(struct schema *schema)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		for (size_t t = 0; parts[i]->tables && parts[i]->tables[t]; t++)
			schema_add_table(schema, parts[i]->tables[t]);
		for (size_t g = 0; g < parts[i]->group_count; g++)
			schema_add_group(schema, procfs_reader.name, &parts[i]->groups[g]);
	}
}

static void *procfs_open(struct store *store)
{
	struct procfs *procfs = mem_zero(1, sizeof(*procfs));

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		procfs->parts[i].state = mem_zero(1, parts[i]->state_size + 1);
		procfs->parts[i].groups = mem_zero(parts[i]->group_count, sizeof(struct group_ref));
		for (size_t g = 0; g < parts[i]->group_count; g++)
			procfs->parts[i].groups[g] = group_of(store, &parts[i]->groups[g]);
	}
	return procfs;
}

/* A file that cannot be read fails its own group, so the reader as a whole never does. */
static bool procfs_sample(void *state, const struct sample *sample, struct error *error)
{
	struct procfs *procfs = state;

	(void)error;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		bool wanted = false;

		for (size_t g = 0; g < parts[i]->group_count; g++)
			wanted |= group_wanted(&procfs->parts[i].groups[g], sample);
		if (wanted && parts[i]->sample)
			parts[i]->sample(procfs->parts[i].state, sample, procfs->parts[i].groups,
					 &procfs->text);
	}
	return true;
}

static void procfs_rest(void *state, int64_t due, int wake_fd)
{
	struct procfs *procfs = state;

	(void)wake_fd;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i]->rest && clock_boot() < due)
			parts[i]->rest(procfs->parts[i].state);
}

static void procfs_close(void *state)
{
	struct procfs *procfs = state;

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (parts[i]->close)
			parts[i]->close(procfs->parts[i].state);
		free(procfs->parts[i].state);
		free(procfs->parts[i].groups);
	}
	buf_free(&procfs->text);
	free(procfs);
}

static void procfs_capture(struct capture *capture)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i]->capture)
			parts[i]->capture(capture);
	/* A tree has one time. The processes take longest, so they go last. */
	task_capture(capture);
}

const struct reader procfs_reader = {
	.name = "procfs",
	.help = N_("CPUs, memory, processes, threads, disks, interfaces and interrupts"),
	.declare = procfs_declare,
	.open = procfs_open,
	.sample = procfs_sample,
	.close = procfs_close,
	.capture = procfs_capture,
	.rest = procfs_rest,
	.outlines = OUTLINES(host_outline, task_outline),
};

bool procfs_parse_label(char *line, const struct procfs_label *labels, size_t count,
			uint64_t *values)
{
	const char *label = scan_word(&line);

	for (size_t i = 0; label && i < count; i++)
		if (*label == *labels[i].label && !strcmp(label, labels[i].label))
			return scan_uint(&line, &values[labels[i].field]);
	return false;
}

size_t procfs_parse_labels(char *text, const struct procfs_label *labels, size_t count,
			   uint64_t *values)
{
	size_t found = 0;

	for (char *line; found < count && (line = scan_line(&text));)
		found += procfs_parse_label(line, labels, count, values);
	return found;
}

bool procfs_is_cut(const struct buf *text)
{
	return text->len && text->data[text->len - 1] != '\n';
}
