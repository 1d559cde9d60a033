/* The episodes that a tracker holds: adding and dropping them, and finding them for the rules. */
#ifndef DRILLTOP_FINDINGS_EPISODES_H
#define DRILLTOP_FINDINGS_EPISODES_H

#include "findings/tracker.h"

/* Gives it copies of all that it points to, which until now was borrowed. */
void episode_own_texts(struct episode *episode);
/* It takes over the texts. Like the next, it may move the other open episodes. */
struct episode *episodes_add(struct tracker *tracker, struct episode episode);
void episodes_drop(struct tracker *tracker, uint32_t index);

#endif
