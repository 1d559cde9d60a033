/*
 * The rows of a table that pass two filters, in order. A view looks again only at the rows that
 * have changed since it last did. A zeroed one, given its options, is ready; it owns its filters.
 */
#ifndef DRILLTOP_QUERY_VIEW_H
#define DRILLTOP_QUERY_VIEW_H

#include "query/filter.h"
#include "query/names.h"

/* Where a row stands in a tree. */
struct branch {
	uint32_t depth;
	uint32_t
		continuing; /* bit N: its ancestor at depth N + 1, or itself, has a later sibling */
	bool folded;        /* it has descendants that are not listed */
};

struct view_entry {
	double key; /* NAN for a missing value, and 0 for any text */
	uint32_t slot;
};

struct view {
	/* Options. Call view_invalidate() after changing one. */
	struct sort sort;
	struct filter *scope, *filter;
	bool tree;
	bool coarse;       /* for a screen: percentages sort as shown, and equals by precedence */
	struct map folded; /* row IDs */
	size_t only_first; /* if not 0, the rows after this many may be left out */

	/* Results. */
	ARRAY(uint32_t) slots;
	ARRAY(struct branch) branches; /* beside `slots`; empty if it is no tree */

	ARRAY(struct view_entry) sorted, changed;
	bool picked;    /* `sorted` has only the first rows */
	uint32_t frame; /* that it was made for; 0 if it has to start over */
};

void view_update(struct view *view, const struct table *table);
void view_invalidate(struct view *view);
void view_demand(const struct view *view, const struct table_def *table, struct demand *demand);
void view_free(struct view *view);
/* Puts slots in the order that the screen gives to equals: by precedence, then by key. */
void view_sort_by_key(const struct table *table, uint32_t *slots, size_t count);

/* tree.c: rearranges `slots` so that each row follows its parent, and fills `branches`. */
void view_make_tree(struct view *view, const struct table *table, const struct field *parent);

#endif
