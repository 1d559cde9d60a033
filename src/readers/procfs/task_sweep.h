/*
 * What a process's CPU clock does not show: a new nice value, reclaimed memory, or being woken
 * and then starved. A sweep reads every process once in 30 s, a share of them at each sample,
 * and all at once when the machine shows signs of the last two. A zeroed sweep is ready.
 */
#ifndef DRILLTOP_READERS_PROCFS_TASK_SWEEP_H
#define DRILLTOP_READERS_PROCFS_TASK_SWEEP_H

#include "model/reader.h"

struct sweep {
	double position; /* the next slot */
	uint32_t first, count, slot_count;
	int64_t full_at;
	uint64_t reclaimed;
	size_t counts_end; /* how much of vmstat that takes, or 0 */
	int counts_found;
	bool reclaiming;   /* since the last sample */
	bool reclaim_seen; /* since the last full sweep */
	bool unhurried;    /* set by its owner: reclaim is seen in another way */
	bool none_waits;   /* of late, every runnable thread of the host has been known */
	uint32_t lap;
	int starved_samples, unbalanced_samples;
};

/* Chooses this sample's slots. */
void sweep_plan(struct sweep *sweep, const struct sample *sample, uint32_t slot_count,
		struct buf *text);
/* Tells it how many threads are runnable: by the kernel's count, and among the rows. */
void sweep_note_runnable(struct sweep *sweep, uint64_t by_kernel, uint64_t known);
/* Tells it whether the two counts are the same, be the host's threads all visible or not. */
void sweep_note_balance(struct sweep *sweep, bool balanced);

static inline bool sweep_covers(const struct sweep *sweep, uint32_t slot)
{
	return slot + (slot < sweep->first ? sweep->slot_count : 0) - sweep->first < sweep->count;
}

/* Whether a slot that is covered may do with less than a read, as it may in most laps. */
static inline bool sweep_may_skim(const struct sweep *sweep, uint32_t slot)
{
	/* Neighbours are read together, since the first read of a sample costs the most. */
	enum { LAPS_PER_READ = 40, NEIGHBOURS = 32 };

	return sweep->count < sweep->slot_count && sweep->none_waits && !sweep->reclaim_seen &&
	       (sweep->lap + slot / NEIGHBOURS) % LAPS_PER_READ;
}

#endif
