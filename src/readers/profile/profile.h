/*
 * Where CPU time goes, sampled with perf_event_open(2). Nothing runs until it is asked for.
 *
 *	calls.c			the table `call`: one target's stacks, as a tree
 *	hottest.c		each process's hottest function, without stacks
 *	profiler.c		the thread behind either, which counts in call_tree.c
 *	events.c, buffers.c	the kernel's side; record.c reads what it writes
 *	stacks.c		from a record to named functions, by way of the rest:
 *	processes.c		follows each one's mappings.c, and its JIT's map (jit_file.c)
 *	binaries.c		finds their files (foreign.c), which binary.c reads
 *	unwind.c		finds the callers
 *	symbols.c, functions.c	names by address, and each function once
 */
#ifndef DRILLTOP_READERS_PROFILE_PROFILE_H
#define DRILLTOP_READERS_PROFILE_PROFILE_H

#include "readers/profile/profiler.h"

/* Every field here starts a profile, so it has to be asked for by name. */
#define STARTS_PROFILE (FIELD_COSTLY | FIELD_NOT_EXPORTED | FIELD_NAMED_ONLY)

extern const struct reader profile_reader;

struct calls {
	struct group_ref rows, summary;
	bool wanted;
	uint32_t serial;           /* of the request that it answers */
	struct profiler *profiler; /* NULL if it could not be started */
	struct error failure;
	int64_t started_at;
	bool tried_by_cpu;
	ARRAY(uint32_t) slots; /* by node */
};

void calls_declare(struct schema *schema);
void calls_open(struct calls *calls, struct store *store);
/* Returns why there is no profile though one is wanted, or NULL. */
const struct error *calls_sample(struct calls *calls, const struct sample *sample);
void calls_close(struct calls *calls);

struct hottest {
	struct group_ref group;
	struct profiler *profiler;
	int problem; /* why it could not be started, which is then not tried again */
};

void hottest_declare(struct schema *schema);
void hottest_open(struct hottest *hottest, struct store *store);
void hottest_sample(struct hottest *hottest, const struct sample *sample);
void hottest_close(struct hottest *hottest);

#endif
