/*
 * Moving a store to another frame of a tape by the cheapest way: on from the frame that it has,
 * back from there by undoing frames, or afresh from a keyframe. All three give the same figures.
 */
#ifndef DRILLTOP_HISTORY_SEEK_H
#define DRILLTOP_HISTORY_SEEK_H

#include "history/tape.h"

/*
 * As tape_play(), for a store with all its rows. Of `shown` it needs the values, not the deltas.
 */
uint64_t seek_and_play(struct tape *tape, struct store *store, uint64_t shown, uint64_t from,
		       uint64_t to, const struct playing *playing);

#endif
