/*
 * Reads that are many and seldom block, such as each process's stat, which waits only while that
 * process is in exec. To hand each to a helper would cost more than to make it. So the whole loop
 * around them, the pass, runs on a helper, while the thread that began it keeps watch:
 *
 *	static void read_all(void *context)
 *	{
 *		for (struct all *all = context; all->next < all->count; all->next++)
 *			if (slow_call(pool, &kind, all->pids[all->next], &job))
 *				use(&job);
 *	}
 *
 * If a call hangs, its helper is left behind, and the pass begins again on another. So a pass keeps
 * its place in its context, and must be able to begin again from any slow_call().
 */
#ifndef DRILLTOP_OS_SLOW_PASS_H
#define DRILLTOP_OS_SLOW_PASS_H

#include "base/buf.h"
#include "os/slow_file.h"

/*
 * Returns when `run` has. It may use all that the caller may, the pool too. It moves to a helper at
 * its first slow_call(), by beginning again, unless there is no pool or no thread can be had.
 * Within another pass it is only a part of that one, which is then the one to begin again.
 */
void slow_pass(struct slow_pool *pool, void (*run)(void *), void *context);

/* Makes that move now, if it is still to be made, so that a file need not be opened twice. */
void slow_pass_move(struct slow_pool *pool);
/* Names a descriptor that is to be closed if the pass begins again; -1 takes that back. */
void slow_pass_hold(struct slow_pool *pool, int fd);

/*
 * Does the work of `kind` on `data`, which is on the caller's stack. False, with nothing done,
 * while an earlier call for that process hangs. Where the pass begins again, this does not return,
 * and `data` is released. Outside a pass, nothing watches the call.
 */
bool slow_call(struct slow_pool *pool, const struct slow_kind *kind, pid_t pid, void *data);
/* In place of the PID, for a call that waits for a mount: a hang then holds up no process. */
static inline pid_t slow_mount(uint64_t mount_id)
{
	return -1 - (pid_t)(mount_id & INT32_MAX);
}

/*
 * A slow_call() that reads one of a process's files into `out`. Returns 0 or an errno value, which
 * is ETIMEDOUT while that process hangs. Where it does not return, it closes `fd` unless `is_kept`.
 */
int slow_read_fd(struct slow_pool *pool, pid_t pid, int fd, bool is_kept, struct buf *out);
/* The same by a file's or a link's path. Outside a pass it makes its own, at some cost. */
int slow_read_path(struct slow_pool *pool, pid_t pid, slow_file_reader *reader,
		   const struct root *root, const char *path, struct buf *out);

#endif
