/* Points in time as people type them, in nanoseconds since the epoch. */
#ifndef DRILLTOP_BASE_WHEN_H
#define DRILLTOP_BASE_WHEN_H

#include "base/error.h"

/* The stretch that a time is looked for in. */
struct when_span {
	int64_t first, last;
};

/*
 * Takes "10:42", "10:42:07", "2026-12-25", "2026-12-25 10:42:07.5" in local time; RFC 3339; "-5m"
 * before the last moment; "+5m" after the first; and "now", which is the last.
 *
 * A time without a date is on the latest day that puts it in the span, or else on the nearest.
 * For the `end` of a stretch it is on the earliest such day, and stands for the whole of its last
 * unit: "10:42" for that minute, and a date alone for that day.
 */
bool when_parse(const char *text, struct when_span span, bool end, int64_t *when,
		struct error *error);

#endif
