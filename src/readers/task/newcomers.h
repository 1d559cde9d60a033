/*
 * Where new processes are, without listing /proc, which costs more than probing all the old ones.
 * While there are as many forks as PIDs handed out, they lie between the last PID and the one of
 * before. A zeroed struct is ready.
 */
#ifndef DRILLTOP_READERS_TASK_NEWCOMERS_H
#define DRILLTOP_READERS_TASK_NEWCOMERS_H

#include <sys/types.h>

#include "model/reader.h"

struct newcomers {
	uint64_t last_pid, last_pid_before, forks;
	bool trusted; /* loadavg is the kernel's own */
};

/* Both are 0 where they are not known. */
struct pid_counts {
	uint64_t threads; /* of the whole host */
	uint64_t last_pid;
};

struct pid_range {
	pid_t first, last;
};

struct pid_counts newcomers_count(struct newcomers *newcomers, const struct root *root,
				  struct buf *text);
/* Call at every sample. False if the PIDs may be elsewhere, or are more than `limit`. */
bool newcomers_range(struct newcomers *newcomers, const struct sample *sample, uint64_t limit,
		     struct buf *text, struct pid_range *range);

#endif
