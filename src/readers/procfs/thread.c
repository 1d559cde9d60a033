#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "readers/procfs/task.h"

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
};

static const struct field_spec id_fields[] = {
	NUMBER("tid", "TID", 7, N_("Thread ID")),
	REFERENCE("pid", "PID", "task", N_("Its process")),
};

enum {
	COMM,
	STATE,
	LAST_CPU,
	START,
	KTHREAD,
	NICE,
	PRIO,
	POLICY,
	TIME_USER,
	TIME_KERNEL,
	STAT_STORED
};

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
	[TIME_USER] = COUNTER("time.user", "UTIME", UNIT_NS, N_("CPU time in the program"),
			      .scale = NS_PER_TICK),
	[TIME_KERNEL] = COUNTER("time.kernel", "STIME", UNIT_NS, N_("CPU time in the kernel"),
				.scale = NS_PER_TICK),
};

/* In the order of schedstat's columns. */
enum { CPU_TIME, WAIT_TIME, CPU_STORED };

static const struct field_spec cpu_fields[] = {
	[CPU_TIME] = COUNTER("cpu.time", "TIME+", UNIT_NS, N_("CPU time used")),
	[WAIT_TIME] = COUNTER("time.wait", "WAIT", UNIT_NS, N_("Time that it waited for a CPU")),
	DERIVED("cpu.pct", "CPU%", UNIT_PCT, "min(100, rate(cpu.time) / 10000000)",
		N_("CPU use; 100 is one CPU")),
	DERIVED("wait.pct", "WAIT%", UNIT_PCT, "min(100, rate(time.wait) / 10000000)",
		N_("Share of the interval in which it waited for a CPU")),
};

static const struct field_spec owner_fields[] = {
	NUMBER("uid", "UID", 6, N_("Effective user ID")),
	TEXT("user", "USER", 8, N_("That user's name, or the ID if it has none")),
};

static const struct field_spec switch_fields[] = {
	COUNTER("conswitches", "NVCSW", UNIT_COUNT, N_("Times it was forced off a CPU")),
	COUNTER("conswitches.voluntary", "VCSW", UNIT_COUNT, N_("Times it went to sleep")),
};

