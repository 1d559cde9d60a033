/*
 * Which processes are glanced at, in case they wait for another. A thread cannot begin a wait
 * without running, so a process gets one glance after it has come to rest, and then costs nothing.
 * One with several threads also gets a glance when it slows down, or has more of them than ever.
 */
#ifndef DRILLTOP_READERS_WAITS_SUSPICION_H
#define DRILLTOP_READERS_WAITS_SUSPICION_H

#include "readers/waits/processes.h"

/* New threads get two glances: when they have settled, and a turn later. */
enum growth { GROWTH_NONE, GROWTH_UNSEEN, GROWTH_SEEN_ONCE };

/* Every process has one. */
struct watch {
	int64_t ran_at, glanced_at, grew_at;
	int64_t kept_pace_at; /* when it last used half of its pace */
	uint64_t cpu_time;    /* at `ran_at` */
	float pace;           /* its usual share of a CPU, or 0 */
	uint32_t most_threads;
	enum growth growth;
	bool has_slowed; /* since its last glance */
	bool has_run;    /* since the first sample */
	bool has_glance; /* so that `glanced_at` is true */
	bool is_pending; /* it has run since its last glance */
	bool is_denied;
	bool may_be_in_cycle; /* when it was last read, it waited for one other process */
};

/* A zeroed one is ready; its owner frees it. */
struct suspicion {
	ARRAY(struct watch) watches; /* by slot of `task` */
	ARRAY(uint32_t) pending;     /* slots */
	/* The first sweep has two passes: over processes with one thread, and with several. */
	uint32_t first_slots, singles_swept, others_swept;
	/* What the screen may spend on the latter, in threads: in that sweep, and later. */
	double for_sweep, for_threads;
	uint32_t samples;
	int64_t began_at;
	/* The last sample whose result nobody looked at. Its owner sets this. */
	int64_t hidden_at;
	pid_t own_pid;   /* or 0 */
	uint32_t denied; /* how many processes' waits may not be read */
};

/* Once in each sample: notes who has run. */
void suspicion_update(struct suspicion *suspicion, const struct processes *processes);
/* After that: visits each process that is due for a glance. */
void suspicion_each_due(struct suspicion *suspicion, const struct processes *processes,
			void (*visit)(void *context, uint32_t task), void *context);
void suspicion_note_denied(struct suspicion *suspicion, uint32_t task, bool is_denied);
bool suspicion_is_denied(const struct suspicion *suspicion, uint32_t task);

/* Since when none of its threads has run, on the boot clock. */
int64_t suspicion_rests_since(const struct suspicion *suspicion, uint32_t task);
/* Whether that has been so since the first sample. */
bool suspicion_never_ran(const struct suspicion *suspicion, uint32_t task);
void suspicion_free(struct suspicion *suspicion);

#endif
