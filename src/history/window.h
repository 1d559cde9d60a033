/*
 * Figures over the last stretch of time, such as "cpu.pct:max", for every row of a table. Each
 * sample weighs as much as the interval that it covers. A row keeps one point for as long as its
 * figure stands still, so idle rows cost next to nothing.
 */
#ifndef DRILLTOP_HISTORY_WINDOW_H
#define DRILLTOP_HISTORY_WINDOW_H

#include "history/tape.h"
#include "model/value.h"

struct windows;

/* From now on, value_of() answers for such figures of the store. Both are borrowed. */
struct windows *windows_new(struct store *store, const struct playhead *playhead, int64_t span);
void windows_free(struct windows *windows);
int64_t windows_span(const struct windows *windows);

/*
 * A figure is followed from when it is first asked for, with whatever past the tape has, and
 * dropped when it is no longer asked for. This has it followed for good, from now.
 */
void windows_keep(struct windows *windows, const struct table *table,
		  const struct selector *selector);
/* Has the past of rows that ended kept while it is in the window. Call it before any figure. */
void windows_keep_ended(struct windows *windows);
/* Call one of these after each frame: the first if it follows the one that the store had. */
void windows_advance(struct windows *windows);
void windows_restart(struct windows *windows);

#endif
