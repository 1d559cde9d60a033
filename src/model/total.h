/*
 * A counter that sums others. It follows the sum of their deltas, so it does not jump when one
 * of them comes, goes or is reset. Start each sample from a zeroed total and add each part.
 */
#ifndef DRILLTOP_MODEL_TOTAL_H
#define DRILLTOP_MODEL_TOTAL_H

#include "model/reader.h"

struct total {
	uint64_t sum, gained;
	uint32_t parts, parts_with_delta;
};

/* Adds a counter that was just stored, or one element of a vector. Returns what it gained. */
uint64_t total_add(struct total *total, const struct group_ref *group, uint32_t slot,
		   uint32_t field, uint32_t element);
void total_merge(struct total *total, const struct total *more);
/* The value that follows `old`. A total starts at the plain sum. */
uint64_t total_next(const struct total *total, uint64_t old);
/* Stores a group whose every field is a total. */
void total_put(const struct group_ref *group, uint32_t slot, int64_t time,
	       const struct total *totals);

#endif
