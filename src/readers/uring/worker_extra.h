/* The fields of `worker` that only its sources know of, added to the table as they are met. */
#ifndef DRILLTOP_READERS_URING_WORKER_EXTRA_H
#define DRILLTOP_READERS_URING_WORKER_EXTRA_H

#include "readers/uring/worker.h"

/* Stores a reading's extras in the open group. False, with the reason, if any was left out. */
bool worker_extra_put(struct group_ref *group, uint32_t slot, const struct worker_reading *reading,
		      struct error *error);

#endif
