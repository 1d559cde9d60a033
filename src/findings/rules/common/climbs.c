#include "findings/rules/common/climbs.h"

#include <math.h>

/* A step is like those before it if its pace is within these multiples of theirs. */
#define SLOWEST 0.5
#define FASTEST 3.0
/* A size that falls to this share of its peak is given back at times, as a collected heap is. */
#define FAR_FALL 0.8

/* With a span of 30 s: 5 s, 1 min and 15 min. Intervals are never quite what was asked for. */
static int64_t step_length(const struct climbs *climbs, int scale)
{
	static const int multiples[CLIMB_SCALES] = { 1, 12, 180 };
	int64_t length =
		MIN(climbs->span, INT64_MAX / 1000) / (STEADY_STEPS + 1) * multiples[scale];

	return MAX(length - length / 50, 1);
}

void climbs_begin(struct climbs *climbs, int64_t span, int64_t now, double size)
{
	*climbs = (struct climbs){ .span = span, .size = (float)size, .peak = (float)size };
	for (int scale = 0; scale < CLIMB_SCALES; scale++)
		climbs->of_scale[scale] =
			(struct climb){ .step_began = now, .to = NAN, .lowest = (float)size };
}

static bool step_ends(const struct climbs *climbs, int scale, int64_t now)
{
	return now - climbs->of_scale[scale].step_began >= step_length(climbs, scale);
}

bool climbs_step_ends(const struct climbs *climbs, int64_t now)
{
	for (int scale = 0; scale < CLIMB_SCALES; scale++)
		if (step_ends(climbs, scale, now))
			return true;
	return false;
}

static bool goes_on(const struct climb *climb)
{
	double pace = ((double)climb->lowest - climb->to) * NS_PER_SEC /
		      (double)(climb->step_began - climb->until);

	if (!climb->steps)
		return pace > 0;
	return pace >= SLOWEST * climb_pace(climb) && pace <= FASTEST * climb_pace(climb);
}

static void end_step(struct climb *climb, int64_t now, float size, float around)
{
	if (goes_on(climb)) {
		climb->steps++;
	} else {
		climb->steps = 0;
		climb->since = climb->step_began;
		climb->from = climb->lowest;
		climb->around_from = around;
	}
	climb->until = climb->step_began;
	climb->step_began = now;
	climb->to = climb->lowest;
	climb->lowest = size;
}

void climbs_add(struct climbs *climbs, int64_t now, double size, double around)
{
	climbs->size = (float)size;
	if (size < FAR_FALL * climbs->peak) {
		climbs->earlier_peak = fmaxf(climbs->earlier_peak, climbs->peak);
		climbs->peak = 0;
		climbs->fell_at = now;
	}
	climbs->peak = fmaxf(climbs->peak, climbs->size);
	for (int scale = 0; scale < CLIMB_SCALES; scale++) {
		struct climb *climb = &climbs->of_scale[scale];

		if (step_ends(climbs, scale, now))
			end_step(climb, now, climbs->size, (float)around);
		climb->lowest = fminf(climb->lowest, climbs->size);
	}
}

/* It is on its way back up to where it has been before, like each tooth of a saw. */
static bool is_one_tooth(const struct climbs *climbs, int scale)
{
	const struct climb *climb = &climbs->of_scale[scale];

	return climbs->fell_at < climb->since + step_length(climbs, scale) &&
	       climbs->size * FAR_FALL <= climbs->earlier_peak;
}

const struct climb *climbs_longest(const struct climbs *climbs, uint32_t steps)
{
	const struct climb *longest = NULL;

	for (int scale = 0; scale < CLIMB_SCALES; scale++) {
		const struct climb *climb = &climbs->of_scale[scale];

		if (climb->steps < steps || climb->lowest < climb->to ||
		    is_one_tooth(climbs, scale))
			continue;
		if (!longest || climb->since < longest->since)
			longest = climb;
	}
	return longest;
}
