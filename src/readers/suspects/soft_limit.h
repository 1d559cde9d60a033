/* One of a process's limits, at a fraction of the cost of reading them all. */
#ifndef DRILLTOP_READERS_SUSPECTS_SOFT_LIMIT_H
#define DRILLTOP_READERS_SUSPECTS_SOFT_LIMIT_H

#include <sys/types.h>

#include "os/root.h"

enum soft_limit { LIMIT_OF_DESCRIPTORS, LIMIT_OF_TASKS };

/*
 * MISSING if there is none, or it cannot be read. So is one of 4 or less: with those, programs
 * such as sshd and rtkit shut themselves in on purpose. `text` is scratch.
 */
uint64_t soft_limit_read(const struct root *root, pid_t pid, enum soft_limit which,
			 struct buf *text);

#endif
