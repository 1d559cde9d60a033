/*
 * The freshness rule, which every reader follows:
 *
 *     A row is read when it is new, when its cheap probe has moved, or when it is shown, sorted
 *     by, filtered by or reported. Otherwise it is read within 30 seconds. What could not be read
 *     in time is missing.
 *
 * A reader knows what is new, and has its own probe. The rest is decided here. It may leave out a
 * read that is due only if it can prove that the value is the same.
 */
#ifndef DRILLTOP_MODEL_FRESHNESS_H
#define DRILLTOP_MODEL_FRESHNESS_H

#include "model/reader.h"

/* No value is ever older than this. */
#define FRESH_LIMIT (30 * NS_PER_SEC)

/* The samples that the first screen waits for. What it does not show can be left out of them. */
enum { OPENING_SAMPLES = 2 };

/* So many keys share a turn: the first read of a kind wakes a helper, or finds the caches cold. */
enum { FRESH_NEIGHBOURS = 128 };

/* For the sampler, once a frame has begun. In a tree, every sample is everything's turn. */
void fresh_advance(struct store *store, const struct root *root);

/*
 * Whether this sample is the turn of `key`, which is any number that a thing keeps, such as its
 * slot. Each key has a turn within FRESH_LIMIT, and the turns are spread over that time. If an
 * interval is suddenly much longer, the sample that ends it makes up for all that fell due.
 */
static inline bool fresh_turn(const struct store *store, uint32_t key)
{
	/* 2^32 over the golden ratio, which spreads any run of numbers evenly around the lap. */
	uint32_t place = key / FRESH_NEIGHBOURS * UINT32_C(2654435769);

	return (uint32_t)(place - store->turns.first) < store->turns.count;
}

/* Whether this sample is the turn of every key. */
static inline bool fresh_all_turn(const struct store *store)
{
	return store->turns.count > UINT32_MAX;
}

/* The turn of whatever there is only one of, such as a list or the host's name. */
static inline bool fresh_common_turn(const struct store *store)
{
	return fresh_turn(store, 0);
}

/* The groups of a row that are shown, sorted by, filtered by or reported. */
group_mask fresh_watched(const struct sample *sample, const struct table *table, bool shown);

/* The whole rule but for the probe: whether a group of a row is unread, watched or has its turn. */
bool fresh_is_due(const struct sample *sample, const struct group_ref *group, uint32_t slot);

#endif
