/* Tables and figures by the names that users type: "task", "rx.bytes:rate:max", "cpu.3", "%CPU". */
#ifndef DRILLTOP_QUERY_NAMES_H
#define DRILLTOP_QUERY_NAMES_H

#include "base/buf.h"
#include "model/value.h"

/* Each reports an unknown name with the nearest right one. */
const struct table_def *names_table(const struct schema *schema, const char *name,
				    struct error *error);
/* A vector's name alone stands for all its elements, which only `whole_vector` allows. */
bool names_selector(const struct table_def *table, const char *name, bool whole_vector,
		    struct selector *selector, struct error *error);

/* Whether the name starts with one of the table's fields, whatever suffixes follow. */
bool names_has_field(const struct table_def *table, const char *name);

struct sort {
	struct selector by; /* with no field, the table's own order */
	bool descending;
};

/* "FIELD", "+FIELD" (high to low) or "-FIELD" (low to high). NULL gives the table's default. */
bool names_sort(const struct table_def *table, const char *text, struct sort *sort,
		struct error *error);
/* Numbers go high to low, text A to Z. */
struct sort names_natural_sort(const struct selector *by);

/* These append the form that the functions above read. */
void names_put_selector(struct buf *out, const struct selector *selector);
void names_put_sort(struct buf *out, const struct sort *sort);
void names_put_heading(struct buf *out, const struct selector *selector);

/* The field by which the rows of `table` point at those of `target`, or NULL. */
const struct field *names_reference(const struct table_def *table, const struct table_def *target);

#endif
