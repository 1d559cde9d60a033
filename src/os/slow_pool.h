/* The insides of os/slow.h, for slow.c, slow_file.c and slow_pass.c. */
#ifndef DRILLTOP_OS_SLOW_POOL_H
#define DRILLTOP_OS_SLOW_POOL_H

#include <pthread.h>
#include <stdatomic.h>

#include "os/slow.h"

/* How often a wait looks whether the helpers are blocked, and others must take over the queue. */
#define HANDOVER (10 * NS_PER_MS)
/* How long past its deadline a read is waited for while it runs, or waits only for a CPU. */
#define WORKING_GRACE NS_PER_SEC

enum phase { IDLE, QUEUED, RUNNING, ENDED };

/* The pool's lock guards all of it but `data`, which is the helper's while it is RUNNING. */
struct slow_read {
	struct slow_pool *pool;
	const struct slow_kind *kind;
	struct slow_read *next; /* in the queue, or among the running */
	struct slow_stall about;
	pthread_cond_t *changed; /* between its owner and its dedicated helper; NULL without one */
	int64_t ended_at, rest_until;
	pid_t helper;
	enum phase phase;
	int lates;            /* in a row */
	bool stalled;         /* past its deadline, or refused for want of a thread */
	bool abandoned;       /* by slow_free() */
	atomic_bool returned; /* its helper is done, and waits only for the lock */
	max_align_t data[];
};

struct slow_pool {
	pthread_mutex_t lock;
	pthread_cond_t work_waits, progress;
	struct slow_read *queue, **queue_end, *running;
	int helpers, busy_helpers; /* of the queue */
	int dedicated_helpers;
	int64_t deadline, max_age;
	uint64_t last_serial;
	bool closed;
	struct slow_read *runner; /* the helper that passes run on; NULL until one needs it */
	struct slow_pass *pass;   /* the one under way, or NULL */
};

/* Whether the helper of a running read sleeps in it. Call it with the lock. */
bool slow_is_blocked(const struct slow_read *read);

#endif
