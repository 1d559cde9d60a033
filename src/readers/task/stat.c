#include "os/clock.h"
#include "readers/task/task.h"

/* What a process's stat said, before it is known which row that belongs to. */
struct reading {
	struct taskstat stat;
	int problem;
	bool parsed;
	int64_t start;
};

/* `slot` is NONE for a process that has no row. Returns whether the PID is in use. */
static bool read_stat(struct tasks *tasks, struct process *process, uint32_t slot,
		      struct reading *reading)
{
	bool recorded = task_record_to_stat(process->record, tasks->page_kib, &reading->stat);

	reading->problem = recorded ? 0 : task_file_read(tasks, process, 0, FILE_STAT);
	reading->parsed = recorded ||
			  (!reading->problem && taskstat_parse(tasks->text->data, &reading->stat));
	reading->start = reading->parsed ? reading->stat.column[STAT_START] : STAT_ABSENT;
	if (reading->parsed && tasks->iterator && slot != NONE && reading->start == process->start)
		task_keep_times(task_ticks(tasks, slot), &reading->stat);
	return !task_is_gone(tasks, reading->problem);
}

static void put_signs(struct tasks *tasks, uint32_t slot)
{
	/* No two css_sets start within 256 bytes, and the 32 bits above those span a terabyte. */
	enum { SAME_SET_BITS = 8 };
	const struct task_record *record = tasks->processes.at[slot].record;
	struct store *store = tasks->table->store;

	while (store->task_signs.count <= slot)
		ARRAY_PUSH(store->task_signs, (struct task_signs){ 0 });
	/* An exiting process is shown in other cgroups than those that it points to. */
	store->task_signs.at[slot] =
		record && !(record->flags & FLAG_EXITING)
			? (struct task_signs){ (uint32_t)(record->cgroups >> SAME_SET_BITS),
					       record->descriptors }
			: (struct task_signs){ 0 };
}

/* Where a process's clock cannot be asked, stat's ticks stand in for it. */
static void probe_by_ticks(struct tasks *tasks, struct process *process,
			   const struct reading *reading)
{
	uint64_t clock = reading->parsed
				 ? (uint64_t)taskstat_sum(&reading->stat, STAT_UTIME, NS_PER_TICK)
				 : MISSING;

	if (process->held && clock != process->clock)
		process_note_run(tasks, process, clock);
	process->clock = clock;
}

static void put_stat(struct tasks *tasks, uint32_t slot, const struct reading *reading)
{
	struct process *process = &tasks->processes.at[slot];

	if (tasks->iterating)
		put_signs(tasks, slot);
	if (reading->parsed) {
		task_put_stat(tasks, slot, &reading->stat);
	} else {
		group_fail(&tasks->task[TASK_STAT], slot, reading->problem);
		process->state = '\0';
		process->threads = 0;
		tasks->stat_rss = MISSING;
	}
	if (!tasks->probing)
		probe_by_ticks(tasks, process, reading);
	if (process->clock == MISSING)
		group_fail(&tasks->task[TASK_CPU], slot, reading->problem);
	else
		group_put(&tasks->task[TASK_CPU], slot,
			  tasks->probing ? process->probed_at : sample_time(tasks->sample),
			  &process->clock);
	/* A process hands its children on when it exits, not when it is reaped. */
	if (process->state == 'Z' && process->ran_in == tasks_frame(tasks))
		map_put(&tasks->ended, (uint64_t)process->pid, 0);
	process->held |= TASK_BASICS;
}

uint32_t stat_update(struct tasks *tasks, uint32_t slot)
{
	struct process *process = &tasks->processes.at[slot];
	struct reading reading;
	bool exists = read_stat(tasks, process, slot, &reading);

	if (!exists || reading.start != process->start) {
		struct process successor = { .pid = process->pid,
					     .start = reading.start,
					     .clock = process->clock,
					     .probed_at = process->probed_at,
					     .record = process->record,
					     .ran_in = tasks_frame(tasks) };

		process_remove(tasks, slot);
		if (!exists)
			return NONE;
		slot = process_add(tasks, &successor);
	}
	put_stat(tasks, slot, &reading);
	return slot;
}

uint32_t stat_add(struct tasks *tasks, struct candidate candidate)
{
	struct process process = { .pid = candidate.pid,
				   .record = candidate.record,
				   .ran_in = tasks_frame(tasks) };
	struct reading reading;

	/* A thread that calls exec takes its process's PID, so the iterator can meet that twice. */
	if (map_get(&tasks->slot_of, (uint64_t)candidate.pid) != NONE)
		return NONE;
	if (process.record) {
		process.clock = process.record->sums.runtime;
		process.probed_at = (int64_t)process.record->entry.time;
	} else if (tasks->probing) {
		if (!clock_process(process.pid, &process.clock))
			return NONE;
		process.probed_at = clock_boot();
	}
	if (!read_stat(tasks, &process, NONE, &reading))
		return NONE;
	process.start = reading.start;

	uint32_t slot = process_add(tasks, &process);

	put_stat(tasks, slot, &reading);
	return slot;
}

/* Only the parent is stored, since the other values may have been read in this frame. */
void stat_update_parent(struct tasks *tasks, uint32_t slot)
{
	struct process *process = &tasks->processes.at[slot];
	struct reading reading;

	if (read_stat(tasks, process, slot, &reading) && reading.parsed &&
	    reading.start == process->start)
		task_put_parent(tasks, slot, &reading.stat);
}
