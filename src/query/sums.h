/* One figure of several rows taken together: those of a group, or of a folded branch of a tree. */
#ifndef DRILLTOP_QUERY_SUMS_H
#define DRILLTOP_QUERY_SUMS_H

#include "model/demand.h"
#include "model/histogram.h"
#include "model/value.h"
#include "query/sum_rules.h"

/* The rules of one table, and the fields that its sums need. */
struct adder {
	const struct table_def *table;
	const struct field *by;
	ARRAY(struct sum_rule) rules; /* by field */
	/* Each is NULL unless the rows are processes or threads that have it. */
	const struct field *rss, *pss, *state, *threads, *kthread;
	struct map seen;
};

struct row_set {
	const struct table *table;
	const uint32_t *slots;
	size_t count;
};

struct sum {
	struct value whole; /* missing if any part is */
	struct value known; /* the parts that are there, added up; missing if there are none */
};

/* What a sum of memory is made of. */
enum memory_source { MEMORY_UNKNOWN, MEMORY_PSS, MEMORY_MIXED, MEMORY_RSS };

/* `by` is as for sum_rule_of(). */
void adder_init(struct adder *adder, const struct table_def *table, const struct field *by);
void adder_free(struct adder *adder);
struct sum_rule adder_rule(struct adder *adder, const struct field *field);

/*
 * Adds up a figure if its rule is SUM_ADD, and of a histogram gives the mean of all observations.
 * Otherwise it gives the value that all the rows have.
 */
struct sum sum_of(struct adder *adder, const struct row_set *rows, const struct selector *figure);
/*
 * Adds up a histogram's running totals, or else its gains. False if a row lacks it, or if two have
 * observations in buckets with different bounds. `sum` is then what the other rows come to.
 */
bool sum_of_buckets(struct adder *adder, const struct row_set *rows, const struct field *field,
		    bool running, struct histogram *sum);
/*
 * Adds up `figure`, which is `rss` or a share that is worked out from it, with each process's PSS
 * in the place of its RSS where that is known. So a page that the rows share counts once.
 */
struct sum sum_of_memory(struct adder *adder, const struct row_set *rows,
			 const struct selector *figure, enum memory_source *source);
/* What a sum that lacks a part is no less than. NAN unless that is known, and above zero. */
double sum_at_least(struct sum sum, const struct selector *figure);
/* "pss", "mixed" or "rss"; NULL if it is unknown. */
const char *memory_source_name(enum memory_source source);

/* Asks, of every row, for a field and for what its sum needs. */
void adder_demand(struct adder *adder, const struct field *field, struct demand *demand);
/* Asks for the PSS. A crowded machine takes a few samples to read it for the screen. */
void adder_demand_pss(const struct adder *adder, struct demand *demand);

#endif
