/*
 * A process's storage I/O, apart from that of the children it has reaped. The kernel adds those to
 * the same count that its ended threads go to, and only a live thread has a count of its own. So
 * what the process gains is its own, unless it has reaped a child: then its threads are asked.
 */
#include <errno.h>

#include "readers/task/task.h"

/* The group has the process's own bytes in each direction, and then its children's. */
enum { DIRECTIONS = 2, CHILDREN = DIRECTIONS };

static int add_up_threads(struct tasks *tasks, struct process *process, uint64_t *live)
{
	int problem = task_list(tasks->sample->root, process->pid, &tasks->listed);

	live[0] = live[1] = 0;
	for (size_t i = 0; !problem && i < tasks->listed.count; i++) {
		uint64_t bytes[DIRECTIONS];

		problem = task_read_pair(tasks, process, tasks->listed.at[i], NULL, FILE_IO, bytes);
		if (!problem && (bytes[0] == MISSING || bytes[1] == MISSING))
			problem = EINVAL;
		for (int way = 0; !problem && way < DIRECTIONS; way++)
			live[way] += bytes[way];
		if (task_is_gone(tasks, problem))
			problem = 0;
	}
	return problem;
}

/* A tree may lack the threads' files, and then the two cannot be told apart. */
static int read_live(struct tasks *tasks, struct process *process, uint64_t *live)
{
	int problem = add_up_threads(tasks, process, live);

	if (problem != ENOENT || tasks->sample->root->real_proc)
		return problem;
	values_clear(live, DIRECTIONS);
	return 0;
}

/* One direction of one process. */
struct shares {
	uint64_t own, children;
	bool moved; /* the kernel's count is no longer their sum */
};

/* As they were last stored. They start from zero if there are none, or the count has fallen. */
static struct shares last_shares(const struct group_ref *group, uint32_t slot, uint32_t way,
				 uint64_t all)
{
	uint64_t own = group_number(group, slot, way);
	uint64_t children = group_number(group, slot, CHILDREN + way);

	if (own == MISSING || children == MISSING || all < own + children)
		own = children = 0;
	return (struct shares){ own, children, all != own + children };
}

/* `live` is MISSING if the threads were not asked, and then all that is new is its own. */
static void put_shares(struct tasks *tasks, uint32_t slot, const uint64_t *all,
		       const uint64_t *live, bool reaped)
{
	struct process *process = &tasks->processes.at[slot];
	const struct group_ref *group = &tasks->task[TASK_IO];
	uint64_t values[2 * DIRECTIONS], *ended = process->io_of_ended_threads;
	bool unsure = false;

	values_clear(values, COUNT_OF(values));
	for (uint32_t way = 0; way < DIRECTIONS; way++) {
		if (all[way] == MISSING)
			continue;
		struct shares last = last_shares(group, slot, way, all[way]);
		uint64_t own = all[way] - last.children;

		if (reaped && live[way] != MISSING) {
			uint64_t known = live[way] + ended[way];

			/* A thread has ended too, and taken its count along. */
			unsure |= known < last.own && last.moved;
			own = CLAMP(known, last.own, own);
		}
		if (live[way] != MISSING)
			ended[way] = own - MIN(own, live[way]);
		values[way] = own;
		values[CHILDREN + way] = all[way] - own;
	}
	group_put(group, slot, task_time(tasks, process->record), values);
	if (unsure)
		group_restart(group, slot);
}

static bool has_moved(const struct group_ref *group, uint32_t slot, const uint64_t *all)
{
	return last_shares(group, slot, 0, all[0]).moved ||
	       last_shares(group, slot, 1, all[1]).moved;
}

/* A child may have been reaped after this sample read stat, and before it read io. */
static bool has_just_reaped(struct tasks *tasks, struct process *process)
{
	struct taskstat stat;

	return !task_read_stat(tasks, process, 0, NULL, &stat) &&
	       (uint32_t)stat.column[STAT_CMINFLT] != process->children_faults;
}

void task_read_io(struct tasks *tasks, uint32_t slot)
{
	struct process *process = &tasks->processes.at[slot];
	const struct group_ref *group = &tasks->task[TASK_IO];
	bool is_first = group_number(group, slot, CHILDREN) == MISSING;
	bool reaped = process->has_reaped || (is_first && process->children_faults);
	uint64_t all[DIRECTIONS], live[DIRECTIONS] = { MISSING, MISSING };
	const struct task_record *record = process->record;
	int problem = task_read_pair(tasks, process, 0, record, FILE_IO, all);

	if (is_first)
		process->io_of_ended_threads[0] = process->io_of_ended_threads[1] = 0;
	if (!problem && record) {
		live[0] = all[0] - record->ended_read_bytes;
		live[1] = all[1] - record->ended_write_bytes;
	} else if (!problem && has_moved(group, slot, all)) {
		reaped = reaped || has_just_reaped(tasks, process);
		problem = reaped ? read_live(tasks, process, live) : 0;
	}
	if (problem) {
		group_fail(group, slot, problem);
		return;
	}
	put_shares(tasks, slot, all, live, reaped);
	process->has_reaped = false;
}
