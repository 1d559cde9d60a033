/* What the task iterator (tasks.bpf.c) and its reader (procfs/task_iterator.c) say to each other.
 */
#ifndef DRILLTOP_READERS_BPF_TASKS_H
#define DRILLTOP_READERS_BPF_TASKS_H

#include <linux/types.h>

enum { TASKS_MARKS = 1 << 15 };

/* In the memory of both. */
struct tasks_shared {
	__u32 namespace, cpus;
	__u32 round;    /* changing it has every process described again */
	__u32 thorough; /* add up every process's RSS, to see whether that has changed */
	/*
	 * By PID modulo their number: a hash of what the process was last described as. Processes
	 * that share a mark are described every time. Clear one to have its process described.
	 */
	__u64 marks[TASKS_MARKS];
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

/* Sums over the threads, those that have ended included. Times are in nanoseconds. */
struct task_sums {
	__u64 runtime;
	__u64 user, kernel; /* as sampled at ticks, so good only for their proportion */
	__u64 minor_faults, major_faults, read_bytes, write_bytes;
};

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
