/*
 * A thread's probe is its schedstat, or its record from the iterator. A process's own schedstat and
 * status count its main thread alone, so its counters are summed here. They follow what each thread
 * gains, and so do not fall when a thread ends.
 */
#include <errno.h>

#include "base/scan.h"
#include "os/clock.h"
#include "readers/task/thread_list.h"

/* In the order of schedstat's columns. */
enum { CPU_TIME, WAIT_TIME, CPU_COUNTERS };

static const struct procfs_label switch_labels[] = {
	{ "nonvoluntary_ctxt_switches:", 0 },
	{ "voluntary_ctxt_switches:", 1 },
};

/* One visit to the threads of one process. */
struct visit {
	struct tasks *tasks;
	struct process *process;
	uint32_t slot;   /* of the process */
	uint32_t groups; /* of the threads' rows */
	uint32_t summed; /* of the process's row */
	bool all_due;    /* every thread is read, whatever its probe says */
	uint64_t sums[SUM_COUNT];
	int sum_problems[SUM_COUNT];
	bool sum_known[SUM_COUNT]; /* from before, or for at least one thread */
};

static int64_t time_of(const struct visit *visit, const struct thread *thread)
{
	return thread->record ? (int64_t)thread->record->entry.time
			      : sample_time(visit->tasks->sample);
}

/* Gives the thread the row of its incarnation, and returns its CPU time as stat counts it. */
static uint64_t read_stat(struct visit *visit, struct thread *thread)
{
	struct tasks *tasks = visit->tasks;
	struct table *table = tasks->thread->table;
	struct taskstat stat;
	bool recorded = task_record_to_stat(thread->record, tasks->page_kib, &stat);
	int problem = recorded ? 0 : task_file_read(tasks, visit->process, thread->tid, FILE_STAT);
	bool parsed = recorded || (!problem && taskstat_parse(tasks->text->data, &stat));
	int64_t start = parsed ? stat.column[STAT_START] : STAT_ABSENT;

	if (start != thread->start)
		thread_drop_row(tasks, thread);
	if (task_is_gone(tasks, problem))
		return MISSING;
	if (thread->slot == NONE) {
		thread->slot = row_add(table, task_birth(tasks, start));
		thread->start = start;
	}
	row_confirm(table, thread->slot, visit->process->probed_before);
	group_put(&tasks->thread[THREAD_ID], thread->slot, 0,
		  (uint64_t[]){ (uint64_t)thread->tid, (uint64_t)visit->process->pid });
	if (!parsed) {
		group_fail(&tasks->thread[THREAD_STAT], thread->slot, problem);
		return MISSING;
	}
	if (tasks->iterator)
		task_keep_times(thread_ticks(tasks, thread->slot), &stat);
	thread_put_stat(tasks, thread->slot, time_of(visit, thread), &stat);
	return (uint64_t)taskstat_sum(&stat, STAT_UTIME, NS_PER_TICK);
}

static void add_to_sum(struct visit *visit, struct thread *thread, enum thread_counter counter,
		       uint64_t value, int problem)
{
	uint64_t *counted = &thread->counted[counter];

	if (value == MISSING) {
		if (!task_is_gone(visit->tasks, problem))
			visit->sum_problems[counter] = problem ? problem : EINVAL;
		return;
	}
	/* A lower count is that of a new thread with the same TID. */
	visit->sums[counter] += value >= *counted ? value - *counted : value;
	visit->sum_known[counter] = true;
	*counted = value;
}

/* Leaves `values` MISSING where they are not known. */
static int read_schedstat(struct visit *visit, const struct thread *thread, uint64_t *values)
{
	struct tasks *tasks = visit->tasks;

	if (thread->record) {
		values[CPU_TIME] = thread->record->sums.runtime;
		values[WAIT_TIME] = thread->record->has_wait ? thread->record->wait : MISSING;
		return 0;
	}
	int problem = task_file_read(tasks, visit->process, thread->tid, FILE_SCHEDSTAT);
	char *cursor = tasks->text->data, *line = problem ? NULL : scan_line(&cursor);
	bool parsed = line && scan_uints(&line, values, CPU_COUNTERS) == CPU_COUNTERS;

	/* Zeros are those of a thread that has yet to run, or of a kernel that keeps no count. */
	tasks->has_schedstat |= parsed && (values[CPU_TIME] || values[WAIT_TIME]);
	if (!parsed || !tasks->has_schedstat)
		values_clear(values, CPU_COUNTERS);
	return problem;
}

