/*
 * The rows of a table, grouped by one field: a row for each of its values. The totals are a table
 * like any other, in a store and a schema of their own, so lists, sorting, windows and the formats
 * need not know of them. Only the value and `count` are stored. Any other figure is added up from
 * the members when it is asked for (query/sums.h).
 */
#ifndef DRILLTOP_QUERY_TOTALS_H
#define DRILLTOP_QUERY_TOTALS_H

#include "history/series.h"
#include "history/window.h"
#include "query/filter.h"
#include "query/totals_schema.h"

/* Where a group's members are in `totals.grouped`. */
struct member_range {
	uint32_t first, count;
};

struct totals {
	/* It comes first. A review of it plays the members' tape, and groups each frame. */
	struct playhead past;
	struct totals_schema *schema;
	struct store *store;
	struct table *table;
	struct windows *windows;
	struct series_cache series; /* of its rows; they are filled from `past` */

	const struct table *members;
	const struct playhead *members_past;
	/* Which rows are members. They are owned; call totals_invalidate() after changing one. */
	struct filter *scope, *filter;

	uint32_t frame;           /* of the members' store at the last update; 0 to start over */
	ARRAY(uint32_t) group_of; /* by member's slot: a slot of `table`, or NONE */
	ARRAY(uint32_t) grouped;  /* members' slots, group after group */
	ARRAY(struct member_range) ranges; /* by slot of `table` */
	struct map remembered;             /* places in `sums`, for large groups in this frame */
	ARRAY(struct sum) sums;
	bool has_pss; /* it was asked of every member, though it may have been denied */
	const struct totals *present; /* in a review, the totals that it is of; else NULL */
	const bool *admitted; /* in a twin, by member's slot, in place of the filters; else NULL */
};

/* Reads the name of a field that a table's rows can be grouped by. NULL on error. */
const struct field *totals_parse_by(const struct table_def *table, const char *name,
				    struct error *error);
bool totals_can_group_by(const struct table_def *table, const struct field *field);

/* The table and its past are borrowed. `window` is the span of ":max" and its kin. NULL on error.
 */
struct totals *totals_new(const struct table *members, const struct field *by,
			  const struct playhead *past, int64_t window, struct error *error);
/* NULL is allowed. */
void totals_free(struct totals *totals);

/* Call it at each frame, before any figure is read. */
void totals_update(struct totals *totals);
void totals_invalidate(struct totals *totals);

/* The same groups, of the members' table in a store that stands still. It has no windows. */
struct totals *totals_twin_new(const struct totals *totals, const struct table *members);
/* Groups those of its members that are admitted, by slot. */
void totals_twin_update(struct totals *twin, const bool *admitted);
void totals_twin_free(struct totals *twin);

/* The totals that a table holds, or NULL if it is an ordinary one. */
struct totals *totals_of(const struct table *table);
/* The table itself, or if it holds totals that of their members. */
const struct table *totals_origin(const struct table *table);
/* Valid until the next update. */
struct row_set totals_members(const struct totals *totals, uint32_t slot);
/* Passes a group's members, whichever they are in a frame. The totals must outlive it. */
struct filter *totals_filter_members(struct totals *totals, uint32_t slot);
/* A figure of a group, with what is known of it if a part is missing. */
struct sum totals_sum(struct totals *totals, uint32_t slot, const struct selector *figure);
/* A histogram of a group, as sum_of_buckets() gives it. */
bool totals_sum_buckets(struct totals *totals, uint32_t slot, const struct field *field,
			bool running, struct histogram *sum);

/* For a total that lacks a part: what the other parts come to, if that is above zero. Else NAN. */
double totals_at_least(const struct table *table, uint32_t slot, const struct selector *figure);

/* Asks for what decides the groups: the members' rows, their filters and the field `by`. */
void totals_demand(const struct totals *totals, struct demand *demand);
/* Asks for what a figure of the totals is made from. `compared`: the groups are sorted by it. */
void totals_demand_figure(struct totals *totals, const struct selector *figure, bool compared,
			  struct demand *demand);
/* As windows_keep(), for a figure of the totals. */
void totals_keep_window(struct totals *totals, struct windows *of_members,
			const struct selector *figure);

#endif
