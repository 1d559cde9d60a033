/*
 * Keeps a table's rows in step with a list that a reader sees whole at each sample: claim a row
 * for each entry, then drop the rest. A zeroed roster is empty; its owner frees it.
 */
#ifndef DRILLTOP_MODEL_ROSTER_H
#define DRILLTOP_MODEL_ROSTER_H

#include "model/reader.h"

struct roster_entry {
	uint64_t identity;
	uint32_t claimed_in;
};

struct roster {
	struct map slot_of;
	ARRAY(struct roster_entry) entries; /* by slot */
};

/* The slot for `identity`, which is new if that is. NONE if this frame has claimed it already. */
uint32_t roster_claim(struct roster *roster, struct table *table, uint64_t identity);
void roster_drop_unclaimed(struct roster *roster, struct table *table);
void roster_free(struct roster *roster);

#endif
