/* The line that goes with the columns of traffic by process, and says what they leave out. */
#ifndef DRILLTOP_OUTPUT_UNATTRIBUTED_H
#define DRILLTOP_OUTPUT_UNATTRIBUTED_H

#include "query/columns.h"

/* Appends it and returns true, if these columns of processes or of their totals need it. */
bool unattributed_put(struct buf *out, const struct table *table, const struct columns *columns);

#endif
