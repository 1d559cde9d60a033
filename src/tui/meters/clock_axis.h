/* The time of day under the columns of a plot, and the findings of those times. */
#ifndef DRILLTOP_TUI_METERS_CLOCK_AXIS_H
#define DRILLTOP_TUI_METERS_CLOCK_AXIS_H

#include "tui/term/canvas.h"
#include "tui/workspace.h"

/* A zeroed one is ready; release it with free(axis.ends.at). */
struct clock_axis {
	/* By age, the wall time at which each column ends; and one more, where the last begins. */
	ARRAY(int64_t) ends;
	uint32_t frame, zoom; /* that it was made for */
	int columns;
};

void clock_axis_update(struct clock_axis *axis, const struct workspace *workspace, int columns,
		       uint32_t zoom);
/* The pens cover the plot's columns. */
void clock_axis_draw_times(const struct clock_axis *axis, struct pen pen);
/*
 * Returns how many findings lie within the axis, and appends to `unnamed` the kinds whose names
 * found no room on it. With a pen that has no room, it only counts.
 */
int clock_axis_draw_findings(const struct clock_axis *axis, const struct workspace *workspace,
			     struct pen pen, struct buf *unnamed);

#endif
