/* The figures of `system` that the header shows. Each name is resolved once. */
#ifndef DRILLTOP_TUI_VITALS_H
#define DRILLTOP_TUI_VITALS_H

#include "base/buf.h"
#include "base/mem.h"
#include "model/value.h"

struct vitals {
	const struct table *system; /* NULL if the schema has none */
	struct map index_of;        /* by the address of a name */
	ARRAY(struct selector) selectors;
};

/* `name` must be a literal. Returns the slot of the one row; NONE if it or the figure is absent. */
uint32_t vitals_find(struct vitals *vitals, const char *name, struct selector *selector);
/* NAN if it is missing. */
double vitals_number(struct vitals *vitals, const char *name);
/* The same, and appends it as a cell would. */
double vitals_put(struct vitals *vitals, struct buf *out, const char *name);
void vitals_free(struct vitals *vitals);

#endif
