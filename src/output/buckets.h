/* Histograms as text, for people and for programs. */
#ifndef DRILLTOP_OUTPUT_BUCKETS_H
#define DRILLTOP_OUTPUT_BUCKETS_H

#include "base/buf.h"
#include "model/histogram.h"
#include "model/value.h"

/* What is known of an observation in this bucket: "<=16", or in an endless one ">256". */
void buckets_put_bound(struct buf *out, const struct selector *selector,
		       const struct histogram *histogram, uint32_t bucket);
/* The bounds of the median and of the 99th percentile; "-" if it is NULL or empty. */
void buckets_put_quantiles(struct buf *out, const struct selector *selector,
			   const struct histogram *gain);
/* A row's cell: "p50<=2,p99<=16", or "-" if nothing was observed. */
void buckets_put_cell(struct buf *out, const struct table *table, uint32_t slot,
		      const struct selector *selector);
/* A row's JSON object. If its histogram is missing, this appends nothing and returns false. */
bool buckets_put_json(struct buf *out, const struct table *table, uint32_t slot,
		      const struct field *field);

#endif