static void read_switches(struct visit *visit, struct thread *thread)
{
	struct tasks *tasks = visit->tasks;
	const struct group_ref *group = &tasks->thread[THREAD_SWITCHES];
	const struct task_record *record = thread->record;
	int problem = record ? 0 : task_file_read(tasks, visit->process, thread->tid, FILE_STATUS);
	uint64_t values[] = { record ? record->forced_switches : MISSING,
			      record ? record->voluntary_switches : MISSING };
	bool found = record || (!problem && procfs_parse_labels(tasks->text->data, switch_labels,
								COUNT_OF(switch_labels), values));

	if (visit->summed & BIT(TASK_SWITCHES)) {
		add_to_sum(visit, thread, SUM_FORCED, values[0], problem);
		add_to_sum(visit, thread, SUM_VOLUNTARY, values[1], problem);
	}
	if (thread->slot == NONE || !(visit->groups & BIT(THREAD_SWITCHES)))
		return;
	if (found)
		group_put(group, thread->slot, time_of(visit, thread), values);
	else
		group_fail(group, thread->slot, problem);
}

/* Whether it is to be read even if its probe has not moved. */
static bool is_due(const struct visit *visit, const struct thread *thread)
{
	const struct tasks *tasks = visit->tasks;

	if (visit->all_due || !thread->read_in)
		return true;
	return thread->slot != NONE && visit->process->thread_shown_in == tasks_frame(tasks) &&
	       row_is_shown(tasks->sample, tasks->thread->table, thread->slot);
}

/* The iterator tells more than the CPU time: all but the time at which it looked. */
static bool record_has_changed(struct thread *thread)
{
	const struct task_record *record = thread->record;
	uint64_t before = thread->digest;

	thread->digest =
		record ? map_bytes_key(&record->sums, sizeof(*record) - sizeof(record->entry)) : 0;
	return record && thread->digest != before;
}

static void update_thread(struct visit *visit, struct thread *thread)
{
	struct tasks *tasks = visit->tasks;
	bool due = is_due(visit, thread);
	uint64_t cpu[CPU_COUNTERS];

	if (thread->read_in == tasks_frame(tasks))
		return;
	int problem = read_schedstat(visit, thread, cpu);
	int64_t time = time_of(visit, thread);
	bool changed = record_has_changed(thread);

	thread->active = cpu[CPU_TIME] != thread->cpu_time || cpu[CPU_TIME] == MISSING;
	thread->cpu_time = cpu[CPU_TIME];
	thread->read_in = tasks_frame(tasks);
	if (!due && !changed && !thread->active)
		return;
	uint64_t ticked_time = visit->groups ? read_stat(visit, thread) : MISSING;

	if (tasks->has_schedstat && task_is_gone(tasks, problem))
		thread_drop_row(tasks, thread);
	/* On a CPU without ticks, schedstat can be a second behind stat. */
	if (cpu[CPU_TIME] == MISSING || (ticked_time != MISSING && ticked_time > cpu[CPU_TIME]))
		cpu[CPU_TIME] = ticked_time;
	if (visit->summed & BIT(TASK_WAIT))
		add_to_sum(visit, thread, SUM_WAIT, cpu[WAIT_TIME], problem);
	if (visit->groups & BIT(THREAD_SWITCHES) || visit->summed & BIT(TASK_SWITCHES))
		read_switches(visit, thread);
	if (thread->slot == NONE)
		return;
	bool is_new_row = tasks->thread->table->rows[thread->slot].birth != BORN_EARLIER;

	if (visit->groups & BIT(THREAD_CPU))
		group_put(&tasks->thread[THREAD_CPU], thread->slot, time, cpu);
	if (visit->groups & BIT(THREAD_OWNER) && thread->record)
		owner_put(tasks, &tasks->thread[THREAD_OWNER], thread->slot, thread->record->uid);
	else if (visit->groups & BIT(THREAD_OWNER) && (due || is_new_row))
		owner_read(tasks, visit->process, thread->tid, &tasks->thread[THREAD_OWNER],
			   thread->slot);
}

static uint64_t total_time(const struct process_extra *extra)
{
	uint64_t total = 0;

	for (size_t i = 0; i < extra->threads.count; i++)
		total += extra->threads.at[i].cpu_time;
	return total;
}

/*
 * Most threads of a busy process sleep. If those that were active before account for all of its
 * CPU time, to the nanosecond, then the others did not run, and none has come or gone.
 */
