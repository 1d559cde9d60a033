/*
 * Where new processes are, without listing /proc, which costs more than probing all the old
 * ones: their PIDs follow the last one handed out. A zeroed struct is ready.
 */
#ifndef DRILLTOP_READERS_PROCFS_TASK_NEWCOMERS_H
#define DRILLTOP_READERS_PROCFS_TASK_NEWCOMERS_H

#include <sys/types.h>

#include "model/reader.h"

struct newcomers {
	uint64_t last_pid, last_pid_before, forks;
	uint64_t runnable, threads; /* of the whole host, from the same line of loadavg */
	bool unaccounted; /* forks and PIDs have differed in number; for its owner to clear */
};

struct pid_range {
	pid_t first, last;
	/* Tasks were made that it does not account for: in another namespace, or with chosen PIDs.
	 */
	bool doubtful;
};

/* Sets `runnable` and `threads`. Returns the last PID that was handed out, or 0. */
uint64_t newcomers_count(struct newcomers *newcomers, const struct root *root, struct buf *text);
/* Call at every sample. False if the PIDs may be elsewhere, or are more than `limit`. */
bool newcomers_range(struct newcomers *newcomers, const struct sample *sample, uint64_t limit,
		     struct buf *text, struct pid_range *range);

#endif
