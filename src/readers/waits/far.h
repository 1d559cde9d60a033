/* Finds the processes at the far end of waits for locks, pipes and sockets. */
#ifndef DRILLTOP_READERS_WAITS_FAR_H
#define DRILLTOP_READERS_WAITS_FAR_H

#include "readers/waits/processes.h"
#include "readers/waits/wait.h"

/* A zeroed one is ready; its owner frees it. */
struct far_finder {
	ARRAY(struct wait *) asked;
	struct peers *peers;
	struct slow_read *holders;
};

/* The wait must stay where it is until far_find(). Ask again in each sample while it matters. */
void far_ask(struct far_finder *finder, struct wait *wait);
/* Before far_find(): see peers_narrow(). */
void far_narrow(struct far_finder *finder, const pid_t *pids, size_t count);
/* Brings their `far` up to date. Call it in each sample, even if nothing was asked. */
void far_find(struct far_finder *finder, struct processes *processes);
void far_finder_free(struct far_finder *finder);

#endif
