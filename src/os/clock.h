/* The clocks, in nanoseconds. */
#ifndef DRILLTOP_OS_CLOCK_H
#define DRILLTOP_OS_CLOCK_H

#include <sys/types.h>

#include "base/util.h"

/* Time since boot, suspend included. All intervals use it, so setting the date harms nothing. */
int64_t clock_boot(void);
/* Time since the epoch, only ever used as a label. */
int64_t clock_wall(void);
/* The calling thread's CPU time, which leaves out waiting for a CPU. */
int64_t clock_thread(void);
/* The CPU time of any process in our PID namespace; false if `pid` is gone or a mere thread. */
bool clock_process(pid_t pid, uint64_t *cpu_time);
/* A poll() timeout that ends at or just after `deadline` on the boot clock. */
int clock_timeout(int64_t deadline);

#endif
