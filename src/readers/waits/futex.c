/*
 * An idle pool and a contended lock both wait on a futex. So a wait is called one for a mutex only
 * if the memory there is laid out as a locked one, and names a thread of the process as its owner.
 */
#include <linux/futex.h>

#include "readers/waits/wait.h"

enum { ADDRESS, OPERATION, EXPECTED, TIMEOUT };

/* glibc's mutex is in this state while it is locked and has waiters. */
enum { CONTENDED = 2 };
/* Its type and its flags are in the low bits. */
enum { TYPES = 1 << 10 };
/* FUTEX_LOCK_PI2, which older headers lack. */
enum { LOCK_PI_ANY_CLOCK = 13 };

/* The start of glibc's pthread_mutex_t, which is a part of its ABI. */
struct mutex {
	uint32_t state, depth, owner;
#if UINTPTR_MAX > UINT32_MAX
	uint32_t users, type;
#else
	uint32_t type, users;
#endif
};

static int operation_of(const struct call *call)
{
	return call_is(call, "futex futex_time64")
		       ? (int)call->arguments[OPERATION] & FUTEX_CMD_MASK
		       : -1;
}

static bool is_plain_wait(const struct call *call)
{
	return operation_of(call) == FUTEX_WAIT || operation_of(call) == FUTEX_WAIT_BITSET;
}

/* For priority inheritance, the kernel itself requires that the word hold the owner's ID. */
static bool inherits_priority(const struct call *call)
{
	return operation_of(call) == FUTEX_LOCK_PI || operation_of(call) == LOCK_PI_ANY_CLOCK;
}

bool futex_may_be_mutex(const struct call *call)
{
	return inherits_priority(call) ||
	       (is_plain_wait(call) && (uint32_t)call->arguments[EXPECTED] == CONTENDED);
}

/* Its ID within the process, or 0. */
static uint32_t read_owner(const struct thread_at *thread, const struct call *call)
{
	struct mutex mutex;

	if (call_read_memory(thread, call->arguments[ADDRESS], &mutex, sizeof(mutex)) !=
	    sizeof(mutex))
		return 0;
	if (inherits_priority(call))
		return mutex.state & FUTEX_TID_MASK;
	/* Without a timeout, glibc uses the other operation only for condition variables. */
	bool is_locking = operation_of(call) == FUTEX_WAIT || call->arguments[TIMEOUT];

	return is_locking && mutex.state == CONTENDED && mutex.users && mutex.type < TYPES
		       ? mutex.owner
		       : 0;
}

/* pthread_join() waits on a word that holds the thread's ID, as on a shared futex. */
static bool may_be_join(const struct call *call)
{
	return is_plain_wait(call) && !(call->arguments[OPERATION] & FUTEX_PRIVATE_FLAG);
}

void futex_explain(const struct thread_at *thread, const struct call *call, struct wait *wait,
		   struct buf *text)
{
	wait->timed = call->arguments[TIMEOUT];
	if (futex_may_be_mutex(call))
		wait->thread = kin_thread(thread, read_owner(thread, call), text);
	if (wait->thread) {
		wait->kind = WAIT_MUTEX;
		wait->mutex = call->arguments[ADDRESS];
		return;
	}
	pid_t joined = may_be_join(call)
			       ? kin_thread(thread, (uint32_t)call->arguments[EXPECTED], text)
			       : 0;

	if (joined && joined != thread->tid) {
		wait->kind = WAIT_JOIN;
		wait->thread = joined;
	}
}
