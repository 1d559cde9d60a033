#include "os/clock.h"

#include <limits.h>
#include <time.h>

static int64_t read_clock(clockid_t id)
{
	struct timespec now;

	return clock_gettime(id, &now) ? -1 : now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

int64_t clock_boot(void)
{
	return read_clock(CLOCK_BOOTTIME);
}

int64_t clock_wall(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t clock_thread(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int clock_timeout(int64_t deadline)
{
	int64_t left = (deadline - clock_boot() + NS_PER_MS - 1) / NS_PER_MS;

	return (int)CLAMP(left, 0, INT_MAX);
}
