#include "readers/task/task.h"

static const struct table_spec thread_table = {
	.name = "thread",
	.title = N_("Threads"),
	.help = N_("Each thread"),
	.key = "tid",
	.label = "comm",
	.command = "cmdline",
	.activity = "cpu.pct",
	.sort = "cpu.pct",
	.columns = "tid pid@2 user@1 sched.policy@6 sched.prio@7 nice@5 state@1 cpu.pct "
		   "cpu.pct:history@3 wait.pct@2 cpu@4 cpu.time@4 comm",
	.flags = TABLE_THREADS | TABLE_BUSY_ONLY,
};

static const struct field_spec id_fields[] = {
	NUMBER("tid", "TID", 7, N_("Thread ID")),
	REFERENCE("pid", "PID", "task", N_("Its process")),
};

enum { POLICY = STAT_SHARED };

static const struct field_spec stat_fields[] = {
	[COMM] = TEXT("comm", "THREAD", 16, N_("The thread's name")),
	[STATE] = TEXT("state", "S", 1,
		       N_("R running, S sleeping, D uninterruptible, I idle, T stopped, Z zombie")),
	[LAST_CPU] = REFERENCE("cpu", "CPU", "cpu", N_("Where it last ran")),
	[START] = GAUGE("start", "START", UNIT_NS, N_("When it started, after boot"),
			.scale = NS_PER_TICK),
	[KTHREAD] = NUMBER("kthread", "KTHREAD", 1, N_("1 for a kernel thread, else 0")),
	[NICE] = NUMBER("nice", "NI", 3, N_("Nice value, from -20 (first) to 19 (last)"),
			.flags = FIELD_SIGNED),
	[PRIO] = NUMBER("sched.prio", "PRI", 4,
			N_("Priority: 20 plus nice, or below zero for real time"),
			.flags = FIELD_SIGNED),
	[POLICY] = TEXT("sched.policy", "POLICY", 8,
			N_("other, batch, idle, fifo, rr, deadline or ext")),
	[TIME_USER] = TICKS("time.user", "UTIME", N_("CPU time in the program")),
	[TIME_KERNEL] = TICKS("time.kernel", "STIME", N_("CPU time in the kernel")),
};

/* In the order of schedstat's columns. */
static const struct field_spec cpu_fields[] = {
	COUNTER("cpu.time", "TIME+", UNIT_NS, N_("CPU time used"), .most = 1),
	COUNTER("time.wait", "WAIT", UNIT_NS, N_("Time that it waited for a CPU"),
		.most = MOST_WAIT),
	DERIVED("cpu.pct", "CPU%", UNIT_PCT, "min(100, rate(cpu.time) / 10000000)",
		N_("CPU use; 100 is one CPU")),
	DERIVED("wait.pct", "WAIT%", UNIT_PCT, "min(100, rate(time.wait) / 10000000)",
		N_("Share of the interval in which it waited for a CPU")),
};

static const struct field_spec switch_fields[] = {
	COUNTER("conswitches", "NVCSW", UNIT_COUNT, N_("Times it was forced off a CPU")),
	COUNTER("conswitches.voluntary", "VCSW", UNIT_COUNT, N_("Times it went to sleep")),
};

/* Threads share these, so they are copied from the process. */
static const struct field_spec memory_fields[] = {
	KIB("rss", "RSS", N_("Its process's memory resident in RAM")),
	DERIVED("mem.pct", "MEM%", UNIT_PCT, "100 * rss / system.mem.total",
		N_("rss as a share of the machine's memory")),
};

static const struct field_spec cmdline_fields[] = {
	TEXT("cmdline", "COMMAND", 32, N_("Its process's command line")),
};

static const struct group_spec groups[THREAD_GROUPS] = {
	[THREAD_ID] = GROUP("thread", "id", id_fields, "task/stat"),
	[THREAD_STAT] = GROUP("thread", "stat", stat_fields, NULL),
	[THREAD_CPU] = GROUP("thread", "cpu", cpu_fields, NULL),
	[THREAD_OWNER] = GROUP("thread", "owner", owner_fields, NULL),
	[THREAD_SWITCHES] = GROUP("thread", "switches", switch_fields, NULL),
	[THREAD_MEMORY] = GROUP("thread", "memory", memory_fields, "task/memory"),
	[THREAD_CMDLINE] = GROUP("thread", "cmdline", cmdline_fields, "task/cmdline"),
};

/* Threads are read with their process, by the task part. */
const struct procfs_part procfs_thread = { PROCFS_TABLES(&thread_table), PROCFS_GROUPS(groups) };

void thread_put_stat(const struct tasks *tasks, uint32_t slot, int64_t time, struct taskstat *stat)
{
	static const char *const policies[] = { "other", "fifo", "rr",       "batch",
						NULL,    "idle", "deadline", "ext" };
	const struct group_ref *group = &tasks->thread[THREAD_STAT];
	uint64_t policy = (uint64_t)stat->column[STAT_POLICY];

	task_put_stat(tasks, group, slot, time, stat, (uint64_t[STAT_SHARED + 1]){ 0 });
	group_put_text(group, slot, POLICY, policy < COUNT_OF(policies) ? policies[policy] : NULL);
}
