/* What a stretch of a series comes to. Each point weighs as much as the time that it covers. */
#ifndef DRILLTOP_QUERY_SUMMARY_H
#define DRILLTOP_QUERY_SUMMARY_H

#include "history/series.h"
#include "model/histogram.h"

/* A zeroed one is ready; release it with free(summary.points.at). */
struct summary {
	ARRAY(struct point) points; /* those with a value, lowest first */
	double seconds, mean;
};

/* Takes the newest `count` points. False if none of them has a value. */
bool summary_make(struct summary *summary, const struct series *series, uint32_t count);
/* The same, point by point. */
void summary_begin(struct summary *summary);
void summary_add(struct summary *summary, struct point point);
bool summary_end(struct summary *summary);
/* The lowest value that this share of the time was at or below: 0 is the minimum, 1 the maximum. */
double summary_quantile(const struct summary *summary, double share);

/*
 * All that a histogram field of one row observed in the last `frames` frames, or since its bounds
 * last changed; no buckets if nothing is known. `ring` may be NULL.
 */
void summary_histogram(struct histogram *total, const struct playhead *past,
		       const struct table *table, uint64_t row, const struct field *field,
		       uint32_t frames);

#endif
