/* The clocks, in nanoseconds. */
#ifndef DRILLTOP_OS_CLOCK_H
#define DRILLTOP_OS_CLOCK_H

#include <sys/syscall.h>
#include <sys/types.h>
#include <time.h>

#include "base/util.h"

/* Time since boot, suspend included. All intervals use it, so setting the date harms nothing. */
int64_t clock_boot(void);
/* Time since the epoch, only ever used as a label. */
int64_t clock_wall(void);
/* The calling thread's CPU time, which leaves out waiting for a CPU. */
int64_t clock_thread(void);
/* A poll() timeout that ends at or just after `deadline` on the boot clock. */
int clock_timeout(int64_t deadline);

/* The CPU time of any process in our PID namespace; false if `pid` is gone or a mere thread. */
static inline bool clock_process(pid_t pid, uint64_t *cpu_time)
{
	/*
	 * The kernel's ID for a process's scheduler clock. clock_getcpuclockid() builds the same
	 * one, but spends a second system call on checking it.
	 */
	clockid_t id = (clockid_t)(~(unsigned)pid << 3 | 2);
	struct timespec used = { 0 };
	long failed;

#if defined(__x86_64__) && defined(__LP64__)
	/*
	 * The kernel's guards against speculation empty the CPU's stack of return addresses, so the
	 * way back through the vDSO and the C library would add a tenth to each probe.
	 */
	__asm__ volatile("syscall"
			 : "=a"(failed), "+m"(used)
			 : "a"((long)SYS_clock_gettime), "D"((long)id), "S"(&used)
			 : "rcx", "r11");
#else
	failed = clock_gettime(id, &used);
#endif
	if (failed)
		return false;
	*cpu_time = (uint64_t)(used.tv_sec * NS_PER_SEC + used.tv_nsec);
	return true;
}

#endif
