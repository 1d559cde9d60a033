/*
 * Keeps a counter from seeming to restart. Prometheus takes any fall for a reset, and then counts
 * the whole value as new: one tick back would show as months of CPU time in one interval.
 */
#ifndef DRILLTOP_OUTPUT_PROMETHEUS_STEADY_H
#define DRILLTOP_OUTPUT_PROMETHEUS_STEADY_H

#include "model/value.h"

struct steady_mark {
	uint64_t row_id;
	uint64_t last;   /* what was exported */
	uint64_t offset; /* makes up for jumps */
	uint32_t frame;  /* in which it was exported */
};

/* The past of one counter, by slot. A zeroed one is empty; release it with free(steady.at). */
struct steady {
	struct steady_mark *at;
	size_t count, cap;
};

/* What to export for a counter that stands at `value`; missing if it is to be left out. */
struct value steady_value(struct steady *steady, const struct table *table, uint32_t slot,
			  const struct field *field, struct value value);

#endif