static int update_from_files(struct visit *visit)
{
	struct tasks *tasks = visit->tasks;
	struct process *process = visit->process;
	struct process_extra *extra = process->extra;
	bool ran = process->ran_in == tasks_frame(tasks);
	uint64_t clock = process->clock;

	for (size_t i = 0; !visit->all_due && i < extra->threads.count; i++)
		if ((ran && extra->threads.at[i].active) || is_due(visit, &extra->threads.at[i]))
			update_thread(visit, &extra->threads.at[i]);
	if (!visit->all_due && extra->threads.count == process->threads &&
	    (!ran || (clock_process(process->pid, &clock) &&
		      clock == total_time(extra) + extra->unlisted_time)))
		return 0;
	int problem = thread_list_from_files(tasks, process);

	for (size_t i = 0; i < extra->threads.count; i++)
		update_thread(visit, &extra->threads.at[i]);
	extra->unlisted_time = clock - total_time(extra);
	return problem;
}

/* Copies the first field of one of the process's groups. */
static void inherit(const struct visit *visit, uint32_t slot, enum thread_group to,
		    enum task_group from)
{
	const struct group_ref *own = &visit->tasks->thread[to],
			       *source = &visit->tasks->task[from];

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

static void finish_thread(const struct visit *visit, struct thread *thread)
{
	const struct tasks *tasks = visit->tasks;
	uint32_t unwanted = visit->process->thread_held & ~visit->groups;

	thread->record = NULL;
	if (thread->slot == NONE)
		return;
	inherit(visit, thread->slot, THREAD_MEMORY, TASK_MEMORY);
	inherit(visit, thread->slot, THREAD_CMDLINE, TASK_CMDLINE);
	for (int i = THREAD_CPU; unwanted >> i; i++)
		if (unwanted & BIT(i))
			table_set_status(tasks->thread->table, thread->slot, tasks->thread[i].index,
					 STATUS_UNASKED);
}

/* A sum with no value to go on from starts afresh, from all that each thread has. */
static void begin_sum(struct visit *visit, enum task_group which, enum thread_counter first)
{
	const struct group_ref *group = &visit->tasks->task[which];
	struct process_extra *extra = visit->process->extra;

	for (uint32_t i = 0; visit->summed & BIT(which) && i < group->field_count; i++) {
		uint64_t old = group_number(group, visit->slot, i);

		visit->sums[first + i] = old == MISSING ? 0 : old;
		visit->sum_known[first + i] = old != MISSING;
		visit->all_due |= old == MISSING;
		for (size_t t = 0; old == MISSING && t < extra->threads.count; t++)
			extra->threads.at[t].counted[first + i] = 0;
	}
}

static void put_sum(const struct visit *visit, enum task_group which, enum thread_counter first,
		    int problem)
{
	const struct group_ref *group = &visit->tasks->task[which];

	if (!(visit->summed & BIT(which)))
		return;
	for (uint32_t i = first; i < first + group->field_count && !problem; i++) {
		problem = visit->sum_problems[i];
		/* A kernel that lacks the file makes every thread look as if it had just ended. */
		if (!problem && !visit->sum_known[i])
			problem = ENOENT;
	}
	if (problem)
		group_fail(group, visit->slot, problem);
	else
		group_put(group, visit->slot, sample_time(visit->tasks->sample),
			  &visit->sums[first]);
}

/* The freshness rule. A process's threads share its turn, and the probe covers their CPU time. */
static bool are_all_due(const struct tasks *tasks, uint32_t slot, uint32_t groups)
{
	return !tasks->probing || tasks->sample->demand->freshness == FRESH_EXACT ||
	       groups & ~tasks->processes.at[slot].thread_held ||
	       groups & tasks->threads_watched & (BIT(THREAD_STAT) | BIT(THREAD_OWNER)) ||
	       fresh_turn(tasks->table->store, slot);
}

void threads_update(struct tasks *tasks, uint32_t slot, uint32_t groups)
{
	struct process *process = &tasks->processes.at[slot];
	struct process_extra *extra = process_extra(process);
	struct visit visit = { .tasks = tasks,
			       .process = process,
			       .slot = slot,
			       .groups = groups,
			       .summed = process->held & TASK_SUMMED,
			       .all_due = are_all_due(tasks, slot, groups) };
	int problem = 0;

	begin_sum(&visit, TASK_WAIT, SUM_WAIT);
	begin_sum(&visit, TASK_SWITCHES, SUM_FORCED);
	if (thread_list_from_records(tasks, process))
		for (size_t i = 0; i < extra->threads.count; i++)
			update_thread(&visit, &extra->threads.at[i]);
	else
		problem = update_from_files(&visit);
	for (size_t i = 0; i < extra->threads.count; i++)
		finish_thread(&visit, &extra->threads.at[i]);
	put_sum(&visit, TASK_WAIT, SUM_WAIT, problem);
	put_sum(&visit, TASK_SWITCHES, SUM_FORCED, problem);
	process->thread_held = (uint8_t)groups;
}
