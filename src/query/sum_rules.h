/*
 * What becomes of each field when rows are taken together. It follows from the field's kind, unit,
 * formula and name, so it holds for the tables of any recording, machine or plugin.
 */
#ifndef DRILLTOP_QUERY_SUM_RULES_H
#define DRILLTOP_QUERY_SUM_RULES_H

#include "model/value.h"

enum sum_method {
	SUM_SAME,    /* a sum means nothing: the value that all rows have, or else none */
	SUM_ADD,     /* an amount */
	SUM_AGAIN,   /* a ratio of amounts, which is worked out again from their sums */
	SUM_BUCKETS, /* a histogram, which is added up bucket by bucket */
};

/* Both fields are for SUM_ADD and SUM_BUCKETS, and may be NULL. */
struct sum_rule {
	enum sum_method method;
	/* Rows that agree in this field repeat one amount, as threads do their process's memory. */
	const struct field *once_per;
	/* A row's amount includes those of the rows whose path lies within its own. */
	const struct field *path;
};

/* `by`, which may be NULL, is the field that the rows are grouped by. It is never added up. */
struct sum_rule sum_rule_of(const struct table_def *table, const struct field *field,
			    const struct field *by);

/* The field with the path, if each row's amounts include those of the rows below it; or NULL. */
const struct field *sum_rules_path(const struct table_def *table);
/* Whether the row is of a sort that has no such amount, so that a sum lacks nothing without it. */
bool sum_rules_do_without(const struct table *table, uint32_t slot, const struct field *field);

#endif
