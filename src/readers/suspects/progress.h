/*
 * The threads that are blocked or stopped, and since when each has stood still. One that has not
 * been switched to has done nothing, whereas a busy writer is seen in state D again and again.
 */
#ifndef DRILLTOP_READERS_SUSPECTS_PROGRESS_H
#define DRILLTOP_READERS_SUSPECTS_PROGRESS_H

#include "readers/suspects/load.h"

/* From a thread's status file, which never blocks. */
struct standing {
	char state;
	uint64_t switches;
	pid_t tracer;
};

struct still_thread {
	uint64_t task;   /* the ID of its process's row */
	uint64_t serial; /* new each time that it comes to a stand */
	pid_t pid, tid;
	struct standing standing;
	int64_t since;
	bool earlier; /* it stood so when it was first looked at */
};

/* A search of all processes' threads, over several samples. */
struct sweep {
	bool called_for, under_way;
	uint32_t next; /* a slot of `task` */
	double spent;  /* threads that were read, less what time has made up for */
};

/* A zeroed one is ready; its owner frees it. */
struct progress {
	ARRAY(struct still_thread) threads;
	struct map followed; /* their TIDs */
	uint64_t serials;
	pid_t own_pid;          /* or 0 */
	ARRAY(bool) unsearched; /* by slot of `task`: it has run since its threads were listed */
	struct load_watch load;
	struct sweep sweep;
	struct map
		listed; /* the iterator's blocked threads in the last sample, with their switches */
};

void progress_update(struct progress *progress, const struct pass *pass);
/* For a thread in any state. It leaves the file in `text`. */
bool standing_read(const struct root *root, pid_t pid, pid_t tid, struct standing *standing,
		   struct buf *text);
/* The same, but false unless the thread is blocked or stopped. */
bool progress_read(const struct root *root, pid_t pid, pid_t tid, struct standing *standing,
		   struct buf *text);
void progress_free(struct progress *progress);

#endif
