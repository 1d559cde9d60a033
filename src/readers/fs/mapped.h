/*
 * Deleted files that a process has mapped, such as its libraries after an upgrade. The kernel takes
 * the process's memory lock to tell, so each process is a slow read of its own.
 */
#ifndef DRILLTOP_READERS_FS_MAPPED_H
#define DRILLTOP_READERS_FS_MAPPED_H

#include "readers/fds/census.h"
#include "readers/fs/sums.h"

struct facts_list {
	ARRAY(struct file_facts) all;
};

struct mapper {
	pid_t pid; /* 0 in a free slot */
	bool is_zombie, is_due, has_run;
	int64_t read_at; /* 0 if it is yet to be */
	struct slow_read *read;
	struct facts_list deleted;
};

/* A zeroed one is ready; its owner frees it. */
struct mappers {
	struct census census;
	ARRAY(struct mapper) all; /* by slot */
};

/* Call it in each sample. Returns how many processes have yet to be searched. */
uint32_t mapped_update(struct mappers *mappers, const struct sample *sample, bool watched);
void mapped_list(const struct mappers *mappers, struct held_list *list);
void mapped_free(struct mappers *mappers);
void mapped_capture(struct capture *capture, pid_t pid);

#endif
