/* What the task iterator (tasks.bpf.c) and its reader (task/iterator.c) say to each other. */
#ifndef DRILLTOP_READERS_BPF_TASKS_H
#define DRILLTOP_READERS_BPF_TASKS_H

#include <linux/types.h>

enum { TASKS_MARKS = 1 << 15, TASKS_WAYS = 4, TASKS_UNCHANGED = 1 << 14, TASKS_BLOCKED = 256 };

/* What is done for a process beyond its probe. */
enum task_request {
	ASK_MEMORY = 1 << 0,  /* compare its size too, which can change while it does not run */
	ASK_THREADS = 1 << 1, /* describe each of its threads */
};

/* Hashes of what a process was last described as. */
struct task_mark {
	__u64 life; /* its low bits tell apart the PIDs that share a set */
	__u64 memory;
};

enum task_news {
	NEWS_NONE,   /* it is as it was last described */
	NEWS_RECORD, /* this is the start of a struct task_record */
	NEWS_UNSURE, /* it changed while it was read, or is in exec, so ask /proc */
	NEWS_THREAD, /* a struct task_record of one thread alone, without its memory */
};

/* One for each process. */
struct task_entry {
	__u32 pid, news;
	__u64 time; /* since boot */
};

/* A thread in state D, other than its process's main one. */
struct task_blocked {
	__u32 pid, tid;
	__u64 switches; /* voluntary ones */
};

/* In the memory of both. */
struct tasks_shared {
	__u32 namespace, cpus;
	__u32 round;   /* changing it has every process described again */
	__u32 request; /* for every process */
	/* A set for each run of PIDs, modulo their number. A process with no mark is described. */
	struct task_mark marks[TASKS_MARKS / TASKS_WAYS][TASKS_WAYS] __attribute__((aligned(64)));
	__u8 requests[TASKS_MARKS]; /* by PID modulo their number */
	/* The entries with NEWS_NONE, as far as they fit. To write them out would cost a call each.
	 */
	__u64 unchanged_count;
	struct task_entry unchanged[TASKS_UNCHANGED];
	__u64 blocked_count;
	struct task_blocked blocked[TASKS_BLOCKED]; /* as far as they fit */
};

/* Sums over the threads, those that have ended included. Times are in nanoseconds. */
struct task_sums {
	__u64 runtime;
	__u64 user, kernel; /* as sampled at ticks, so good only for their proportion */
	__u64 minor_faults, major_faults, read_bytes, write_bytes;
};

/* Bits of a task's flags. */
enum { FLAG_EXITING = 0x4, FLAG_WORKER = 0x20, FLAG_KERNEL_THREAD = 0x00200000 };

struct task_record {
	struct task_entry entry;
	struct task_sums sums;
	__u64 told_user, told_kernel; /* what /proc last said */
	__u64 children_user, children_kernel, children_faults;
	__u64 ended_read_bytes,
		ended_write_bytes; /* those in `sums` of ended threads and children */
	__u64 start, vm_pages, rss_pages;
	__u32 ppid, uid, flags, state, threads, cpu;
	__s32 prio, static_prio;
	__u32 policy;
	__u16 has_io, has_wait;
	__u32 descriptors; /* how many are open, plus one; 0 if there are too many to count */
	__u64 cgroups;     /* differs after a move between cgroups */
	char comm[16];
	/* Only of a thread. */
	__u64 process, wait, forced_switches, voluntary_switches;
};

#endif
