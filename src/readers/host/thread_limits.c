/* How many threads the machine may have. Each takes a PID, so two settings bound their number. */
#include <errno.h>

#include "model/freshness.h"
#include "readers/host/procfs.h"

static const struct field_spec limit_fields[] = {
	GAUGE("threads.limit", "THRLIMIT", UNIT_COUNT,
	      N_("The most threads there can be: the lower of kernel.pid_max and threads.max")),
	GAUGE("threads.max", "THRMAX", UNIT_COUNT,
	      N_("kernel.threads-max, which bounds threads.total")),
	DERIVED("threads.pct", "THR%", UNIT_PCT, "100 * threads / threads.limit",
		N_("The threads that can be seen, as a share of threads.limit")),
};

static const struct group_spec groups[] = {
	GROUP("system", "thread_limits", limit_fields, NULL),
};

static const char pid_max_path[] = "proc/sys/kernel/pid_max";
static const char threads_max_path[] = "proc/sys/kernel/threads-max";

static void sample_limits(void *state, const struct sample *sample, const struct group_ref *group,
			  struct buf *text)
{
	uint32_t slot = row_only(group->table);
	uint64_t pids, threads;

	(void)state;
	(void)text;
	if (!fresh_is_due(sample, group, slot))
		return;
	if (root_read_uint(sample->root, pid_max_path, &pids) &&
	    root_read_uint(sample->root, threads_max_path, &threads))
		group_put(group, slot, 0, (uint64_t[]){ MIN(pids, threads), threads });
	else
		group_fail(group, slot, ENOENT);
}

static void capture_limits(struct capture *capture)
{
	capture_file(capture, pid_max_path);
	capture_file(capture, threads_max_path);
}

const struct procfs_part procfs_thread_limits = {
	PROCFS_GROUPS(groups),
	.sample = sample_limits,
	.capture = capture_limits,
};
