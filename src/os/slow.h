/*
 * Reads that can block: a command line, a user's name, a driver's firmware. Helper threads make
 * them, so that one which hangs holds up a sample once, for a deadline, and never again.
 *
 * A `struct slow_read` stands for one source, and has at most one read of it out. In a sample:
 *
 *	if ((job = slow_prepare(read))) {	for each source
 *		job->pid = pid;
 *		slow_start(read);
 *	}
 *	slow_wait(pool);			once for all of them
 *	if (slow_take(read) == SLOW_DONE)	for each source
 *		use(slow_data(read));
 *
 * A source that misses its deadline twice in a row is backed off from: nothing waits for it, it
 * rests between reads, and a later sample takes each answer. One answer in time ends that.
 *
 * One thread at a time uses a pool and its reads.
 */
#ifndef DRILLTOP_OS_SLOW_H
#define DRILLTOP_OS_SLOW_H

#include <sys/types.h>

#include "base/util.h"

struct slow_pool;
struct slow_read;

struct slow_kind {
	const char *what; /* for people, as in "command line" */
	size_t size;      /* of the data, which starts zeroed */
	/* Runs on a helper, and may outlive its reader. It uses nothing but what the data owns. */
	void (*work)(void *data);
	void (*release)(void *data); /* frees what the data owns, on any thread; may be NULL */
};

enum slow_result {
	SLOW_DONE,    /* the data has a new answer */
	SLOW_RESTING, /* backed off, or not started: there is no new answer, and nothing hangs */
	SLOW_STALLED, /* late, too old, or no thread could be had: the value is missing */
};

/* It starts no thread until a read needs one. */
struct slow_pool *slow_pool_new(void);
/* Free the reads first. It does not wait for helpers that are stuck. */
void slow_pool_free(struct slow_pool *pool);
/* How long a read may be blocked; and how old an answer may be when it is taken. */
void slow_pool_set_limits(struct slow_pool *pool, int64_t deadline, int64_t max_age);

/*
 * `pid`, or 0, and `name`, or NULL, say whose it is when it hangs. With no pool, slow_start() does
 * the work itself: that is for trees, and for libdrilltop, which starts no thread.
 */
struct slow_read *slow_new(struct slow_pool *pool, const struct slow_kind *kind, pid_t pid,
			   const char *name);
/* If a read is out, its helper frees it on return. */
void slow_free(struct slow_read *read);

/* The data to fill in for slow_start(); NULL while a read is out, or the source is backed off. */
void *slow_prepare(struct slow_read *read);
/* Only after slow_prepare() has given the data. The read begins by slow_wait() at the latest. */
void slow_start(struct slow_read *read);
/* Returns when each read that was started has ended or is past its deadline. */
void slow_wait(struct slow_pool *pool);
enum slow_result slow_take(struct slow_read *read);
/* Only after SLOW_DONE, and until the next slow_start(). */
void *slow_data(struct slow_read *read);
/* Whether it has nothing out and no lateness to remember, so that a new one would do as well. */
bool slow_is_settled(struct slow_read *read);

/*
 * A source with a helper to itself, on which all of its work runs, and `release` too. NULL if no
 * thread can be had. slow_start() begins its read at once. It is never backed off from, and in
 * place of slow_wait() and slow_take() it has slow_await().
 */
struct slow_read *slow_new_dedicated(struct slow_pool *pool, const struct slow_kind *kind,
				     const char *name);
/*
 * As slow_prepare(), but waits up to `patience` for a read that is out. One that does not end in
 * that time is past its deadline, and is not waited for again.
 */
void *slow_await(struct slow_read *read, int64_t patience);

/* A read that is past its deadline. */
struct slow_stall {
	uint64_t serial; /* never the same for two reads of a pool */
	const char *what, *name;
	pid_t pid;
	int64_t since; /* on the boot clock */
};

/* `visit` must not call anything here. */
void slow_each_stall(struct slow_pool *pool, void (*visit)(void *, const struct slow_stall *),
		     void *context);

#endif
