/* Who holds the file locks that threads wait for. */
#ifndef DRILLTOP_READERS_WAITS_HOLDERS_H
#define DRILLTOP_READERS_WAITS_HOLDERS_H

#include "os/slow.h"
#include "readers/waits/wait.h"

/* Fills in each wait's `far.pids[0]`, which may hold an earlier answer, and its `file`. */
struct holders_job {
	struct root root; /* a copy, of which only the descriptors are used */
	struct wait_list waits;
};

extern const struct slow_kind holders_kind;
/* The same job, which begins empty: lists each process that /proc/locks names as a waiter. */
extern const struct slow_kind lock_waiters_kind;

#endif
