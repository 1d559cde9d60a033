/*
 * One figure of one row over time, for sparklines and graphs. A bounded cache fills each series
 * from the tape when it is first wanted, and adds to it at every frame after that.
 */
#ifndef DRILLTOP_HISTORY_SERIES_H
#define DRILLTOP_HISTORY_SERIES_H

#include "history/tape.h"
#include "model/value.h"

struct point {
	float value;   /* NAN where it is missing */
	float seconds; /* the interval that it stands for */
};

struct series {
	uint32_t table;
	uint64_t row;
	struct selector selector;
	uint32_t capacity, count, oldest;
	uint32_t zeros;                  /* how many of the newest points are 0 */
	uint32_t wanted_in, advanced_in; /* frames */
	bool filled;
	struct point points[];
};

/* A zeroed cache is empty. */
struct series_cache {
	ARRAY(struct series *) all;
	struct map index_of;
	bool has_new; /* some may not be filled */
};

/*
 * The series, which is empty until series_fill() if it is new. Ask for all that a screen shows
 * before filling, since one pass over the tape serves them all. Valid until series_advance().
 */
const struct series *series_want(struct series_cache *cache, const struct table *table,
				 uint64_t row, const struct selector *selector, uint32_t capacity);
void series_fill(struct series_cache *cache, const struct playhead *past, const struct store *now);
/* Call after each frame. */
void series_advance(struct series_cache *cache, const struct store *now);
/* Leaves it empty. */
void series_cache_free(struct series_cache *cache);

/* Counted from the newest, which has age 0. */
static inline struct point series_point(const struct series *series, uint32_t age)
{
	uint32_t at = series->oldest + series->count - 1 - age;

	return series->points[at < series->capacity ? at : at - series->capacity];
}

#endif
