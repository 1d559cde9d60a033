/* The reader's view of the table `task`. Its functions take and give slots of that. */
#ifndef DRILLTOP_READERS_WAITS_PROCESSES_H
#define DRILLTOP_READERS_WAITS_PROCESSES_H

#include <sys/types.h>

#include "model/freshness.h"

struct processes {
	const struct sample *sample;
	const struct table *table;
	uint32_t comm, state, kthread, threads, cpu_time; /* fields */
	struct map slot_of; /* by PID, as they were in the frame `indexed_in` */
	uint32_t indexed_in;
};

void processes_open(struct processes *processes, const struct store *store);
void processes_close(struct processes *processes);

/* NONE if there is no such process. */
uint32_t process_with_pid(struct processes *processes, pid_t pid);
pid_t process_pid(const struct processes *processes, uint32_t task);
/* 0 if that is not known. */
uint32_t process_threads(const struct processes *processes, uint32_t task);
/* Whether it is known to have used CPU time, or to have begun, since the sample before. */
bool process_has_run(const struct processes *processes, uint32_t task);
/* Whether its threads can be in other waits than at the sample before. */
bool process_may_have_moved(const struct processes *processes, uint32_t task);

static inline bool processes_are_reported(const struct processes *processes)
{
	return processes->sample->demand->freshness != FRESH_SHOWN;
}

static inline int64_t processes_now(const struct processes *processes)
{
	return processes->sample->store->now.boot;
}

#endif
