/*
 * A thread's probe is its schedstat, or its record from the iterator. A process's own schedstat and
 * status count its main thread alone, so its counters are summed here. They keep what the threads
 * that have ended had, and so do not fall.
 */
#include <errno.h>

#include "os/clock.h"
#include "readers/task/thread_list.h"

/* In the order of schedstat's columns. */
enum { CPU_TIME, WAIT_TIME, CPU_COUNTERS };

/* One visit to the threads of one process. */
struct visit {
	struct tasks *tasks;
	struct process *process;
	uint32_t slot;   /* of the process */
	uint32_t groups; /* of the threads' rows */
	bool all_due;    /* every thread is read, whatever its probe says */
	bool has_turn;   /* every thread's stat is read; its schedstat only if it may have run */
};

/* Gives the thread the row of its incarnation, and returns its CPU time as stat counts it. */
static uint64_t read_stat(struct visit *visit, struct thread *thread)
{
	struct tasks *tasks = visit->tasks;
	struct table *table = tasks->thread->table;
	struct taskstat stat;
	int problem = task_read_stat(tasks, visit->process, thread->tid, thread->record, &stat);
	int64_t start = stat.column[STAT_START];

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
	if (problem) {
		group_fail(&tasks->thread[THREAD_STAT], thread->slot, problem);
		return MISSING;
	}
	thread_put_stat(tasks, thread->slot, task_time(tasks, thread->record), &stat);
	return (uint64_t)taskstat_sum(&stat, STAT_UTIME, NS_PER_TICK);
}

static void note_count(struct visit *visit, struct thread *thread, enum thread_counter counter,
		       uint64_t count, int problem)
{
	uint64_t before = thread->counts[counter];

	if (task_is_gone(visit->tasks, problem))
		return;
	/* A lower count is that of a new thread with the same TID. */
	if (count < before && before != MISSING)
		visit->process->thread_list->ended[counter] += before;
	thread->counts[counter] = count;
	visit->process->thread_list->counted[counter] = true;
}

/* Leaves `values` MISSING where they are not known. */
static int read_schedstat(struct visit *visit, const struct thread *thread, uint64_t *values)
{
	struct tasks *tasks = visit->tasks;
	int problem = task_read_pair(tasks, visit->process, thread->tid, thread->record,
				     FILE_SCHEDSTAT, values);
	/* Zeros are those of a thread that has yet to run, or of a kernel that keeps no count. */
	bool counts =
		!problem && values[WAIT_TIME] != MISSING && (values[CPU_TIME] || values[WAIT_TIME]);

	tasks->has_schedstat |= counts;
	if (problem || (!tasks->has_schedstat && !thread->record))
		values_clear(values, CPU_COUNTERS);
	return problem;
}

static void read_switches(struct visit *visit, struct thread *thread)
{
	struct tasks *tasks = visit->tasks;
	uint64_t values[2];
	int problem = task_read_pair(tasks, visit->process, thread->tid, thread->record,
				     FILE_STATUS, values);

	note_count(visit, thread, SUM_FORCED, values[0], problem);
	note_count(visit, thread, SUM_VOLUNTARY, values[1], problem);
	if (thread->slot != NONE && visit->groups & BIT(THREAD_SWITCHES))
		task_put(&tasks->thread[THREAD_SWITCHES], thread->slot, problem,
			 task_time(tasks, thread->record), values);
}

/* Whether it is to be read out of turn, even if its probe has not moved. */
static bool is_due(const struct visit *visit, const struct thread *thread)
{
	const struct tasks *tasks = visit->tasks;

	if (visit->all_due || !thread->read_in)
		return true;
	return thread->slot != NONE && visit->process->shown_in == tasks_frame(tasks) &&
	       row_is_shown(tasks->sample, tasks->thread->table, thread->slot);
}

static void update_owner(struct visit *visit, struct thread *thread, bool due)
{
	struct tasks *tasks = visit->tasks;
	bool known = task_status(&tasks->thread[THREAD_OWNER], thread->slot) == STATUS_OK;
	bool trusts_probe = tasks->probing && tasks->sample->demand->freshness != FRESH_EXACT;
	bool may_differ = !known || !trusts_probe || thread->ran_since_owner;

	if ((due && may_differ) || thread->record ||
	    row_is_new(tasks->thread->table, thread->slot)) {
		owner_read(tasks, visit->process, thread->tid, thread->record, thread->slot);
		thread->ran_since_owner = false;
	}
}

static void update_thread(struct visit *visit, struct thread *thread)
{
	struct tasks *tasks = visit->tasks;
	bool due = visit->has_turn || is_due(visit, thread);
	uint64_t cpu[CPU_COUNTERS];

	if (thread->read_in == tasks_frame(tasks))
		return;
	int problem = read_schedstat(visit, thread, cpu);
	int64_t time = task_time(tasks, thread->record);
	bool active = cpu[CPU_TIME] != thread->cpu_time || cpu[CPU_TIME] == MISSING;
	/* The pass may begin again here, so nothing is noted before. */
	uint64_t ticked_time =
		visit->groups && (due || active) ? read_stat(visit, thread) : MISSING;

	thread->active = active;
	thread->ran_since_owner |= active;
	if (!active)
		task_files_close(thread->fds, COUNT_OF(thread->fds));
	thread->cpu_time = cpu[CPU_TIME];
	thread->read_in = tasks_frame(tasks);
	if (!due && !active)
		return;
	if (tasks->has_schedstat && task_is_gone(tasks, problem))
		thread_drop_row(tasks, thread);
	/* On a CPU without ticks, schedstat can be a second behind stat. */
	if (cpu[CPU_TIME] == MISSING || (ticked_time != MISSING && ticked_time > cpu[CPU_TIME]))
		cpu[CPU_TIME] = ticked_time;
	note_count(visit, thread, SUM_WAIT, cpu[WAIT_TIME], problem);
	if (visit->groups & BIT(THREAD_SWITCHES) || visit->process->held & BIT(TASK_SWITCHES))
		read_switches(visit, thread);
	if (thread->slot == NONE)
		return;
	if (visit->groups & BIT(THREAD_CPU))
		group_put(&tasks->thread[THREAD_CPU], thread->slot, time, cpu);
	if (visit->groups & BIT(THREAD_OWNER))
		update_owner(visit, thread, due);
}

