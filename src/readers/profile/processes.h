/*
 * What is known of each process that is sampled: its name, and where its code is. That is read from
 * /proc when it is first met, and then follows the kernel's records.
 */
#ifndef DRILLTOP_READERS_PROFILE_PROCESSES_H
#define DRILLTOP_READERS_PROFILE_PROCESSES_H

#include "readers/profile/jit_file.h"
#include "readers/profile/unwind.h"

struct process {
	pid_t pid;
	char comm[64]; /* empty if it is not known */
	struct mappings mappings;
	struct jit_file jit;
	struct unwinder unwinder;
	struct slow_read *read; /* of its mappings, while one is out */
	bool known;             /* they have been read, or followed from their start */
	int64_t kept_until;
};

/* Zero it, and set the pool. */
struct processes {
	struct slow_pool *pool;
	ARRAY(struct process *) all;
	struct map position_of;
};

/* The one that a sample is of. While the read of it hangs, it has no mappings. */
struct process *processes_sampled(struct processes *processes, const struct record *sample);
/* Takes in any other record. Without `wanted`, it adds no process. */
void processes_follow(struct processes *processes, const struct record *record, bool wanted);
/* For when records have been lost: each is read again. */
void processes_doubt(struct processes *processes);
/* Forgets those that have not been sampled for a while. */
void processes_sweep(struct processes *processes);
void processes_free(struct processes *processes);

#endif
