/* The columns that a pane or a report gains while a probe is attached. */
#ifndef DRILLTOP_QUERY_TRACED_H
#define DRILLTOP_QUERY_TRACED_H

#include "model/probes.h"
#include "query/columns.h"

/* They go at the end, but before a last column of text. The screen has room for percentiles only,
 * while a report gets the `whole` of each histogram. */
void traced_add_columns(struct columns *columns, const struct table_def *table, uint32_t probes,
			bool whole);

#endif
