/* Keeps a pane's lines up to date with the store, and its cursor with the lines. */
#ifndef DRILLTOP_TUI_LIST_CURSOR_H
#define DRILLTOP_TUI_LIST_CURSOR_H

#include "tui/list/pane.h"

void pane_set_scope(struct pane *pane, const struct scope *scope, bool tree);
void pane_set_sort(struct pane *pane, struct sort sort);

void pane_refresh(struct pane *pane);
void pane_move_to(struct pane *pane, int position);
/* Selects a row and keeps it listed, until the cursor is moved. With 0, no row is selected. */
void pane_pin(struct pane *pane, uint64_t row);
void pane_unpin(struct pane *pane);
/* Moves to the next row that has this phrase, from `start` on and around. */
bool pane_find(struct pane *pane, const char *phrase, int start);
/* Moves to the row with this key, such as a PID. */
bool pane_find_key(struct pane *pane, const char *key);

/* The line of the pane's own row that the cursor is on or nested under; -1 if there is none. */
int pane_parent_line(struct pane *pane);
/* Selects the row on that line, and folds or unfolds it. */
void pane_toggle_fold(struct pane *pane, int line);

#endif
