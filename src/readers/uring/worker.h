/*
 * The `worker` table: the counters that a program keeps for each of its io_uring threads. In every
 * frame a source claims each worker that it has, and stores a reading if it has a new one. A
 * worker that is claimed without one keeps its values and has no rates; its next rates then cover
 * the whole time since its last reading. A worker that is not claimed is dropped.
 */
#ifndef DRILLTOP_READERS_URING_WORKER_H
#define DRILLTOP_READERS_URING_WORKER_H

#include "readers/uring/origin.h"

enum worker_counter {
	WORKER_RX_DATAGRAMS,
	WORKER_RX_RECEIVES,
	WORKER_RX_ENOBUFS,
	WORKER_RX_EXHAUSTED,
	WORKER_TX_DATAGRAMS,
	WORKER_TX_SENDS,
	WORKER_TX_STALLS,
	WORKER_SUBMISSIONS,
	WORKER_COMPLETIONS,
	WORKER_ENTERS,
	WORKER_PARKS,
	WORKER_WAKES,
	WORKER_TIMERS_ARMED,
	WORKER_TIMERS_FIRED,
	WORKER_TIMERS_CANCELLED,
	WORKER_COUNTERS,
};

/*
 * A further figure, which becomes a field of the table. The name may be any text: it is made safe.
 * One that cannot be a field (too many, too long, or taken by another kind) is left out, and the
 * origin's `problem` says so.
 */
struct worker_extra {
	const char *name;
	enum field_kind kind; /* KIND_COUNTER, KIND_GAUGE or KIND_HISTOGRAM */
	uint64_t count;       /* of a counter */
	double level;         /* of a gauge, and of a counter that is `real` */
	bool real;            /* a counter that may have a fraction, now or later */
	const struct histogram *histogram;
};

/* All is copied. A figure that it lacks becomes missing. */
struct worker_reading {
	int64_t time;                       /* when it was taken, as sample_time() tells it */
	uint64_t counters[WORKER_COUNTERS]; /* MISSING where the program has no such counter */
	const struct worker_extra *extras;
	size_t extra_count;
	/* Its thread as the program knows it, by gettid() in its own PID namespace; 0 if unknown.
	 */
	pid_t tid;
	pid_t pid;      /* of an endpoint's worker, if known; `tid` is then as we see it */
	bool orphaned;  /* its process is gone, and its origin is another that holds its block */
	bool restarted; /* it does not continue the last one; a counter that falls says so too */
};

/* The standard counter of that name, or NONE. */
uint32_t worker_counter_named(const char *name);
/* Whether any of the standard counters is lower than it was. */
bool worker_counters_fell(const uint64_t *now, const uint64_t *before);

struct workers;

void worker_declare(struct schema *schema, const char *reader);
struct workers *worker_open(struct store *store, struct origins *origins);
void worker_close(struct workers *workers);

/*
 * Gives the slot of the worker SOURCE/NAME, of an origin that this frame has claimed. Another
 * `incarnation`, such as a block's inode, is another row. Returns NONE if this frame has claimed
 * that name already, in any incarnation: keys are unique.
 */
uint32_t worker_claim(struct workers *workers, uint32_t origin, const char *name,
		      uint64_t incarnation);
/* Once in a frame at most. */
void worker_put(struct workers *workers, uint32_t slot, const struct worker_reading *reading);
/* In place of a reading: it could not be read, so all its figures are missing. */
void worker_fail(struct workers *workers, uint32_t slot);

/* Drops the workers that were not claimed, reads the others' threads and adds them to origins. */
void worker_finish(struct workers *workers, const struct sample *sample);

#endif
