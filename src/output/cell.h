/* What one cell of a table says, on the screen or in a text report. It is not yet sanitised. */
#ifndef DRILLTOP_OUTPUT_CELL_H
#define DRILLTOP_OUTPUT_CELL_H

#include "query/row_list.h"

/* top's -E and -e: each is one of UNITS_BYTE_LETTERS, or 0 for the unit that suits the figure. */
struct memory_scales {
	char machine, tasks;
};

/* For every cell from now on. */
void cell_set_scales(struct memory_scales chosen);
struct memory_scales cell_scales(void);

/* Appends the cell and returns its value. With `whole`, a count keeps all its digits. */
struct value cell_put(struct buf *out, const struct table *table, uint32_t slot,
		      const struct selector *selector, bool whole);
/* The same, where the caller has the value already. */
void cell_put_value(struct buf *out, const struct table *table, uint32_t slot,
		    const struct selector *selector, const struct value *value, bool whole);
/* A sum that lacks a part, as ">12M". */
void cell_put_at_least(struct buf *out, const struct selector *selector, double least);
/* Whether the text follows from the value alone, whatever else the row holds. */
bool cell_is_of_value(const struct table_def *table, const struct selector *selector);
/* Whether it is stored as a time after boot, and shown as a time of day. */
bool cell_is_moment(const struct table_def *table, const struct selector *selector);
/* The lines that lead to a row of a tree. */
void cell_put_branch(struct buf *out, const struct branch *branch, bool unicode);
/* Whether a tree's lines go in this column. */
bool cell_is_name(const struct table_def *table, const struct selector *selector);

/* A figure of a one-row table, by a name such as "net.rx:rate"; "-" if there is none. */
struct value cell_put_named(struct buf *out, const struct table *table, const char *name);
/* The field of `system` that best tells how many threads want a CPU. */
const char *cell_runnable_name(const struct table *system);

#endif