/* The turn of one that is known not to have run. Others can still change its name or priority. */
static void update_sleeper(struct visit *visit, struct thread *thread)
{
	if (thread->read_in == tasks_frame(visit->tasks) || !visit->groups)
		return;
	read_stat(visit, thread);
	thread->read_in = tasks_frame(visit->tasks);
	if (thread->slot != NONE && visit->groups & BIT(THREAD_OWNER))
		update_owner(visit, thread, true);
}

static uint64_t total_time(const struct thread_list *list)
{
	uint64_t total = 0;

	for (size_t i = 0; i < list->count; i++)
		total += list->at[i].cpu_time;
	return total;
}

/*
 * Most threads of a busy process sleep. If those that were active before account for all of its
 * CPU time, to the nanosecond, then the others did not run, and none has come or gone.
 */
static int update_list(struct visit *visit)
{
	struct process *process = visit->process;
	struct thread_list *list = process->thread_list;
	bool ran = process->ran_in == tasks_frame(visit->tasks);
	uint64_t clock = process->clock;
	size_t recorded = 0;

	for (size_t i = 0; i < list->count; i++) {
		recorded += list->at[i].record != NULL;
		if (!visit->all_due && ((ran && list->at[i].active) || is_due(visit, &list->at[i])))
			update_thread(visit, &list->at[i]);
	}
	bool may_be_whole = !recorded && !visit->all_due && list->count == process->threads;

	if (may_be_whole && (!ran || (clock_process(process->pid, &clock) &&
				      clock == total_time(list) + list->unlisted_time))) {
		for (size_t i = 0; visit->has_turn && i < list->count; i++)
			update_sleeper(visit, &list->at[i]);
		return 0;
	}
	int problem =
		thread_list_update(visit->tasks, process, recorded && recorded == process->threads);

	for (size_t i = 0; i < list->count; i++)
		update_thread(visit, &list->at[i]);
	list->unlisted_time = clock - total_time(list);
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
	table_set_status(own->table, slot, own->index, task_status(source, visit->slot));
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
	uint32_t kept = visit->groups | BIT(THREAD_ID) | BIT(THREAD_STAT);

	thread->record = NULL;
	if (!visit->groups)
		thread_drop_row(visit->tasks, thread);
	if (thread->slot == NONE)
		return;
	inherit(visit, thread->slot, THREAD_MEMORY, TASK_MEMORY);
	inherit(visit, thread->slot, THREAD_CMDLINE, TASK_CMDLINE);
	task_drop_groups(tasks->thread, thread->slot, visit->process->thread_list->held & ~kept);
}

/* Stores a group of the process whose fields are the counters from `first` on. */
static void put_sum(const struct visit *visit, enum task_group which, enum thread_counter first,
		    int problem)
{
	const struct group_ref *group = &visit->tasks->task[which];
	const struct thread_list *list = visit->process->thread_list;
	uint64_t sums[SUM_COUNT];

	if (!(visit->process->held & BIT(which)))
		return;
	/* A kernel that lacks the file makes every thread look as if it had just ended. */
	if (!problem && !list->counted[first])
		problem = ENOENT;
	for (uint32_t i = first; i < first + group->field_count; i++) {
		sums[i] = list->ended[i];
		for (size_t t = 0; !problem && t < list->count; t++) {
			if (list->at[t].counts[i] == MISSING)
				problem = EINVAL;
			sums[i] += list->at[t].counts[i];
		}
	}
	task_put(group, visit->slot, problem, sample_time(visit->tasks->sample), &sums[first]);
}

/* Whether the demand needs every thread read in this sample. The turn is `has_turn`. */
static bool are_all_due(const struct tasks *tasks, uint32_t slot, uint32_t groups)
{
	const struct process *process = &tasks->processes.at[slot];

	if (groups & ~process->thread_list->held ||
	    process->held & TASK_SUMMED & ~process->thread_list->summed)
		return true;
	return !tasks->probing || tasks->sample->demand->freshness == FRESH_EXACT ||
	       groups & tasks->threads_watched & (BIT(THREAD_STAT) | BIT(THREAD_OWNER));
}

void threads_update(struct tasks *tasks, uint32_t slot, uint32_t groups)
{
	struct process *process = &tasks->processes.at[slot];
	struct thread_list *list = thread_list_of(process);
	struct visit visit = { tasks,
			       process,
			       slot,
			       groups,
			       are_all_due(tasks, slot, groups),
			       fresh_turn(tasks->table->store, slot) };

	if (list->updated_in == tasks_frame(tasks))
		return;
	int problem = update_list(&visit);

	for (size_t i = 0; i < list->count; i++)
		finish_thread(&visit, &list->at[i]);
	list->updated_in = tasks_frame(tasks);
	list->held = groups;
	list->summed = process->held & TASK_SUMMED;
	put_sum(&visit, TASK_WAIT, SUM_WAIT, problem);
	put_sum(&visit, TASK_SWITCHES, SUM_FORCED, problem);
	if (problem)
		thread_list_free(tasks, process);
}
