/*
 * Where new processes are, without listing /proc, which costs more than probing all the old ones.
 * While there are as many forks as PIDs handed out, they lie between the last PID and the one of
 * before.
 */
#include <string.h>

#include "base/scan.h"
#include "readers/task/task.h"

enum { HOST_THREADS, LAST_PID, LOADAVG_COUNTS };

/* loadavg ends in "RUNNABLE/THREADS LAST_PID". Leaves `counts` alone where they are not known. */
static void read_loadavg(struct tasks *tasks, uint64_t counts[LOADAVG_COUNTS])
{
	const struct root *root = tasks->sample->root;

	/* lxcfs lays a made-up loadavg over the real one. */
	tasks->loadavg_is_real = tasks->loadavg_is_real || root_is_procfs(root, "proc/loadavg");
	root_read_often(root, "proc/loadavg", &tasks->text);
	char *slash = tasks->loadavg_is_real ? strchr(tasks->text.data, '/') : NULL;

	if (slash)
		scan_uints(&(char *){ slash + 1 }, counts, LOADAVG_COUNTS);
}

bool newcomers_are_a_crowd(struct tasks *tasks)
{
	uint64_t counts[LOADAVG_COUNTS] = { 0 }, entries;

	read_loadavg(tasks, counts);
	if (counts[HOST_THREADS] <= CROWD)
		return false;
	/* A low PID means a small namespace, or else a wrap. */
	return counts[LAST_PID] > CROWD ||
	       (!root_count(tasks->sample->root, "proc", &entries) && entries > CROWD);
}

/* The CPU part has read this count, unless nobody asked for it. */
static uint64_t count_forks(const struct sample *sample, struct buf *text)
{
	static const struct procfs_label label = { "processes", 0 };
	const struct table *system = store_table(sample->store, "system");
	uint32_t slot = table_next(system, 0), field = schema_field(system->def, "forks")->index;
	uint64_t forks = slot == NONE ? MISSING : table_number(system, slot, field);

	if (forks == MISSING && !root_read(sample->root, "proc/stat", text))
		procfs_parse_labels(text->data, &label, 1, &forks);
	return forks;
}

bool newcomers_range(struct tasks *tasks, pid_t *first, pid_t *last)
{
	uint64_t counts[LOADAVG_COUNTS] = { 0 };

	read_loadavg(tasks, counts);
	uint64_t now = counts[LAST_PID], forks = count_forks(tasks->sample, &tasks->text);
	/* The range before is tried again: a PID is taken a moment before its process appears. */
	uint64_t after = tasks->last_pid_before;
	bool rising = after && after <= tasks->last_pid && tasks->last_pid <= now;
	/* Not after a wrap, a fork in another namespace, or one that chose its PID. */
	bool in_step = forks != MISSING && forks - tasks->forks == now - tasks->last_pid;

	*first = (pid_t)after + 1;
	*last = (pid_t)now;
	tasks->last_pid_before = tasks->last_pid ? tasks->last_pid : now;
	tasks->last_pid = now;
	tasks->forks = forks;
	/* Beyond that many, a list costs less. */
	return rising && in_step && now - after < tasks->table->row_count;
}
