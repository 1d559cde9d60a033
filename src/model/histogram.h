/*
 * Histogram fields. A reader stores running totals, as for a counter, and what is shown is their
 * gain over the interval. A count that falls, or other bounds, make a gap.
 */
#ifndef DRILLTOP_MODEL_HISTOGRAM_H
#define DRILLTOP_MODEL_HISTOGRAM_H

#include "model/table.h"

enum { BUCKET_LIMIT = 128 };

/* What was above the bound of the bucket before, and at or below `upper`. */
struct bucket {
	double upper; /* in the field's unit; the last may be INFINITY */
	uint64_t count;
};

struct histogram {
	double sum; /* of all that was observed; NAN if that is not known */
	size_t length;
	struct bucket buckets[BUCKET_LIMIT]; /* by rising bound */
};

/* Stores running totals, after group_put(). NULL, or no buckets, is missing. */
void histogram_put(struct table *table, uint32_t slot, uint32_t field,
		   const struct histogram *totals);
/* What was observed in this frame's interval. False if that is not known. */
bool histogram_gain(const struct table *table, uint32_t slot, uint32_t field,
		    struct histogram *gain);

uint64_t histogram_count(const struct histogram *histogram);
/* The bucket by which this share of the observations is reached; NONE if there are none. */
uint32_t histogram_quantile(const struct histogram *histogram, double share);
/* Adds `more`. If their bounds differ, it changes nothing and returns false. */
bool histogram_merge(struct histogram *histogram, const struct histogram *more);

#endif
