/*
 * Follows each thread from sleep to run queue to CPU. The scheduler's locks order the events of
 * one thread, and both tracepoints run with interrupts off.
 */
#include "readers/bpf/trace_common.h"

enum { TASK_INTERRUPTIBLE = 0x1, TASK_DEAD = 0x80 };
enum { PF_IO_WORKER = 0x10, PF_KTHREAD = 0x200000, ARM64_COMPAT = 0x10 };

enum cgroup_subsys_id { cpuacct_cgrp_id };

struct kernfs_node {
	__u64 id;
} KERNEL_TYPE;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} KERNEL_TYPE;

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
} KERNEL_TYPE;

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
} KERNEL_TYPE;

struct task_struct___sched {
	unsigned __state; /* NOLINT(bugprone-reserved-identifier) */
	int on_cpu, exit_state;
	__u64 start_time;
	struct css_set *cgroups;
} KERNEL_TYPE;

#define SCHED(task) ((struct task_struct___sched *)(task))

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct trace_cpu);
} cpus SEC(".maps");

TRACE_MAP(threads, struct trace_thread);
TRACE_MAP(processes, struct trace_process);
TRACE_MAP(cgroups, struct trace_cgroup);

/* Addresses and IDs are used again, sooner than the reader comes for a thread that has ended. */
static __always_inline __u64 key_at(__u64 address, __u64 started)
{
	return address + started * 0x9e3779b97f4a7c15;
}

static __always_inline __u64 key_of(const void *object, struct task_struct *task)
{
	return key_at(address_of(object), SCHED(task)->start_time);
}

static __always_inline __u64 process_key(struct task_struct *task)
{
	return key_of(task->signal, task->group_leader);
}

static __noinline int id_seen(struct task_struct *task)
{
	return pid_seen(task, settings.namespace);
}

static __always_inline __u64 meet_process(struct task_struct *task, __u64 now)
{
	static const struct trace_process blank;
	__u64 key = process_key(task);
	struct trace_process *process = bpf_map_lookup_elem(&processes, &key);

	if (!process && (process = add_entry(&processes, key, &blank))) {
		process->met_at = now;
		process->pid = id_seen(task->group_leader);
	}
	return process ? key : 0;
}

static __noinline struct trace_thread *meet_thread(struct task_struct *task, __u64 key,
						   struct trace_thread *first)
{
	first->tid = id_seen(task);
	first->process = first->tid ? meet_process(task, first->met_at) : 0;
	struct trace_thread *thread = add_entry(&threads, key, first);
	struct trace_process *process =
		thread ? NULL : bpf_map_lookup_elem(&processes, &first->process);

	if (process)
		process->partial = true;
	return thread;
}

static __always_inline struct trace_thread *thread_of(struct task_struct *task, __u64 now)
{
	__u64 key = key_of(task, task);
	struct trace_thread *thread = bpf_map_lookup_elem(&threads, &key);

	return thread ? thread : meet_thread(task, key, &(struct trace_thread){ .met_at = now });
}

/* 32-bit programs number their calls in another way. */
static __always_inline const volatile __u8 *kinds_of(struct task_struct *task)
{
	if (is_x86())
		return in_i386_call(task) ? settings.i386_sleep_kinds : settings.sleep_kinds;
	const struct pt_regs___arm64 *arm64 = (void *)bpf_task_pt_regs(task);

	return BPF_CORE_READ(arm64, pstate) & ARM64_COMPAT ? settings.arm_sleep_kinds
							   : settings.sleep_kinds;
}

/* A read of a disk, or a page fault in any call, is a sleep that cannot be interrupted. */
static __always_inline void begin_sleep(struct trace_thread *thread, struct task_struct *task,
					unsigned state, __u64 now)
{
	__u64 kind = SLEEP_OTHER;

	if (state & TASK_INTERRUPTIBLE && !(task->flags & (PF_KTHREAD | PF_IO_WORKER))) {
		__u64 call = call_of(task);
		const volatile __u8 *kinds = kinds_of(task);

		barrier_var(call);
		if (call < TRACE_SYSCALLS)
			kind = kinds[call];
		if (kind == SLEEP_RESUMED)
			kind = thread->kind;
		thread->kind = kind;
	}
	kind %= SLEEP_KINDS;
	thread->asleep = 1 + kind;
	thread->slept[kind] += 1 - 2 * now;
}

static __always_inline void end_sleep(struct trace_thread *thread, __u64 now)
{
	__u64 kind = thread->asleep - 1UL;

	barrier_var(kind);
	if (kind < SLEEP_KINDS)
		thread->slept[kind] += 2 * now - 1;
	thread->asleep = 0;
}

/* The reader removes a thread that it has seen, so that its time is never absent from a sum. */
static __always_inline void end_thread(struct task_struct *task, __u64 key, __u64 now)
{
	__u64 owner = process_key(task);
	struct trace_thread *thread = bpf_map_lookup_elem(&threads, &key);
	struct trace_process *process = bpf_map_lookup_elem(&processes, &owner);
	bool counted = thread && thread->process && settings.sleep;

	if (counted)
		end_sleep(thread, now);
	if (counted && thread->met_at <= shared.sampled_at) {
		thread->ended = true;
	} else {
		for (int kind = 0; counted && kind < SLEEP_KINDS; kind++) {
			__sync_fetch_and_add(&shared.slept[kind], thread->slept[kind] >> 1);
			if (process)
				__sync_fetch_and_add(&process->slept[kind],
						     thread->slept[kind] >> 1);
		}
		bpf_map_delete_elem(&threads, &key);
	}
	if (!task->signal->live.counter)
		bpf_map_delete_elem(&processes, &owner);
}

