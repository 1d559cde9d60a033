/*
 * Whether the load average speaks of blocked threads that nobody knows of. It counts the threads in
 * state D, which no other figure of the machine does. Looking at every thread is costly, so this
 * must not call for it on a machine that is merely busy, or was so a while ago.
 */
#ifndef DRILLTOP_READERS_SUSPECTS_LOAD_H
#define DRILLTOP_READERS_SUSPECTS_LOAD_H

#include "readers/suspects/suspects.h"

/* A zeroed one is ready. Its loads are in threads. */
struct load_watch {
	bool begun;
	double explained; /* the threads known to count, averaged as the kernel averages the load */
	double searched;  /* the part of the rest that a search has been made for */
	int64_t search_until;
};

/* Call it in each sample, with the number of threads that are known to be in state D. */
bool load_calls_for_search(struct load_watch *watch, const struct pass *pass, size_t blocked);

#endif
