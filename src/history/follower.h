/* Something that reads every frame of a source, and fills in a computed table from them. */
#ifndef DRILLTOP_HISTORY_FOLLOWER_H
#define DRILLTOP_HISTORY_FOLLOWER_H

#include "history/tape.h"

/* The first member of whatever implements it. */
struct follower {
	uint32_t table;
	/* Sees each new frame, shown or not. `at` is its place on the tape, or NOWHERE. */
	void (*take)(struct follower *follower, const struct store *store, uint64_t at);
	/*
	 * Before the store that is shown moves to `at`: the first of the frames up to there that
	 * `retake` has to see on the way, or NOWHERE if it needs none.
	 */
	uint64_t (*prepare)(struct follower *follower, uint64_t at);
	bool (*retake)(void *follower, const struct store *store,
		       uint64_t at); /* as in `playing` */
	/* Fills in the table, after the store that is shown has moved in either direction. */
	void (*show)(struct follower *follower, bool present);
	void (*free)(struct follower *follower);
};

#endif
