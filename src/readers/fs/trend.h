/*
 * How fast a filesystem is filling. Growth counts only if it is steady over a few seconds, a
 * quarter of a minute or a minute, so one large copy or a build's temporary files make no trend.
 */
#ifndef DRILLTOP_READERS_FS_TREND_H
#define DRILLTOP_READERS_FS_TREND_H

#include "base/util.h"

enum { TREND_SCALES = 3, TREND_MARKS = 4 };

struct trend_mark {
	int64_t at;
	uint64_t available;
};

/* A zeroed one is ready. */
struct trend {
	struct trend_scale {
		struct trend_mark marks[TREND_MARKS]; /* the newest first */
		int count;
	} scales[TREND_SCALES];
	bool known;     /* there have been two readings */
	double rate;    /* in bytes a second; 0 unless it grows steadily */
	int64_t lasted; /* the time over which that was measured */
};

void trend_add(struct trend *trend, struct trend_mark now);

#endif
