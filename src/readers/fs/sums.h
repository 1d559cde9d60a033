/* What the open files of each filesystem come to: who writes most, and who holds deleted ones. */
#ifndef DRILLTOP_READERS_FS_SUMS_H
#define DRILLTOP_READERS_FS_SUMS_H

#include "readers/fs/fs.h"
#include "readers/fs/loops.h"
#include "readers/fs/measure.h"

/* One descriptor, or with an `fd` of -1 one mapping. */
struct held {
	struct measured file;
	uint32_t slot;       /* of its process, in the walk */
	bool found_again;    /* by a search, since it was measured */
	bool ran;            /* its process, in this interval */
	int64_t measured_at; /* 0 if it is yet to be */
	double rate;         /* of its growth; below 0 if that is not known */
};

struct held_list {
	ARRAY(struct held) all;
};

/* Stores it in every row. `unsearched` counts processes, and may be MISSING. */
void sums_put(struct filesystems *state, const struct held_list *held,
	      const struct loop_list *loops, uint64_t unsearched);

#endif
