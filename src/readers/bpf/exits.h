/* What exits.bpf.c shares with the program. Times are in ns, on the kernel's own boot clock. */
#ifndef DRILLTOP_READERS_BPF_EXITS_H
#define DRILLTOP_READERS_BPF_EXITS_H

#include <linux/types.h>

#define EXIT_TIME_UNKNOWN (~0ULL)

/* A process that is gone, with all its threads taken together. */
struct exit_event {
	__u64 started, ended, freed;
	__u64 time;         /* or EXIT_TIME_UNKNOWN */
	__u64 user, kernel; /* sampled at the timer's ticks, so good only for dividing `time` */
	__u64 pid : 24, ppid : 24;
	__u64 code : 16; /* as wait() gives it */
	char comm[16];
};

struct exit_counts {
	__u64 lost;
	__u64 noted, reported; /* their difference is the number of entries in `ending` */
};

#endif
