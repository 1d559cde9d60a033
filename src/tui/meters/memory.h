/* What memory is made of: a bar in parts, and their names. */
#ifndef DRILLTOP_TUI_METERS_MEMORY_H
#define DRILLTOP_TUI_METERS_MEMORY_H

#include "query/memory_parts.h"
#include "tui/term/canvas.h"
#include "tui/vitals.h"

/* Whether the parts can be known. */
bool memory_has_parts(struct vitals *vitals);
/* Cells as the bar has them for this part. */
void memory_draw_part(struct pen *pen, enum memory_part part, int cells);
/* Both fill the pen's room, and draw nothing if they cannot. */
void memory_draw_bar(struct vitals *vitals, struct pen pen);
void memory_draw_legend(struct vitals *vitals, struct pen pen);

#endif