static __noinline struct trace_cgroup *meet_cgroup(const struct cgroup *cgroup, __u64 key)
{
	static const struct trace_cgroup blank;
	struct trace_cgroup *entry = add_entry(&cgroups, key, &blank);

	for (int i = 0; entry && i < TRACE_CGROUP_DEPTH; i++) {
		entry->line[i] = TRACE_CGROUP_KEY(BPF_CORE_READ(cgroup, kn, id), key & 1);
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
		if (!cgroup) {
			entry->depth = i + 1;
			break;
		}
	}
	return entry;
}

static __always_inline void count_in(const struct cgroup *cgroup, __u64 key, __u64 bucket, __u64 ns)
{
	struct trace_cgroup *entry = bpf_map_lookup_elem(&cgroups, &key);

	if (!entry && !(entry = meet_cgroup(cgroup, key)))
		return;
	if (entry->depth)
		observe(&entry->runq, bucket, ns);
	else
		lose();
}

static __always_inline void count_wait(struct task_struct *task, __u64 owner, struct trace_cpu *cpu,
				       __u64 ns)
{
	struct css_set *set = SCHED(task)->cgroups;
	__u64 bucket = bucket_of(ns);

	observe(&cpu->runq, bucket, ns);
	observe(bpf_map_lookup_elem(&processes, &owner), bucket, ns);
	if (settings.cgroup_v2)
		count_in(set->dfl_cgrp, TRACE_CGROUP_KEY(set->dfl_cgrp->kn->id, 0), bucket, ns);
	if (settings.cgroup_v1) {
		int index = bpf_core_enum_value(enum cgroup_subsys_id, cpuacct_cgrp_id);
		const struct cgroup_subsys_state *state;

		bpf_probe_read_kernel((void *)&state, sizeof(void *), set->subsys + index);
		const struct cgroup *cgroup = BPF_CORE_READ(state, cgroup);

		count_in(cgroup, TRACE_CGROUP_KEY(BPF_CORE_READ(cgroup, kn, id), 1), bucket, ns);
	}
}

static __always_inline void leave_cpu(struct task_struct *task, unsigned state, __u64 now)
{
	struct trace_thread *thread = thread_of(task, now);

	if (!thread)
		return;
	end_sleep(thread, now);
	thread->queued_at = state ? 0 : now;
	if (state && settings.sleep)
		begin_sleep(thread, task, state, now);
}

static __always_inline void take_cpu(struct task_struct *task, struct trace_cpu *cpu, __u64 now)
{
	__u64 key = key_of(task, task);
	struct trace_thread *thread = bpf_map_lookup_elem(&threads, &key);

	if (!thread)
		return;
	__u64 queued_at = thread->queued_at;

	end_sleep(thread, now);
	thread->queued_at = 0;
	if (queued_at && settings.runq)
		count_wait(task, thread->process, cpu, now > queued_at ? now - queued_at : 0);
}

/* A thread that calls exec() in place of its leader gets that one's start time, so a new key. */
static __always_inline void follow_exec(struct trace_cpu *cpu, struct task_struct *from,
					struct task_struct *to, __u64 now)
{
	if (cpu->started != SCHED(from)->start_time && cpu->task == address_of(from))
		end_thread(from, key_at(cpu->task, cpu->started), now);
	cpu->task = (__u64)to;
	cpu->started = SCHED(to)->start_time;
}

SEC("tp_btf/sched_switch")
int sched_switched(const __u64 *args)
{
	struct task_struct *from = (void *)args[1], *to = (void *)args[2];
	__u32 number = bpf_get_smp_processor_id();
	struct trace_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);

	if (!cpu) {
		lose();
		return 0;
	}
	cpu->switches++;
	if (!shared.armed)
		return 0;
	/* One that was preempted on its way to sleep, or found a signal there, is still queued. */
	unsigned state = (bool)args[0] || !SCHED(from)->__state ? 0 : args[3];
	__u64 now = bpf_ktime_get_ns();

	follow_exec(cpu, from, to, now);
	if (state & TASK_DEAD)
		end_thread(from, key_of(from, from), now);
	else if (from->pid)
		leave_cpu(from, state, now);
	if (to->pid)
		take_cpu(to, cpu, now);
	return 0;
}

/* It may not have gone to sleep yet, and be running still, or queued already. */
static __always_inline int wake(struct task_struct *task)
{
	__u64 now = bpf_ktime_get_ns();
	struct trace_thread *thread = task->pid && shared.armed ? thread_of(task, now) : NULL;

	if (!thread)
		return 0;
	end_sleep(thread, now);
	if (!thread->queued_at)
		thread->queued_at = now;
	return 0;
}

SEC("tp_btf/sched_wakeup")
int sched_woken(const __u64 *args)
{
	return wake((void *)args[0]);
}

SEC("tp_btf/sched_wakeup_new")
int sched_born(const __u64 *args)
{
	return wake((void *)args[0]);
}

/*
 * Runs once, after the others are attached, for the threads that are asleep already. If one wakes
 * meanwhile, either its waking made the entry first, or it finds this one.
 */
SEC("iter/task")
int sched_seed(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;

	if (!task || SCHED(task)->exit_state)
		return 0;
	struct trace_thread first = { .met_at = bpf_ktime_get_ns() };
	unsigned state = SCHED(task)->__state;
	bool running = bpf_core_field_exists(SCHED(task)->on_cpu) &&
		       BPF_CORE_READ_BITFIELD_PROBED(SCHED(task), on_cpu);

	if (state && !running && settings.sleep)
		begin_sleep(&first, task, state, first.met_at);
	meet_thread(task, key_of(task, task), &first);
	return 0;
}
