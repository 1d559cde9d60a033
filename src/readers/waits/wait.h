/* What one thread waits on. */
#ifndef DRILLTOP_READERS_WAITS_WAIT_H
#define DRILLTOP_READERS_WAITS_WAIT_H

#include "readers/files/peers.h"
#include "readers/suspects/calls.h"
#include "readers/suspects/progress.h"

/* Of a process's threads, the one with the earliest of these says most about it. */
enum wait_kind {
	WAIT_STOPPED,
	WAIT_LOCK, /* on a file */
	WAIT_IO,   /* in state D */
	WAIT_MUTEX,
	WAIT_PIPE_FULL,
	WAIT_SOCKET_FULL,
	WAIT_CONNECT,
	WAIT_CPU,
	WAIT_RUNNING,
	WAIT_SOCKET_EMPTY,
	WAIT_PIPE_EMPTY,
	WAIT_CHILD,
	WAIT_FILE,
	WAIT_TERMINAL,
	WAIT_ACCEPT,
	WAIT_POLL,
	WAIT_TIMER,
	WAIT_OTHER,
	WAIT_SIGNAL,
	WAIT_JOIN,
	WAIT_FUTEX, /* of which no more is known: an idle pool looks like a contended lock */
	WAIT_IDLE,  /* a kernel thread */
	WAIT_ZOMBIE,
	WAIT_UNKNOWN,
};

/* The processes that could end a wait. */
struct far_end {
	pid_t pids[PEER_LIMIT]; /* the likeliest first, and 0 after the last */
	bool is_sought;         /* a search has yet to tell */
	int64_t read_at;        /* when a lock's holder, or the channel, was last read; or 0 */
	bool holder_has_run;    /* since then */
	struct channel channel; /* of a pipe or socket; its PID is 0 if there is none */
	char *address;          /* of a socket's peer, or NULL */
};

struct wait {
	pid_t pid, tid;
	struct standing standing; /* from before the rest was read */
	enum wait_kind kind;
	int problem, call_problem; /* errno values: why the kind is unknown, and the call */
	char wchan[48];
	const char *call;
	char *file; /* a path, or as in "pipe:[123]"; NULL if it is not known */
	int fd;     /* or -1 */
	uint64_t inode;
	uint64_t mutex;       /* its address */
	pid_t thread;         /* that holds the mutex, or is to end */
	bool timed;           /* it will give up on that */
	bool foreground;      /* its process has the keyboard of a terminal */
	uint64_t ran, queued; /* in state R: its time on a CPU, and waiting for one */
	char *stack;          /* or NULL, for the reason in `stack_problem` */
	int stack_problem;
	struct far_end far;
};

/* A process's threads, by rising TID. A zeroed one is empty. */
struct wait_list {
	struct wait *at;
	size_t count, cap;
};

/* wait.c */
void wait_free(struct wait *wait);
/* Whether it is on a pipe or a socket. */
bool wait_has_channel(const struct wait *wait);
/* Whether it is for data from a FIFO, which any process may yet open and write. */
bool wait_is_open_to_all(const struct wait *wait);
/* The process at its far end, which is its own if it waits for a thread; 0 if none is known. */
pid_t wait_awaited_pid(const struct wait *wait);
/* Leaves `from` owning nothing. */
struct wait wait_take(struct wait *from);
/* Whether both are of one thread, which has not run between them. */
bool wait_is_same(const struct wait *one, const struct wait *other);
/* Takes over what was known of the thread before, as far as that still holds. */
void wait_continue(struct wait *wait, struct wait *before);
void wait_list_free(struct wait_list *list);
/* NULL if it has no such thread, or none at all. */
struct wait *wait_list_find(const struct wait_list *list, pid_t tid);
struct wait *wait_list_most_telling(const struct wait_list *list);

/* words.c. Both are the same in any locale, and NULL for WAIT_UNKNOWN. */
const char *wait_kind_name(enum wait_kind kind);
const char *wait_words(const struct wait *wait, struct buf *out);

/* classify.c. `file` may be NULL, and `wchan` empty. */
enum wait_kind wait_kind_by_wchan(const char *wchan);
enum wait_kind wait_kind_of(const struct call *call, const char *wchan, const char *file);

/* The rest can block, and so runs on a helper. `text` is scratch. */

/* observe.c */
/* False if the thread has gone. */
bool wait_observe(const struct thread_at *thread, struct wait *wait, struct buf *text);
void wait_read_stack(const struct root *root, struct wait *wait, struct buf *text);

/* kin.c: a process knows its threads and children by their IDs in its own PID namespace. */
/* The child that a thread waits for, or 0 if any of several will do. */
pid_t kin_awaited_child(const struct thread_at *thread, const struct call *call, struct buf *text);
/* Our ID for the thread that its process calls `own_id`, or 0 if it has no such thread. */
pid_t kin_thread(const struct thread_at *thread, uint64_t own_id, struct buf *text);

/* futex.c */
/* Whether the call's arguments are those of a wait for a mutex. */
bool futex_may_be_mutex(const struct call *call);
/* Makes it a WAIT_MUTEX or a WAIT_JOIN, where there is evidence for that. */
void futex_explain(const struct thread_at *thread, const struct call *call, struct wait *wait,
		   struct buf *text);

/* descriptor.c */
/* Fills in `inode` for a wait that has its descriptor. */
void descriptor_describe(const struct thread_at *thread, struct wait *wait, struct buf *text);
/* For a wait whose call may not be read: fills in the file, if it has only one that fits. */
void descriptor_infer(const struct thread_at *thread, struct wait *wait, struct buf *text);

#endif
