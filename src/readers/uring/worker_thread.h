/*
 * A worker's thread. It is read here, not taken from the `thread` table: that has rows only for
 * busy processes, and may not be built at all.
 */
#ifndef DRILLTOP_READERS_URING_WORKER_THREAD_H
#define DRILLTOP_READERS_URING_WORKER_THREAD_H

#include <sys/types.h>

#include "os/slow_pass.h"

/* The thread of `pid` whose ID in its own PID namespace is `inner`, or 0. */
pid_t worker_thread_find(const struct root *root, pid_t pid, pid_t inner);
/* Its CPU time in nanoseconds, or MISSING. `text` is scratch. */
uint64_t worker_thread_time(const struct root *root, struct slow_pool *pool, pid_t pid, pid_t tid,
			    struct buf *text);

#endif
