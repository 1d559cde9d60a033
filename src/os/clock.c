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

bool clock_process(pid_t pid, uint64_t *cpu_time)
{
	/*
	 * The kernel's ID for a process's scheduler clock. clock_getcpuclockid() builds the same
	 * one, but spends a second system call on checking it.
	 */
	int64_t time = read_clock((clockid_t)(~(unsigned)pid << 3 | 2));

	if (time < 0)
		return false;
	*cpu_time = (uint64_t)time;
	return true;
}

int clock_timeout(int64_t deadline)
{
	int64_t left = (deadline - clock_boot() + NS_PER_MS - 1) / NS_PER_MS;

	return (int)CLAMP(left, 0, INT_MAX);
}
