/* The reader interface of <drilltop/reader.h>, and what only the built-in readers have on top. */
#ifndef DRILLTOP_MODEL_READER_H
#define DRILLTOP_MODEL_READER_H

#include <drilltop/reader.h>

#include "model/demand.h"
#include "model/histogram.h"
#include "model/outline.h"
#include "model/store.h"
#include "os/capture.h"

/* Adds a field to an open group, and gives its number there. NONE if the schema refuses it. */
uint32_t group_add_field(struct group_ref *group, const struct field_spec *spec);

/* Which of up to 32 handles are of groups in `mask`: a bit for each, by its place in `groups`. */
static inline uint32_t groups_among(const struct group_ref *groups, int count, group_mask mask)
{
	uint32_t among = 0;

	for (int i = 0; i < count; i++)
		among |= (uint32_t)mask_has(mask, groups[i].index) << i;
	return among;
}

/* Whether the row is on the screen, and so has to be read at every sample. */
bool row_is_shown(const struct sample *sample, const struct table *table, uint32_t slot);

/* For reads that can block: see os/slow.h. NULL where they are made in place. */
struct slow_pool *sample_slow_pool(const struct sample *sample);

/* Whether something that started at `start` after boot did so since the frame before. */
bool sample_saw_start(const struct sample *sample, int64_t start, int64_t precision);

/* Adds a row under a new ID and returns its slot. */
uint32_t row_add(struct table *table, enum birth birth);
/* Says that a row which was skipped is known not to have changed up to `time`. */
void row_confirm(struct table *table, uint32_t slot, int64_t time);
/* The same for one group of a row. */
void group_confirm(const struct group_ref *group, uint32_t slot, int64_t time);

/*
 * As group_put(), where a FIELD_BOOKED_LATE may gain from up to `lateness` before the interval. A
 * gain that needs this allowance goes into the total, but has no rate.
 */
void group_put_late(const struct group_ref *group, uint32_t slot, int64_t time,
		    const uint64_t *values, int64_t lateness);

/* What was last put. A counter has its false gains here, which the store leaves out. */
uint64_t group_number(const struct group_ref *group, uint32_t slot, uint32_t field);
/* After group_put(): what a counter has gained in this sample, or MISSING. */
uint64_t group_gain(const struct group_ref *group, uint32_t slot, uint32_t field);
/* Says that this gain is not the interval's. The counter then has its new total, but no rate. */
void group_withhold_rate(const struct group_ref *group, uint32_t slot, uint32_t field);
/* Says that this gain cannot be true. The counter then has no rate, and keeps its old total. */
void group_reject_gain(const struct group_ref *group, uint32_t slot, uint32_t field);

#endif
