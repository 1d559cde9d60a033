/*
 * For the BPF programs: the few members of the kernel's types that they share. libbpf finds each
 * by its name in the running kernel, so order and gaps mean nothing. A program that needs more
 * declares a flavour of its own, such as `struct task_struct___io`.
 */
#ifndef DRILLTOP_READERS_BPF_KERNEL_H
#define DRILLTOP_READERS_BPF_KERNEL_H

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define KERNEL_TYPE __attribute__((preserve_access_index))

/* The kernel lets only programs under a licence that suits the GPL read its memory. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum { PID_LEVEL_LIMIT = 32 };

typedef struct {
	int counter;
} KERNEL_TYPE atomic_t;

struct ns_common {
	unsigned inum;
} KERNEL_TYPE;

struct pid_namespace {
	struct ns_common ns;
} KERNEL_TYPE;

struct upid {
	int nr;
	struct pid_namespace *ns;
} KERNEL_TYPE;

struct pid {
	unsigned level;
	struct upid numbers[1];
} KERNEL_TYPE;

struct sched_entity {
	__u64 sum_exec_runtime;
} KERNEL_TYPE;

struct task_io_accounting {
	__u64 read_bytes, write_bytes;
} KERNEL_TYPE;

/* What a process's threads share. Its counts are of the threads that have ended. */
struct signal_struct {
	atomic_t live;
	int nr_threads;
	__u64 utime, stime, cutime, cstime;
	unsigned long min_flt, maj_flt, cmin_flt;
	unsigned long long sum_sched_runtime;
	struct task_io_accounting ioac;
} KERNEL_TYPE;

struct task_struct {
	int pid, tgid; /* in the first PID namespace */
	unsigned flags;
	char comm[16];
	__u64 start_boottime, utime, stime;
	struct sched_entity se;
	struct pid *thread_pid;
	struct task_struct *group_leader, *real_parent;
	struct signal_struct *signal;
} KERNEL_TYPE;

/* A thread's ID in the PID namespace that has this inode; 0 if it has none there. */
static __always_inline int pid_seen(const struct task_struct *task, __u32 namespace)
{
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	unsigned level = BPF_CORE_READ(pid, level);
	const char *numbers = (const char *)pid + bpf_core_field_offset(struct pid, numbers);

	for (unsigned i = 0; pid && i <= level && i <= PID_LEVEL_LIMIT; i++) {
		const struct upid *number =
			(const void *)(numbers + i * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(number, ns, ns.inum) == namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

#endif
