/*
 * Keeps a counter from seeming to restart. Prometheus takes any fall for a reset, and then counts
 * the whole value as new: one tick back would show as months of CPU time in one interval.
 */
#ifndef DRILLTOP_OUTPUT_PROMETHEUS_STEADY_H
#define DRILLTOP_OUTPUT_PROMETHEUS_STEADY_H

#include "model/histogram.h"
#include "model/value.h"

struct steady_mark {
	uint64_t row_id;
	uint64_t last;             /* what was exported */
	uint64_t offset;           /* makes up for jumps */
	uint32_t frame;            /* in which it was exported */
	struct histogram *buckets; /* in place of `last`, for a group's histogram; else NULL */
};

/* The past of one counter, by slot. A zeroed one is empty. */
struct steady {
	struct steady_mark *at;
	size_t count, cap;
};

/* What to export for a counter that stands at `value`; missing if it is to be left out. */
struct value steady_value(struct steady *steady, const struct table *table, uint32_t slot,
			  const struct field *field, struct value value);
/* The running totals to export for a histogram. False if it is to be left out. */
bool steady_histogram(struct steady *steady, const struct table *table, uint32_t slot,
		      const struct field *field, struct histogram *exported);
void steady_free(struct steady *steady);

#endif
