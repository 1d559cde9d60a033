/*
 * A reader of a made-up machine, in which random things happen. It knows what each event was (so
 * much growth, a wrap, a reset), so it can say what every figure must be without working it out
 * from the raw numbers, as the code under test has to.
 *
 *	host	total ticks
 *	item	id parent name level size load pace; bytes narrow wobbly; lanes
 */
#ifndef DRILLTOP_TESTS_WORLD_H
#define DRILLTOP_TESTS_WORLD_H

#include "harness.h"

enum { WORLD_LIMIT = 400 };

struct world_options {
	unsigned items;  /* how many there may be; with fewer than before, the rest die */
	unsigned active; /* the percentage of groups that are read in a frame */
};

extern struct world_options world_options;
extern const struct reader world_reader;

/* Seeds the generator and opens a rig on a new world. */
void world_open(struct rig *rig, uint64_t seed, struct world_options options);
/* From now on the world has the fields of world_extras.h too. */
void world_add_extras(void);
/* Takes a sample after an uneven interval, which now and then is zero. */
void world_step(struct rig *rig);
/* Checks every row and figure. A keyframe is not `timed`: it has values, but no rates. */
void world_check(const struct store *store, bool timed);

#endif
