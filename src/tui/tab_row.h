/*
 * The tabs in the bar: "1 CPU [2 Tasks] Programs Users 3 Cgroups". The open group names all its
 * panes, and each other group the one that its digit opens.
 */
#ifndef DRILLTOP_TUI_TAB_ROW_H
#define DRILLTOP_TUI_TAB_ROW_H

#include "tui/ui.h"

/* The cells that it takes with no name left out. */
int tab_row_width(const struct workspace *workspace, const struct half *half);
/* It keeps within `room` as far as leaving out names can do that. */
/* `has_count`: a figure follows the tabs. */
void tab_row_draw(struct ui *ui, const struct half *half, struct pen *pen, int room,
		  bool has_count);

#endif
