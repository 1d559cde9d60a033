/* The figures of `docker stats`, in its words, units and rounding. */
#ifndef DRILLTOP_OUTPUT_DOCKER_H
#define DRILLTOP_OUTPUT_DOCKER_H

#include "model/demand.h"
#include "model/value.h"

/* In the order of Docker's JSON. */
enum docker_field {
	DOCKER_BLOCK_IO,
	DOCKER_CPU,
	DOCKER_CONTAINER,
	DOCKER_ID,
	DOCKER_MEMORY_SHARE,
	DOCKER_MEMORY,
	DOCKER_NAME,
	DOCKER_NET_IO,
	DOCKER_PIDS,
	DOCKER_FIELDS,
};

struct docker_column {
	const char *name; /* in a template */
	const char *heading;
	const char *sort; /* the field of `container` that sorts by it */
};

extern const struct docker_column docker_columns[DOCKER_FIELDS];

struct docker_row {
	const struct table *table;
	uint32_t slot;     /* NONE for a container that has stopped */
	const char *asked; /* what the user called it, or NULL */
	bool whole_id;
};

/* Appends one cell, not yet sanitised. A figure that is missing is "--". */
void docker_put(struct buf *out, const struct docker_row *row, enum docker_field field);
/* Docker shows a container's own limit. Recordings that have no other lack the word "own". */
const char *docker_field_in(const struct table_def *table, const char *name);
void docker_demand(const struct schema *schema, struct demand *demand);

#endif
