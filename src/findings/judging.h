/* One frame: shows its rows to the rules' judges, and notes what they find in the episodes. */
#ifndef DRILLTOP_FINDINGS_JUDGING_H
#define DRILLTOP_FINDINGS_JUDGING_H

#include "findings/tracker.h"

/* What has been so for all of the watching is listed at once, if that is at least this long. */
#define GLANCE (200 * NS_PER_MS)
/* Bounds a step of the clock, whatever a recording claims. */
#define LONGEST_STEP (2 * 86400 * NS_PER_SEC)

static inline bool trigger_is_event(const struct bound_trigger *bound)
{
	return bound->rule->event || bound->trigger->event;
}

enum verdict judge_row(struct look *look, const struct bound_trigger *bound, uint32_t slot);
/* In a tracker's first frame, that is all the rows of the trigger's table. */
void judge_changed_rows(struct look *look, const struct bound_trigger *bound);

#endif
