/* The time that the samples cover, and the holes in it. A zeroed one has seen no sample. */
#ifndef DRILLTOP_FINDINGS_COVERAGE_H
#define DRILLTOP_FINDINGS_COVERAGE_H

#include "base/mem.h"
#include "model/store.h"

/* The time from one sample to the next. */
struct gap {
	int64_t since; /* a wall time, or TIME_UNKNOWN */
	int64_t length;
};

struct holes {
	struct gap *at;
	size_t count, cap;
};

/* A recording does not state its pace, so an interval is compared with this many on each side. */
enum { COVERAGE_NEIGHBOURS = 4 };

struct coverage {
	int64_t watched;     /* the sum of the intervals */
	int64_t since;       /* the wall time at which the first began, or TIME_UNKNOWN */
	struct moment until; /* of the last sample */
	bool begun;
	struct holes holes;
	struct gap recent[2 * COVERAGE_NEIGHBOURS + 1]; /* the last intervals of this run */
	size_t recent_count;
};

void coverage_add(struct coverage *coverage, const struct store *store);
/* Drops the holes that ended over `age` ago. */
void coverage_forget(struct coverage *coverage, int64_t age);
/* Oldest first. The caller frees `at`. */
struct holes coverage_holes(const struct coverage *coverage);
struct coverage coverage_copy(const struct coverage *coverage);
void coverage_free(struct coverage *coverage);

#endif
