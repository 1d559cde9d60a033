/* What traffic.bpf.c shares with the program. */
#ifndef DRILLTOP_READERS_BPF_TRAFFIC_H
#define DRILLTOP_READERS_BPF_TRAFFIC_H

#include <linux/types.h>

enum direction { RECEIVED, SENT, DIRECTIONS };

/* The program deletes the entries of processes that have ended. */
enum { TRAFFIC_ROOM = 1 << 15 };

struct traffic_settings {
	__u32 pid_namespace, net_namespace; /* ours */
	__u32 splice_call;                  /* the number of splice() */
};

struct traffic_key {
	__u64 started; /* in ns, on the kernel's own boot clock */
	__u64 tgid;    /* in the first PID namespace */
};

/* Running totals of one process, in bytes of payload. */
struct traffic_entry {
	__u64 bytes[DIRECTIONS];
	__u64 outside[DIRECTIONS]; /* the part that did not go over loopback */
	__u32 pid;                 /* in our PID namespace; 0 if it has none there */
	__u32 netns;               /* of the socket that last added to `outside` */
};

struct traffic_shared {
	__u64 no_room[DIRECTIONS]; /* bytes of processes that could not be given an entry */
	__u64 splicing;            /* some process has been seen to splice() from a socket */
};

#endif