static const struct procfs_label switch_labels[] = {
	{ "nonvoluntary_ctxt_switches:", 0 },
	{ "voluntary_ctxt_switches:", 1 },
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

/*
 * A process's own schedstat and status count its main thread alone, so its counters are summed
 * here. They follow what each thread gains, and so do not fall when a thread ends.
 */
struct sums {
	uint64_t value[SUM_COUNT];
	int problem[SUM_COUNT];
	bool read[SUM_COUNT]; /* for at least one thread */
};

/* One visit to the threads of one process. */
struct visit {
	struct task_context *context;
	struct process *process;
	uint32_t slot;   /* of the process */
	uint32_t groups; /* of the threads' rows */
	uint32_t summed; /* of the process's row */
	struct sums sums;
};

void thread_bind(struct task_context *context)
{
	for (int i = 0; i < THREAD_GROUPS; i++)
		context->thread[i] = group_of(context->sample->store, &groups[i]);
}

static void drop_row(struct task_context *context, struct thread *thread)
{
	if (thread->slot != NONE)
		table_remove(context->thread->table, thread->slot);
	thread->slot = NONE;
}

void thread_drop_rows(struct task_context *context, struct process *process)
{
	for (size_t i = 0; process->extra && i < process->extra->threads.count; i++)
		drop_row(context, &process->extra->threads.at[i]);
	process->thread_held = 0;
}

uint32_t thread_count_runnable(const struct task_context *context, const struct process *process)
{
	const struct group_ref *group = &context->thread[THREAD_STAT];
	uint32_t count = 0;

	for (size_t i = 0; i < process->extra->threads.count; i++) {
		uint32_t slot = process->extra->threads.at[i].slot;
		const char *state = slot == NONE
					    ? NULL
					    : blob_text(table_blob(group->table, slot,
								   group->first_field + STATE));

		count += state && *state == 'R';
	}
	return count;
}

static void note_tid(void *context, const char *name)
{
	struct task_context *tasks = context;

	if (task_pid_of(name))
		ARRAY_PUSH(tasks->tids, (uint64_t)task_pid_of(name));
}

static int compare_tids(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void sort_tids(struct task_context *context)
{
	if (context->tids.count > 1)
		qsort(context->tids.at, context->tids.count, sizeof(uint64_t), compare_tids);
}

/*
 * If a thread ends while the kernel lists it, the listing goes on by position and can skip a
 * live one. Taken for a new thread next time, that one would be added to the sums again.
 */
static void add_skipped_tids(struct task_context *context, const struct process *process)
{
	size_t listed = context->tids.count, at = 0;

	for (size_t i = 0; i < process->extra->threads.count; i++) {
		pid_t tid = process->extra->threads.at[i].tid;

		while (at < listed && (pid_t)context->tids.at[at] < tid)
			at++;
		if ((at == listed || (pid_t)context->tids.at[at] != tid) &&
		    root_exists(context->sample->root,
				PATH_OF("proc/%d/task/%d", process->pid, tid)))
			ARRAY_PUSH(context->tids, (uint64_t)tid);
	}
	if (context->tids.count > listed)
		sort_tids(context);
}

/* Fills `context->tids`, in order. */
static int find_tids(struct task_context *context, const struct process *process)
{
	const struct root *root = context->sample->root;

	context->tids.count = 0;
	if (process->threads == 1) {
		ARRAY_PUSH(context->tids, (uint64_t)process->pid);
		return 0;
	}
	int problem = root_list(root, PATH_OF("proc/%d/task", process->pid), note_tid, context);

	sort_tids(context);
	if (!problem && root->real_proc)
		add_skipped_tids(context, process);
	return problem || context->tids.count ? problem : ENOENT;
}

/* Brings the process's list of threads up to date, keeping what is known of those that stay. */
static int list_threads(struct task_context *context, struct process *process)
{
	struct process_extra *extra = task_extra(process);
	int problem = find_tids(context, process);
	struct thread *list = mem_resize(NULL, context->tids.count, sizeof(*list));
	size_t old = 0;

	for (size_t i = 0; i < context->tids.count; i++) {
		pid_t tid = (pid_t)context->tids.at[i];

		while (old < extra->threads.count && extra->threads.at[old].tid < tid)
			drop_row(context, &extra->threads.at[old++]);
		if (old < extra->threads.count && extra->threads.at[old].tid == tid)
			list[i] = extra->threads.at[old++];
		else
			list[i] = (struct thread){ .tid = tid, .slot = NONE };
	}
	while (old < extra->threads.count)
		drop_row(context, &extra->threads.at[old++]);
	free(extra->threads.at);
	extra->threads.at = list;
	extra->threads.count = extra->threads.cap = context->tids.count;
	return problem;
}

static void put_stat(const struct group_ref *group, uint32_t slot, int64_t time,
		     const struct taskstat *stat)
{
	static const char *const policies[] = { "other", "fifo", "rr",       "batch",
						NULL,    "idle", "deadline", "ext" };
	uint64_t policy = (uint64_t)stat->column[STAT_POLICY];
	uint64_t values[STAT_STORED] = {
		[LAST_CPU] = stat->column[STAT_PROCESSOR], [START] = stat->column[STAT_START],
		[KTHREAD] = taskstat_is_kernel(stat),      [NICE] = stat->column[STAT_NICE],
		[PRIO] = stat->column[STAT_PRIORITY],      [TIME_USER] = stat->column[STAT_UTIME],
		[TIME_KERNEL] = stat->column[STAT_STIME],
	};

	group_put(group, slot, time, values);
	group_put_text(group, slot, COMM, stat->comm);
	group_put_text(group, slot, STATE, stat->state);
	group_put_text(group, slot, POLICY, policy < COUNT_OF(policies) ? policies[policy] : NULL);
}

/* Gives the thread the row of its incarnation, and returns its CPU time as stat counts it. */
static uint64_t read_stat(struct visit *visit, struct thread *thread)
{
	struct task_context *context = visit->context;
	struct table *table = context->thread->table;
	struct taskstat stat;
	int problem = task_file_read(context, visit->process, thread->tid, FILE_STAT);
	bool parsed = !problem && taskstat_parse(context->text->data, &stat);
	int64_t start = parsed ? stat.column[STAT_START] : STAT_ABSENT;

	if (start != thread->start)
		drop_row(context, thread);
	if (task_is_gone(context, problem))
		return MISSING;
	if (thread->slot == NONE) {
		thread->slot = row_add(table, task_birth(context, start));
		thread->start = start;
	}
	row_confirm(table, thread->slot, visit->process->probed_before);
	group_put(&context->thread[THREAD_ID], thread->slot, 0,
		  (uint64_t[]){ (uint64_t)thread->tid, (uint64_t)visit->process->pid });
	if (!parsed) {
		group_fail(&context->thread[THREAD_STAT], thread->slot, problem);
		return MISSING;
	}
	put_stat(&context->thread[THREAD_STAT], thread->slot, sample_time(context->sample), &stat);
	return (uint64_t)taskstat_sum(&stat, STAT_UTIME, NS_PER_TICK);
}

static void add_to_sum(struct visit *visit, struct thread *thread, enum thread_counter counter,
		       uint64_t value, int problem)
{
	uint64_t *counted = &thread->counted[counter];

	if (value == MISSING) {
		if (!task_is_gone(visit->context, problem))
			visit->sums.problem[counter] = problem ? problem : EINVAL;
		return;
	}
	/* A lower count is that of a new thread with the same TID. */
	visit->sums.value[counter] += value >= *counted ? value - *counted : value;
	visit->sums.read[counter] = true;
	*counted = value;
}

static void read_schedstat(struct visit *visit, struct thread *thread, uint64_t ticked_time)
{
	struct task_context *context = visit->context;
	int problem = task_file_read(context, visit->process, thread->tid, FILE_SCHEDSTAT);
	char *cursor = context->text->data, *line = problem ? NULL : scan_line(&cursor);
	uint64_t values[CPU_STORED];
	bool parsed = line && scan_uints(&line, values, CPU_STORED) == CPU_STORED;

	/* Zeros are those of a thread that has yet to run, or of a kernel that keeps no count. */
	context->has_schedstat |= parsed && (values[CPU_TIME] || values[WAIT_TIME]);
	if (context->has_schedstat && task_is_gone(context, problem))
		drop_row(context, thread);
	if (!parsed || !context->has_schedstat) {
		values[CPU_TIME] = ticked_time;
		values[WAIT_TIME] = MISSING;
	}
	if (visit->summed & BIT(TASK_WAIT))
		add_to_sum(visit, thread, SUM_WAIT, values[WAIT_TIME], problem);
	if (thread->slot != NONE && visit->groups & BIT(THREAD_CPU))
		group_put(&context->thread[THREAD_CPU], thread->slot, sample_time(context->sample),
			  values);
}

static void read_switches(struct visit *visit, struct thread *thread)
{
	struct task_context *context = visit->context;
	const struct group_ref *group = &context->thread[THREAD_SWITCHES];
	int problem = task_file_read(context, visit->process, thread->tid, FILE_STATUS);
	uint64_t values[] = { MISSING, MISSING };
	bool found = !problem && procfs_parse_labels(context->text->data, switch_labels,
						     COUNT_OF(switch_labels), values);

	if (visit->summed & BIT(TASK_SWITCHES)) {
		add_to_sum(visit, thread, SUM_FORCED, values[0], problem);
		add_to_sum(visit, thread, SUM_VOLUNTARY, values[1], problem);
	}
	if (thread->slot == NONE || !(visit->groups & BIT(THREAD_SWITCHES)))
		return;
	if (found)
		group_put(group, thread->slot, sample_time(context->sample), values);
	else
		group_fail(group, thread->slot, problem);
}

/* Copies the first field of one of the process's groups. */
static void inherit(const struct visit *visit, uint32_t slot, enum thread_group to,
		    enum task_group from)
{
	const struct group_ref *own = &visit->context->thread[to],
			       *source = &visit->context->task[from];

	if (!(visit->groups & BIT(to)))
		return;
	table_set_status(own->table, slot, own->index,
			 table_status(source->table, visit->slot, source->index));
	if (to == THREAD_CMDLINE)
		group_put_text(
			own, slot, 0,
			blob_text(table_blob(source->table, visit->slot, source->first_field)));
	else
		table_set_number(own->table, slot, own->first_field,
				 group_number(source, visit->slot, 0), true);
}

static void read_thread(struct visit *visit, struct thread *thread)
{
	struct task_context *context = visit->context;
	uint32_t unwanted = visit->groups ? visit->process->thread_held & ~visit->groups : 0;
	uint64_t ticked_time = visit->groups ? read_stat(visit, thread) : MISSING;

	if (visit->groups & BIT(THREAD_CPU) || visit->summed & BIT(TASK_WAIT))
		read_schedstat(visit, thread, ticked_time);
	if (visit->groups & BIT(THREAD_SWITCHES) || visit->summed & BIT(TASK_SWITCHES))
		read_switches(visit, thread);
	if (thread->slot == NONE)
		return;
	if (visit->groups & BIT(THREAD_OWNER))
		task_read_owner(context, visit->process, thread->tid,
				&context->thread[THREAD_OWNER], thread->slot);
	inherit(visit, thread->slot, THREAD_MEMORY, TASK_MEMORY);
	inherit(visit, thread->slot, THREAD_CMDLINE, TASK_CMDLINE);
	for (int i = THREAD_CPU; i < THREAD_GROUPS; i++)
		if (unwanted & BIT(i))
			table_set_status(context->thread->table, thread->slot,
					 context->thread[i].index, STATUS_UNASKED);
}

/* A sum with no value to go on from starts afresh, from all that each thread has. */
static void prepare_sum(struct visit *visit, const struct group_ref *group, uint32_t slot,
			enum thread_counter first, int problem)
{
	struct process_extra *extra = visit->process->extra;

	for (uint32_t i = 0; i < group->field_count; i++) {
		uint64_t old = group_number(group, slot, i);

		visit->sums.value[first + i] = old == MISSING ? 0 : old;
		visit->sums.problem[first + i] = problem;
		for (size_t t = 0; old == MISSING && t < extra->threads.count; t++)
			extra->threads.at[t].counted[first + i] = 0;
	}
}

static void put_sum(const struct visit *visit, const struct group_ref *group, uint32_t slot,
		    enum thread_counter first)
{
	int problem = 0;

	for (uint32_t i = first; i < first + group->field_count && !problem; i++) {
		problem = visit->sums.problem[i];
		/* A kernel that lacks the file makes every thread look as if it had just ended. */
		if (!problem && !visit->sums.read[i])
			problem = ENOENT;
	}
	if (problem)
		group_fail(group, slot, problem);
	else
		group_put(group, slot, sample_time(visit->context->sample),
			  &visit->sums.value[first]);
}

void thread_read_all(struct task_context *context, struct process *process, uint32_t slot,
		     uint32_t wanted, uint32_t sums)
{
	struct visit visit = { .context = context,
			       .process = process,
			       .slot = slot,
			       .groups = wanted,
			       .summed = sums };
	int problem = list_threads(context, process);

	if (sums & BIT(TASK_WAIT))
		prepare_sum(&visit, &context->task[TASK_WAIT], slot, SUM_WAIT, problem);
	if (sums & BIT(TASK_SWITCHES))
		prepare_sum(&visit, &context->task[TASK_SWITCHES], slot, SUM_FORCED, problem);
	for (size_t i = 0; i < process->extra->threads.count; i++)
		read_thread(&visit, &process->extra->threads.at[i]);
	if (sums & BIT(TASK_WAIT))
		put_sum(&visit, &context->task[TASK_WAIT], slot, SUM_WAIT);
	if (sums & BIT(TASK_SWITCHES))
		put_sum(&visit, &context->task[TASK_SWITCHES], slot, SUM_FORCED);
	if (wanted)
		process->thread_held = (uint8_t)wanted;
}
