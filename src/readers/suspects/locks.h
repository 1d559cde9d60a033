/* Who waits for whose file locks. Reading that holds up all locking, so a helper does, seldom. */
#ifndef DRILLTOP_READERS_SUSPECTS_LOCKS_H
#define DRILLTOP_READERS_SUSPECTS_LOCKS_H

#include <sys/types.h>

#include "base/map.h"
#include "os/root.h"
#include "os/slow.h"

enum lock_type { LOCK_OTHER, LOCK_POSIX, LOCK_FLOCK, LOCK_OFD };

/* A line of /proc/locks, or what follows "lock:" in a descriptor's fdinfo. */
struct file_lock {
	uint64_t id; /* a waiter has that of the lock that it waits for */
	bool waits;
	enum lock_type type;
	pid_t pid; /* 0 where no process is named. That of an flock made it, and may have gone */
	uint64_t device, inode;
	uint64_t start, end; /* its first byte and its last */
};

/* Parses in place, and fails unless the line is whole. */
bool lock_parse(char *line, struct file_lock *lock);
/* Reads /proc/locks, and visits each waiter with the lock that it waits for. It can block. */
void locks_each_waiter(const struct root *root,
		       void (*visit)(void *context, const struct file_lock *waiter,
				     const struct file_lock *held),
		       void *context);

struct locks_job {
	struct root root;     /* a copy, of which only the descriptors are used */
	struct map waiter_of; /* the PID of the first that waits, by that of the holder */
};

extern const struct slow_kind locks_kind;

#endif
