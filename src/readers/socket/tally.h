/*
 * What the counters of some sockets stood at when they were last seen, so that a total over them
 * can follow their gains, and neither falls when one ends nor jumps when a dump passes one over.
 */
#ifndef DRILLTOP_READERS_SOCKET_TALLY_H
#define DRILLTOP_READERS_SOCKET_TALLY_H

#include "base/map.h"
#include "base/mem.h"

enum { TALLY_COUNTERS = 2 };

struct tally_entry {
	uint64_t key;
	uint64_t counters[TALLY_COUNTERS]; /* for its user; 0 in a new entry */
	uint32_t row;                      /* the same; NONE in a new entry */
	uint32_t seen_in;                  /* a round; 0 in a new entry */
};

/* A zeroed one is empty; its owner frees it. Its user counts the rounds, one for each dump. */
struct tally {
	ARRAY(struct tally_entry) entries;
	struct map position_of;
	uint32_t round;
};

/* Makes the entry if there is none. The pointer lasts until the next call. */
struct tally_entry *tally_entry(struct tally *tally, uint64_t key);
/* Moves one counter on, and returns its gain. */
uint64_t tally_advance(struct tally_entry *entry, int counter, uint64_t now);
void tally_remove(struct tally *tally, uint64_t key);
/* After a round that did not fail: forgets those that the last few have not seen. */
void tally_sweep(struct tally *tally);
void tally_free(struct tally *tally);

#endif
