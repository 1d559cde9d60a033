/*
 * An event for each process that ends. It takes two tracepoints. At its exit a process still has
 * its PID and its parent, but its CPU time is as of the last timer tick, which for a short one is
 * none. When it is freed, a moment after it was reaped, the time is final and the PIDs are gone.
 *
 * The second tracepoint is in a softirq, on top of any task, and a kernel has been seen to run no
 * program on top of certain tasks, and to count no miss. So all that is known is noted at the
 * exit, and whoever deletes that note reports the process.
 */
#include <linux/errno.h>

#include "readers/bpf/exits.h"
#include "readers/bpf/kernel.h"

enum { LAST_THREADS = 64 };

struct list_head {
	struct list_head *next;
} KERNEL_TYPE;

struct signal_struct___exit {
	struct list_head thread_head;
	unsigned flags;
	int group_exit_code;
} KERNEL_TYPE;

struct task_struct___exit {
	struct list_head thread_node;
	int exit_code;
} KERNEL_TYPE;

const volatile __u32 pid_namespace SEC(".rodata.settings");
struct exit_counts counts;

/* By signal_struct, which is the process. An entry lasts as long as the zombie. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u64);
	__type(value, struct exit_event);
} ending SEC(".maps");

/* The program gives this and `ending` their sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

/*
 * The main thread is released last, and adds its times to the process's as the others did. If it
 * releases itself, it runs on after that, and its own count is the later one.
 */
static __always_inline void read_times(struct exit_event *event, const struct task_struct *leader)
{
	const struct signal_struct *signal = BPF_CORE_READ(leader, signal);
	__u64 own = BPF_CORE_READ(leader, se.sum_exec_runtime);
	__u64 all = BPF_CORE_READ(signal, sum_sched_runtime);

	event->time = own > all ? own : all;
	event->user = BPF_CORE_READ(signal, utime);
	event->kernel = BPF_CORE_READ(signal, stime);
}

/* Before then, the process has the times of the released threads, and a list of the others. */
static __always_inline void add_up_times(struct exit_event *event,
					 const struct signal_struct *signal)
{
	const struct list_head *head = &((const struct signal_struct___exit *)signal)->thread_head;
	const struct list_head *node = head;

	event->time = BPF_CORE_READ(signal, sum_sched_runtime);
	event->user = BPF_CORE_READ(signal, utime);
	event->kernel = BPF_CORE_READ(signal, stime);
	for (int i = 0; i < LAST_THREADS && (node = BPF_CORE_READ(node, next)) != head; i++) {
		const struct task_struct *thread =
			(const void *)((const char *)node -
				       bpf_core_field_offset(struct task_struct___exit,
							     thread_node));

		event->time += BPF_CORE_READ(thread, se.sum_exec_runtime);
		event->user += BPF_CORE_READ(thread, utime);
		event->kernel += BPF_CORE_READ(thread, stime);
	}
	if (node != head && BPF_CORE_READ(node, next) != head)
		event->time = EXIT_TIME_UNKNOWN;
}

/* Where the threads ended one by one, the kernel gives the parent the main thread's. */
static __always_inline int exit_code(const struct task_struct *leader)
{
	enum { SIGNAL_GROUP_EXIT = 4 };
	const struct signal_struct___exit *signal = (const void *)BPF_CORE_READ(leader, signal);

	if (BPF_CORE_READ(signal, flags) & SIGNAL_GROUP_EXIT)
		return BPF_CORE_READ(signal, group_exit_code);
	return BPF_CORE_READ((const struct task_struct___exit *)leader, exit_code);
}

static __always_inline void report(__u64 process, struct exit_event *event)
{
	if (bpf_map_delete_elem(&ending, &process))
		return;
	__sync_fetch_and_add(&counts.reported, 1);
	event->freed = bpf_ktime_get_boot_ns();
	/* The program is woken between samples only to save what might not fit until the next. */
	int filling = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >
		      bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 4;

	if (bpf_ringbuf_output(&events, event, sizeof(*event),
			       filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&counts.lost, 1);
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(note_exit, struct task_struct *task)
{
	__u64 process = (__u64)BPF_CORE_READ(task, signal);

	if (BPF_CORE_READ(task, signal, live.counter))
		return 0;
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	const struct exit_event *noted = bpf_map_lookup_elem(&ending, &process);
	__u64 started = BPF_CORE_READ(leader, start_boottime);
	struct exit_event event;

	/* This process has the memory of one that was freed unseen. */
	if (noted && noted->started != started) {
		event = *noted;
		report(process, &event);
	}
	event = (struct exit_event){ started, .pid = pid_seen(leader, pid_namespace) };
	if (!event.pid)
		return 0;
	event.ended = bpf_ktime_get_boot_ns();
	event.ppid = pid_seen(BPF_CORE_READ(leader, real_parent, group_leader), pid_namespace);
	event.code = exit_code(leader);
	BPF_CORE_READ_STR_INTO(&event.comm, leader, comm);
	add_up_times(&event, BPF_CORE_READ(task, signal));
	long problem = bpf_map_update_elem(&ending, &process, &event, BPF_NOEXIST);

	/* Threads that end together may each find that none is left. */
	if (!problem)
		__sync_fetch_and_add(&counts.noted, 1);
	else if ((int)problem != -EEXIST)
		__sync_fetch_and_add(&counts.lost, 1);
	return 0;
}

SEC("tp_btf/sched_process_free")
int BPF_PROG(note_free, struct task_struct *task)
{
	__u64 process = (__u64)BPF_CORE_READ(task, signal);

	if (BPF_CORE_READ(task, pid) != BPF_CORE_READ(task, tgid))
		return 0;
	const struct exit_event *noted = bpf_map_lookup_elem(&ending, &process);

	if (!noted)
		return 0;
	struct exit_event event = *noted;

	if (event.started == BPF_CORE_READ(task, start_boottime))
		read_times(&event, task);
	report(process, &event);
	return 0;
}
