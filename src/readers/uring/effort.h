/* The sampling thread's CPU clock. Unlike the time of day, it does not count waiting for a CPU. */
#ifndef DRILLTOP_READERS_URING_EFFORT_H
#define DRILLTOP_READERS_URING_EFFORT_H

#include <time.h>

#include "base/util.h"

static inline int64_t effort_so_far(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

#endif
