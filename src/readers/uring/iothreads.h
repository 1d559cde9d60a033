/*
 * The threads that the kernel adds to a process for io_uring: iou-wrk-N, which do what would block,
 * and iou-sqp-N, which poll a ring. A zeroed set is empty; its owner frees it.
 */
#ifndef DRILLTOP_READERS_URING_IOTHREADS_H
#define DRILLTOP_READERS_URING_IOTHREADS_H

#include <sys/types.h>

#include "base/mem.h"
#include "os/slow_pass.h"

enum iothread_role {
	IOTHREAD_UNKNOWN,
	IOTHREAD_OTHER,
	IOTHREAD_UNNAMED, /* one of the two below */
	IOTHREAD_WORKER,
	IOTHREAD_POLLER,
};

struct iothread {
	pid_t tid;
	enum iothread_role role;
	uint64_t time;
};

struct iothreads {
	ARRAY(struct iothread) all; /* every thread of the process, by TID */
	bool known;                 /* the last reading worked */
	uint32_t count, pollers, unnamed;
	uint64_t time;    /* nanoseconds of CPU, which do not fall when a thread ends */
	uint64_t polling; /* the pollers' part of that */
	/* For the owner: the last frame in which these held, and when. */
	uint32_t frame;
	int64_t read_at;
};

/* `thread_count` is from the process's stat file, or 0. `text` is scratch. */
void iothreads_read(struct iothreads *threads, const struct root *root, struct slow_pool *pool,
		    pid_t pid, int64_t thread_count, struct buf *text);
void iothreads_free(struct iothreads *threads);

/* Whether the process has a poller, or that cannot be ruled out. */
bool iothreads_may_poll(const struct iothreads *threads);
/* The CPU time of the poller that a ring's fdinfo names; MISSING if it cannot be told which. */
uint64_t iothreads_poller_time(const struct iothreads *threads, uint64_t tid);

#endif
