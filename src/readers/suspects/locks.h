/* Who waits for whose file locks. Reading that holds up all locking, so a helper does, seldom. */
#ifndef DRILLTOP_READERS_SUSPECTS_LOCKS_H
#define DRILLTOP_READERS_SUSPECTS_LOCKS_H

#include "base/map.h"
#include "os/root.h"
#include "os/slow.h"

struct locks_job {
	struct root root;     /* a copy, of which only the descriptors are used */
	struct map waiter_of; /* the PID of the first that waits, by that of the holder */
};

extern const struct slow_kind locks_kind;

#endif
