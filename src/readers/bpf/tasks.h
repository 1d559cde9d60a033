/* What the task iterator (tasks.bpf.c) and its reader (procfs/task_iterator.c) say to each other.
 */
#ifndef DRILLTOP_READERS_BPF_TASKS_H
#define DRILLTOP_READERS_BPF_TASKS_H

#include <linux/types.h>

enum { TASKS_MARKS = 1 << 15, TASKS_WAYS = 4, TASKS_UNCHANGED = 1 << 14 };

/* How closely the memory of a process that has not run is looked at. Reclaim can shrink it. */
enum task_scrutiny {
	SCRUTINY_NONE,
	SCRUTINY_ROUGH, /* without what each CPU has yet to add to the count */
	SCRUTINY_EXACT,
};

/* Hashes of what a process was last described as. */
struct task_mark {
	__u64 life; /* its low bits tell apart the PIDs that share a set */
	__u32 rough, exact;
};

enum task_news {
	NEWS_NONE,   /* it is as it was last described */
	NEWS_RECORD, /* this is the start of a struct task_record */
	NEWS_UNSURE, /* it changed while it was read, so ask /proc */
};

/* One for each process. */
struct task_entry {
	__u32 pid, news;
	__u64 time; /* since boot */
};

/* In the memory of both. */
struct tasks_shared {
	__u32 namespace, cpus;
	__u32 round; /* changing it has every process described again */
	__u32 scrutiny;
	__u8 pass;
	/* A set for each run of PIDs, modulo their number. A process with no mark is described. */
	struct task_mark marks[TASKS_MARKS / TASKS_WAYS][TASKS_WAYS] __attribute__((aligned(64)));
	/* By PID modulo their number: the pass in which a process is to be given SCRUTINY_EXACT. */
	__u8 watched[TASKS_MARKS];
	/* The entries with NEWS_NONE, as far as they fit. To write them out would cost a call each.
	 */
	__u64 unchanged_count;
	struct task_entry unchanged[TASKS_UNCHANGED];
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
	__u64 children_user, children_kernel;
	__u64 start, vm_pages, rss_pages;
	__u32 ppid, uid, flags, state, threads, cpu;
	__s32 prio, static_prio;
	__u32 has_io;
	__u32 descriptors; /* how many are open, plus one; 0 if there are too many to count */
	__u64 cgroups;     /* differs after a move between cgroups */
	char comm[16];
};

#endif
