/*
 * While memory is short, more is read of the processes that may hold it, though nobody has asked.
 * Their rss alone would count a page that forty of them share forty times. query/memory_holders.h
 * makes use of it.
 */
#ifndef DRILLTOP_READERS_TASK_HOLDERS_H
#define DRILLTOP_READERS_TASK_HOLDERS_H

#include "model/reader.h"

enum holder_detail {
	HOLDER_NOTHING,
	HOLDER_STATUS, /* which anyone may read, and which costs little */
	HOLDER_STATUS_AND_PSS,
};

/* A zeroed one is ready; release it with free(plan.at). It is empty while there is plenty. */
struct holder_plan {
	uint8_t *at; /* by slot */
	size_t count, cap;
};

/* Goes by the machine's figures of this sample, and by the last ones of processes and cgroups. */
void holders_plan(struct holder_plan *plan, const struct sample *sample);

static inline enum holder_detail holder_detail(const struct holder_plan *plan, uint32_t slot)
{
	return slot < plan->count ? plan->at[slot] : HOLDER_NOTHING;
}

#endif
