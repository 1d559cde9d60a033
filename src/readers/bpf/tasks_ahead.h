/* For the task iterator: brings the tasks that come next into the CPU's cache. */
#ifndef DRILLTOP_READERS_BPF_TASKS_AHEAD_H
#define DRILLTOP_READERS_BPF_TASKS_AHEAD_H

#include "readers/bpf/tasks_kernel.h"

#define TOUCH(member) ((void)*(const volatile __typeof__(member) *)&(member))
#define NOT_LEADER 1ULL

enum { TRAIL_STEPS = 1 << 15, TRAIL_BATCH = 16 };

/* Where the tasks of the last pass were, in its order. */
struct trail {
	struct step {
		__u64 task, pid;
	} steps[TRAIL_STEPS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct trail);
} trail SEC(".maps");

/* Loads a word from each cache line that the kernel and this program are about to need. */
static __always_inline void touch(struct step step)
{
	const struct task_struct *task = CAST(struct task_struct, step.task & ~NOT_LEADER);
	const struct pid *pid = CAST(struct pid, step.pid);
	const struct task_struct___tasks *more = MORE(task);

	TOUCH(pid->level);
	TOUCH(pid->numbers[0].nr);
	TOUCH(more->__state);
	TOUCH(task->tgid);
	TOUCH(task->thread_pid);
	/* The kernel's iterator reads from this line in 7.3. */
	TOUCH(more->atomic_flags);
	if (step.task & NOT_LEADER)
		return;
	TOUCH(more->prio);
	TOUCH(task->se.sum_exec_runtime);
	TOUCH(more->exit_state);
	TOUCH(more->thread_node.next);
	if (bpf_core_field_exists(more->cgroups))
		TOUCH(more->cgroups);
}

/*
 * Most of a pass is spent waiting for memory, since the kernel finds each task by a chain of three
 * pointers. Tasks come in much the same order each time, so the next few are fetched together.
 * Nothing depends on what is loaded, and a load from a task that has been freed does no harm.
 */
static __always_inline void fetch_ahead(const struct task_struct *task, __u64 position)
{
	__u32 key = 0;
	struct trail *last = bpf_map_lookup_elem(&trail, &key);

	if (!last || !CAN_CAST || position >= TRAIL_STEPS - TRAIL_BATCH)
		return;
	last->steps[position] =
		(struct step){ address_of(task) | (task->pid != task->tgid ? NOT_LEADER : 0),
			       address_of(task->thread_pid) };
	if (position % TRAIL_BATCH)
		return;
#pragma unroll
	for (int i = 1; i <= TRAIL_BATCH; i++)
		touch(last->steps[position + i]);
}

#endif
