/*
 * Histogram fields. A reader stores running totals, as for a counter, and what is shown is their
 * gain over the interval. A count that falls, or other bounds, make a gap. But totals of one empty
 * bucket may go on with any bounds, which spares idle rows the room for them.
 */
#ifndef DRILLTOP_MODEL_HISTOGRAM_H
#define DRILLTOP_MODEL_HISTOGRAM_H

#include "model/table.h"

/* As group_put_histogram(), for a field that is numbered within its table. */
void histogram_put(struct table *table, uint32_t slot, uint32_t field,
		   const struct histogram *totals);
/* The running totals. False if they are missing. */
bool histogram_totals(const struct table *table, uint32_t slot, uint32_t field,
		      struct histogram *totals);
/* What was observed in this frame's interval. False if that is not known. */
bool histogram_gain(const struct table *table, uint32_t slot, uint32_t field,
		    struct histogram *gain);

uint64_t histogram_count(const struct histogram *histogram);
/* The bucket by which this share of the observations is reached; NONE if there are none. */
uint32_t histogram_quantile(const struct histogram *histogram, double share);
/* Adds `more`. If their bounds differ, it changes nothing and returns false. */
bool histogram_merge(struct histogram *histogram, const struct histogram *more);
/* The same, but one without observations goes with any bounds. */
bool histogram_add(struct histogram *sum, const struct histogram *part);

#endif
