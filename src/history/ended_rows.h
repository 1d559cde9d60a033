/*
 * The rows of a table that lived in the window but have ended since. A store has only the rows of
 * its own frame, so these are lent to it for the time of a report. They have what names them and
 * no other value, but the windows still know their past: see windows_keep_ended().
 */
#ifndef DRILLTOP_HISTORY_ENDED_ROWS_H
#define DRILLTOP_HISTORY_ENDED_ROWS_H

#include "history/tape.h"

struct ended_rows;

/* The table and the playhead are borrowed. `span` is the window's length. */
struct ended_rows *ended_rows_new(struct table *table, const struct playhead *playhead,
				  int64_t span);
/* NULL is allowed. */
void ended_rows_free(struct ended_rows *ended);

/* Adds them to the table. Call it at each frame that has an interval. */
void ended_rows_lend(struct ended_rows *ended);
/* Takes them out again, which must be done before the next frame. */
void ended_rows_take_back(struct ended_rows *ended);

#endif
