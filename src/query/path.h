/*
 * Values by their full, dotted names:
 *
 *	mem.free			a field of `system`, which is tried first
 *	cpu.0.time.user:rate		TABLE.KEY.FIELD, with any suffix that names.h takes
 *	net.[eth0.100].rx.bytes		a key in brackets, where "]]" stands for "]"
 *	task.812.thread.815.state	a row of a table that refers to the one before
 *	irq.*.cpu.*			every key; every element of a vector
 *
 * Where keys are texts, a row also answers to its label, and a container to the start of its ID.
 * All of it comes from the schema. Messages do not repeat the name that they are about.
 */
#ifndef DRILLTOP_QUERY_PATH_H
#define DRILLTOP_QUERY_PATH_H

#include "model/demand.h"
#include "query/names.h"

enum path_status {
	PATH_OK,
	PATH_UNKNOWN,        /* no such table, field or suffix, or not the form of a name */
	PATH_NO_COUNTERPART, /* a counter of KasperskyOS that Linux has nothing for */
	PATH_NO_ROW,         /* the task has gone, or there never was such a row */
	PATH_AMBIGUOUS,      /* several values answer to what should name one */
	PATH_DENIED,
	PATH_UNSUPPORTED,    /* this kernel or tree lacks it, or its reader is off */
	PATH_UNREAD,         /* it was not in the demand, as in a recording of other fields */
	PATH_FAILED,         /* the read went wrong */
	PATH_MISSING,        /* it was read, and there is none: no limit, a mean of nothing */
	PATH_NEEDS_INTERVAL, /* it takes two samples, and there has been one */
};

struct path_step {
	const struct table_def *table;
	char *key;       /* without brackets; NULL for every row */
	uint64_t number; /* the key, where keys are numbers */
};

/* It borrows the schema. */
struct path {
	struct path_step row;
	struct path_step parent;  /* has no table unless the name goes through two */
	const struct field *link; /* of `row`: the key of its parent */
	struct selector selector; /* has no field in the name of a row */
	/*
	 * The field is unknown, but its table gains fields as it is sampled: path_demand() works,
	 * and the name is worth parsing again after a sample.
	 */
	bool may_appear;
};

/* `prefix` may be NULL, and may lack its final dot. Call path_free() whatever these return. */
enum path_status path_parse(struct path *path, const struct schema *schema, const char *prefix,
			    const char *name, struct error *error);
/* The same for a row's name, which path_put_row() writes: "container.web", "system". */
enum path_status path_parse_row(struct path *path, const struct schema *schema, const char *name,
				struct error *error);
void path_free(struct path *path);
/* Appends the name that a prefix and a name make. */
void path_join(struct buf *out, const char *prefix, const char *name);

typedef void path_visitor(void *context, const char *name);
/* If a name has a wildcard for fields, as "mem.*" has, visits each name. Returns how many. */
size_t path_each_field(const struct schema *schema, const char *name, path_visitor *visit,
		       void *context);

/* Whether it has a wildcard, or is a whole vector. */
bool path_is_many(const struct path *path);
/* Whether its value takes two samples, as a rate, a share or a histogram does. */
bool path_needs_interval(const struct path *path);
/* Adds what it needs. While every name is of some PID, other processes are left unread. */
void path_demand(const struct path *path, const struct schema *schema, struct demand *demand);

/* One value that a name stands for. It is valid until the store's next frame. */
struct path_match {
	const struct table *table;
	uint32_t slot;
	struct selector selector; /* one element, if the field is a vector */
};

/* A zeroed list is empty; release it with free(list.at). */
struct path_matches {
	struct path_match *at;
	size_t count, cap;
};

/* Whether a table is empty because nothing is being traced for it. If so, says that. */
bool path_lacks_probe(const struct table *table, struct error *error);
/* Replaces the list with the matches, in the order of their keys. A wildcard may have none. */
enum path_status path_find(const struct path *path, const struct store *store,
			   struct path_matches *matches, struct error *error);
/* Unless this returns PATH_OK, the value is missing. A histogram gives its mean. */
enum path_status path_value(const struct path_match *match, struct value *value,
			    struct error *error);
/* Both steps, for a name without a wildcard. */
enum path_status path_read(const struct path *path, const struct store *store, struct value *value,
			   struct error *error);

/* These append the form that is parsed: "[eth0.100]", "task.812.thread.815", "mem.free". */
void path_put_key(struct buf *out, const char *key);
void path_put_row(struct buf *out, const struct table *table, uint32_t slot);
void path_put_match(struct buf *out, const struct path_match *match);

#endif
