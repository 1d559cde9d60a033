/*
 * Without BPF: whether the machine's figures speak of blocked threads that nobody knows of. The
 * load average counts the threads in state D, and `threads.blocked` those that wait for a disk.
 * Looking at every thread is costly, so this must not call for it on a machine that is merely busy,
 * or was so a while ago.
 */
#ifndef DRILLTOP_READERS_SUSPECTS_LOAD_H
#define DRILLTOP_READERS_SUSPECTS_LOAD_H

#include "readers/suspects/suspects.h"

/* Some seconds of samples. Its figures are in threads. */
struct load_window {
	int64_t length;
	double first_load;
	double known_time; /* the threads that are known to count, times nanoseconds */
	double for_disks;  /* the fewest that waited for a disk, beyond the known ones */
};

/* A zeroed one is ready. */
struct load_watch {
	bool begun;
	struct load_window window;
	double unexplained; /* the load of the window before, less the known threads */
	double searched;    /* for how many unknown threads a search has been called for */
};

/* Call it in each sample, with the number of threads that are known to be in state D. */
bool load_calls_for_search(struct load_watch *watch, const struct pass *pass, size_t blocked);

#endif
