/* What the tracing programs keep in their maps, for readers/trace/ to read. */
#ifndef DRILLTOP_READERS_BPF_TRACE_H
#define DRILLTOP_READERS_BPF_TRACE_H

#include <linux/types.h>

/* The upper bounds of the buckets, in nanoseconds: 1, 2 and 5 us, and so on up to 10 s. */
#define TRACE_DECADE(X, ns) X(ns) X(2 * (ns)) X(5 * (ns))
#define TRACE_BOUNDS(X) \
	TRACE_DECADE(X, 1000LL) \
	TRACE_DECADE(X, 10000LL) \
	TRACE_DECADE(X, 100000LL) \
	TRACE_DECADE(X, 1000000LL) \
	TRACE_DECADE(X, 10000000LL) \
	TRACE_DECADE(X, 100000000LL) \
	TRACE_DECADE(X, 1000000000LL) \
	X(10000000000LL)

enum { TRACE_BUCKETS = 23, TRACE_SYSCALLS = 512, TRACE_CGROUP_DEPTH = 32, TRACE_OPCODES = 128 };

enum sleep_kind { SLEEP_OTHER, SLEEP_FUTEX, SLEEP_TIMED, SLEEP_IPC, SLEEP_KINDS };
/* In place of a kind, for the call that carries an interrupted sleep on. */
enum { SLEEP_RESUMED = SLEEP_KINDS };

/* Each object has one, as its ".rodata.settings". */
struct trace_settings {
	__u32 namespace; /* of the PIDs */
	__u32 flights;   /* how many trace_flights there are: a power of two */
	__u32 enter_call;
	__u8 runq, sleep, cgroup_v1, cgroup_v2;
	__u8 sleep_kinds[TRACE_SYSCALLS];
	__u8 i386_sleep_kinds[TRACE_SYSCALLS], arm_sleep_kinds[TRACE_SYSCALLS];
};

/* And one of these, as its ".bss". */
struct trace_shared {
	__u64 lost;
	__u64 full;               /* a map has had no room for an entry */
	__u64 armed;              /* set by the reader once every program is attached */
	__u64 sampled_at;         /* written by the reader */
	__u64 slept[SLEEP_KINDS]; /* by the threads that came and went between two samples */
};

struct trace_histogram {
	__u64 sum;
	__u64 counts[TRACE_BUCKETS];
};

/* No two share a cache line. */
struct trace_cpu {
	struct trace_histogram runq;
	__u64 switches;
	__u64 task, started; /* what runs there, and its start time when it began to */
	__u64 padding[5];
};

struct trace_thread {
	/*
	 * Twice the time slept. During a sleep it is odd, and has had twice the sleep's start taken
	 * off. So one word, which cannot be read half changed, gives the total at any moment.
	 */
	__s64 slept[SLEEP_KINDS];
	__u64 met_at, queued_at;
	__u64 process; /* its key; 0 if it is outside our PID namespace */
	__u32 tid;
	__u8 asleep, kind, ended;
};

struct trace_process {
	struct trace_histogram runq;
	__u64 slept[SLEEP_KINDS]; /* as in trace_shared */
	__u64 met_at;
	__u32 pid;
	__u8 partial; /* there was no room for one of its threads */
};

/* Each hierarchy numbers its own cgroups. The number is the inode of the directory. */
#define TRACE_CGROUP_KEY(id, v1) ((__u64)(id) << 1 | (v1))

struct trace_cgroup {
	struct trace_histogram runq;    /* without those below it */
	__u64 line[TRACE_CGROUP_DEPTH]; /* the keys of itself and of those above it */
	__u64 depth;                    /* how many those are; 0 until all are filled in */
};

/* By the address of the kernel's context. */
struct trace_ring {
	__u64 inode, met_at, enters;
	__u64 enobufs; /* of completions that overflowed, whose opcode is not known */
};

/* By that address plus the opcode; a context is larger than TRACE_OPCODES. */
struct trace_opcode {
	struct trace_histogram latency;
	__u64 inode, opcode, punts, enobufs;
};

#endif
