/*
 * Whether a size grows steadily. Time is cut into steps, and each step's lowest size is compared
 * with that of the step before, so what is taken and soon given back does not count. There are
 * steps of several lengths: short ones find a fast rise soon, and long ones a slow rise under
 * noise.
 */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_CLIMBS_H
#define DRILLTOP_FINDINGS_RULES_COMMON_CLIMBS_H

#include "base/util.h"

/* A rise is steady after so many like steps. */
enum { STEADY_STEPS = 5, CLIMB_SCALES = 3 };

/* A run of steps of one length. Times are of steps' starts. Floats keep a rule's memory small. */
struct climb {
	int64_t since, until; /* of its first step, and its last */
	int64_t step_began;   /* of the one that is under way */
	float from, to;       /* the lowest size in its first step, and in its last */
	float lowest;         /* in the step that is under way */
	float around_from;    /* see climbs_add() */
	uint32_t steps;
};

struct climbs {
	struct climb of_scale[CLIMB_SCALES];
	float size;
	float peak, earlier_peak; /* since it last fell far, and before that */
	int64_t fell_at, span;
};

/* `span` is the time in which the shortest steps make a steady climb. */
void climbs_begin(struct climbs *climbs, int64_t span, int64_t now, double size);
/* Whether climbs_add() would end a step. */
bool climbs_step_ends(const struct climbs *climbs, int64_t now);
/* `around` is any other figure, for a climb to keep from its start. It counts if a step ends. */
void climbs_add(struct climbs *climbs, int64_t now, double size, double around);
/* Of the climbs that have so many like steps, the one that has lasted longest; or NULL. */
const struct climb *climbs_longest(const struct climbs *climbs, uint32_t steps);

/* Per second. */
static inline double climb_pace(const struct climb *climb)
{
	return ((double)climb->to - climb->from) * NS_PER_SEC /
	       (double)(climb->until - climb->since);
}

#endif
