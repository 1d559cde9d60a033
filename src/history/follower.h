/* Something that reads every frame of a source, and fills in a computed table from them. */
#ifndef DRILLTOP_HISTORY_FOLLOWER_H
#define DRILLTOP_HISTORY_FOLLOWER_H

#include "history/tape.h"

/* The first member of whatever implements it. */
struct follower {
	uint32_t table;
	/* Sees each new frame, shown or not. `at` is its place on the tape, or NOWHERE. */
	void (*take)(struct follower *follower, const struct store *store, uint64_t at);
	/* Fills in the table, after the store that is shown has moved in either direction. */
	void (*show)(struct follower *follower, bool present);
	void (*free)(struct follower *follower);
};

#endif
