/* For the task iterator: adds up the threads of a process, without the kernel's locks. */
#ifndef DRILLTOP_READERS_BPF_TASKS_SUMS_H
#define DRILLTOP_READERS_BPF_TASKS_SUMS_H

#include "readers/bpf/tasks.h"
#include "readers/bpf/tasks_kernel.h"

#define UNUSED __attribute__((unused))

enum { THREAD_LIMIT = 1 << 22 };

struct walk {
	const struct list_head___tasks *head, *at;
	struct task_sums sums;
};

static __always_inline const struct task_struct *next_thread(struct walk *walk)
{
	const struct list_head___tasks *at = walk->at;

	walk->at = at = CAN_CAST
				? (const void *)address_of(CAST(struct list_head___tasks, at)->next)
				: BPF_CORE_READ(at, next);
	if (!at || at == walk->head)
		return NULL;
	const void *thread =
		(const char *)at - bpf_core_field_offset(struct task_struct___tasks, thread_node);

	return CAN_CAST ? CAST(struct task_struct, thread) : thread;
}

static __always_inline bool counts_io(void)
{
	return bpf_core_field_exists(struct task_io_accounting, read_bytes);
}

static long add_everything(UNUSED __u32 index, struct walk *walk)
{
	const struct task_struct *thread = next_thread(walk);
	const struct task_struct___tasks *more = MORE(thread);

	if (!thread)
		return 1;
	walk->sums.runtime += MEMBER(thread, se.sum_exec_runtime);
	walk->sums.user += MEMBER(thread, utime);
	walk->sums.kernel += MEMBER(thread, stime);
	walk->sums.minor_faults += MEMBER(more, min_flt);
	walk->sums.major_faults += MEMBER(more, maj_flt);
	if (counts_io()) {
		walk->sums.read_bytes += MEMBER(more, ioac.read_bytes);
		walk->sums.write_bytes += MEMBER(more, ioac.write_bytes);
	}
	return 0;
}

static __always_inline void begin_walk(struct walk *walk, const struct task_struct *task)
{
	const char *signal = (const char *)BPF_CORE_READ(task, signal);

	walk->head = walk->at =
		(const void *)(signal +
			       bpf_core_field_offset(struct signal_struct___tasks, thread_head));
}

static __always_inline bool has_one_thread(const struct task_struct *task)
{
	return (__u64)MORE(task)->thread_node.next == (__u64)MORE(task)->thread_node.prev;
}

/* It is odd while a thread or child that has ended is added to the process's totals. */
static __always_inline __u32 totals_sequence(const struct task_struct *task)
{
	const char *signal = (const char *)BPF_CORE_READ(task, signal);
	__u32 sequence = 1;

	bpf_probe_read_kernel(
		&sequence, sizeof(sequence),
		signal + bpf_core_field_offset(struct signal_struct___tasks, stats_lock));
	return sequence;
}

static __always_inline bool add_up(const struct task_struct *task, struct task_record *record)
{
	const struct signal_struct *signal = task->signal;
	const struct signal_struct___tasks *more = (const void *)signal;
	__u32 sequence = totals_sequence(task);
	struct walk walk = { .sums = { signal->sum_sched_runtime, signal->utime, signal->stime,
				       signal->min_flt, signal->maj_flt } };

	if (counts_io()) {
		walk.sums.read_bytes = record->ended_read_bytes = signal->ioac.read_bytes;
		walk.sums.write_bytes = record->ended_write_bytes = signal->ioac.write_bytes;
	}
	begin_walk(&walk, task);
	bpf_loop(THREAD_LIMIT, add_everything, &walk, 0);
	record->sums = walk.sums;
	record->has_io = counts_io();
	record->threads = signal->nr_threads;
	record->children_user = signal->cutime;
	record->children_kernel = signal->cstime;
	record->children_faults = signal->cmin_flt;
	if (bpf_core_field_exists(struct prev_cputime___tasks, utime)) {
		record->told_user = more->prev_cputime.utime;
		record->told_kernel = more->prev_cputime.stime;
	}
	return !(sequence & 1) && sequence == totals_sequence(task) && record->threads;
}

#endif
