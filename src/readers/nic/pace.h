/*
 * Backing off from a source that is slow to read, as one that asks a card's firmware is. It is
 * read in two samples in a row, which gives true rates for one interval, and then left to rest.
 * A zeroed pace is that of a source not yet read.
 */
#ifndef DRILLTOP_READERS_NIC_PACE_H
#define DRILLTOP_READERS_NIC_PACE_H

#include "model/reader.h"

struct pace {
	int64_t costs[3]; /* of the last reads, the newest first */
	int64_t rest_until;
	uint32_t frame; /* of the last read */
	bool backed_off;
};

bool pace_allows(const struct pace *pace, const struct sample *sample);
/* Whether the last read took long enough to count toward backing off. */
bool pace_is_suspect(const struct pace *pace);
/* Records a read that has just ended, and took `cost`. */
void pace_note(struct pace *pace, const struct sample *sample, int64_t cost);

#endif
