/* The few processes whose resident memory has grown most of late. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_GROWERS_H
#define DRILLTOP_FINDINGS_RULES_COMMON_GROWERS_H

#include "findings/look.h"

struct grower {
	uint64_t row;    /* 0 for none */
	double from, to; /* what it had when it began, and the most that it has had since */
	int64_t since, until;
};

/* It is for a rule's memory, and starts zeroed. */
struct growers {
	struct grower at[8];
};

/* Call it in each frame, from a trigger whose figure is the `rss` of `task`. */
void growers_watch(struct growers *growers, const struct look *look);
/* The one that grew most, in a cgroup or with NULL anywhere; and its row. NULL if there is none. */
const struct grower *growers_first(const struct growers *growers, const struct look *look,
				   const char *cgroup, struct place *task);

#endif
