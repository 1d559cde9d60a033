/*
 * Which processes began, ran and ended. The `task` table's journal tells that for nothing; where
 * that table is not being read, /proc is listed and every process may have run.
 */
#ifndef DRILLTOP_READERS_FDS_CENSUS_H
#define DRILLTOP_READERS_FDS_CENSUS_H

#include <sys/types.h>

#include "model/reader.h"

enum census_news {
	CENSUS_GONE = 1 << 0, /* comes first, if its slot is taken over */
	CENSUS_NEW = 1 << 1,
	CENSUS_RAN = 1 << 2,
	CENSUS_RESIZED = 1 << 3, /* its address space */
	CENSUS_FAULTED = 1 << 4,
	CENSUS_ZOMBIE = 1 << 5, /* its main thread is one */
};

/* A zeroed census is ready; its owner frees it. */
struct census {
	uint32_t frame; /* of the last one */
	bool listing;
	uint32_t slot_count;
	struct map slot_of;         /* by PID, when listing */
	ARRAY(uint32_t) free_slots; /* the same */
};

/* A slot is a small number that a process keeps. One that is gone may never have been told of. */
typedef void census_listener(void *context, uint32_t slot, pid_t pid, unsigned news);

/* Tells what is new since the last call. Kernel threads are left out. */
void census_take(struct census *census, const struct sample *sample, census_listener *tell,
		 void *context);
void census_free(struct census *census);

#endif
