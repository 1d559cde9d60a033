/* The inside of a roster, so that a built-in reader can embed one. A zeroed one is empty. */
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

void roster_free(struct roster *roster);

#endif
