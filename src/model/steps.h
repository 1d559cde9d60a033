/*
 * Counters that a network card brings up to date only once a second. Read more often, they would
 * give a rate of zero and then of double. So each step is paid out over a second, and what is
 * stored lags by less than one step. Read once a second or less often, they are stored as they are.
 */
#ifndef DRILLTOP_MODEL_STEPS_H
#define DRILLTOP_MODEL_STEPS_H

#include "model/reader.h"

/* A zeroed one has seen nothing. */
struct steps {
	uint64_t before, after; /* the last step */
	uint64_t paid;          /* between those two */
	int64_t first_read, last_read;
};

bool steps_are_taken_by(const char *driver);

/* Takes a reading, which may be MISSING, and returns the value to store. */
uint64_t steps_spread(struct steps *steps, uint64_t value, int64_t time);
/* False until a step has been seen, or should have been. The counter then has no rate. */
bool steps_have_rate(const struct steps *steps);
/* As group_put(), where the first `count` values are spread unless `steps` is NULL. */
void steps_put(struct steps *steps, uint32_t count, const struct group_ref *group, uint32_t slot,
	       int64_t time, uint64_t *values);

#endif
