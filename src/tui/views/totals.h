/* A list of groups: the rows of another list, added up by one field. */
#ifndef DRILLTOP_TUI_VIEWS_TOTALS_H
#define DRILLTOP_TUI_VIEWS_TOTALS_H

#include "tui/ui.h"

/* The tabs "Programs" and "Users". NULL if the host has no processes. */
struct view *totals_view_by_program(struct workspace *workspace);
struct view *totals_view_by_user(struct workspace *workspace);
/* Lays the groups of --group-by, or of the settings, over the tabs that have been opened. */
void totals_view_open_asked(struct workspace *workspace);
/* Asks which field to group the list by. */
void act_group(struct ui *ui, int key);

#endif
