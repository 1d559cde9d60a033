/* The Memory pane: where the machine's memory has gone, how its pages move, and who holds most. */
#ifndef DRILLTOP_TUI_VIEWS_MEMORY_H
#define DRILLTOP_TUI_VIEWS_MEMORY_H

#include "tui/workspace.h"

/* NULL if the host has no figures of its memory. */
struct view *memory_view_new(struct workspace *workspace);

#endif
