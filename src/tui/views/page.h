/*
 * The page of one row: graphs of its main figures, its fields in labelled sections, and lists of
 * the rows that go with it. page_plan.h says what a table's page has, page_facts.h what that comes
 * to for one row, and the other page_*.h draw the parts.
 */
#ifndef DRILLTOP_TUI_VIEWS_PAGE_H
#define DRILLTOP_TUI_VIEWS_PAGE_H

#include "tui/workspace.h"

/* `slot` is ignored for a table of one row. */
struct view *page_new(const struct workspace *workspace, const struct table *table, uint32_t slot);
/* The table whose row it shows; NULL if it is no page. */
const struct table *page_table(const struct view *view);
/* Shows a field of that table, and highlights it until the next key. */
void page_turn_to(struct view *view, const struct field *field);

#endif
