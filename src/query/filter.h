/*
 * Filters over the rows of one table:
 *
 *	cpu.pct > 5 and not (comm ~ '^kworker' or rss < 1GiB)
 *
 * A comparison with a missing value is false. A bare word is looked for in the row's name and
 * command, ignoring case, and also matches a key that it equals.
 */
#ifndef DRILLTOP_QUERY_FILTER_H
#define DRILLTOP_QUERY_FILTER_H

#include "history/window.h"
#include "model/demand.h"
#include "model/value.h"

struct filter;

/* The caller frees the result; NULL on error. */
struct filter *filter_parse(const struct table_def *table, const char *text, struct error *error);
/* A filter that takes all of `text` as one bare word. */
struct filter *filter_phrase(const struct table_def *table, const char *text);
/* Passes the row whose key is `text`. */
struct filter *filter_key(const struct table_def *table, const char *text);
/* Passes the rows that have this row's value in a stored field, or like it have none. */
struct filter *filter_same(const struct table *table, uint32_t slot, const struct field *field);
/* Passes what the filter in that place does at the time. The place must outlive it. */
struct filter *filter_borrow(struct filter *const *place);
/* It takes over the two, neither of which may be NULL. */
struct filter *filter_and(struct filter *first, struct filter *second);
void filter_free(struct filter *filter);

/* A NULL filter passes every row, and asks for nothing. */
bool filter_passes(const struct filter *filter, const struct table *table, uint32_t slot);
/* Calls `visit` with each figure that it compares. */
void filter_each_figure(const struct filter *filter, void (*visit)(void *, const struct selector *),
			void *context);
/* Has each of its figures that looks back followed from now on. */
void filter_keep_windows(const struct filter *filter, struct windows *windows,
			 const struct table *table);
/* Whether it compares a figure that can move while its row stands still. */
bool filter_moves_alone(const struct filter *filter);
void filter_demand(const struct filter *filter, const struct table_def *table,
		   struct demand *demand);

#endif
