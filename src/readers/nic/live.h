/* Filling cards in from the running kernel. Nothing is opened until it is needed. */
#ifndef DRILLTOP_READERS_NIC_LIVE_H
#define DRILLTOP_READERS_NIC_LIVE_H

#include "readers/nic/card.h"

struct nic_live {
	struct ethtool ethtool;
	struct netqueue_sockets sockets;
	struct pace qstats_pace;
	struct buf names;
	int64_t cost; /* of the last request for values */
};

void nic_live_init(struct nic_live *live);
void nic_live_free(struct nic_live *live);

/* Fills in `about`. */
void nic_live_identify(struct nic_live *live, struct card *card);
/*
 * Begins a sample with what the kernel tells of all interfaces at once: which have changed, and
 * if they are wanted their qstats. `cards` may have NULLs in it.
 */
void nic_live_begin(struct nic_live *live, const struct sample *sample, struct card *const *cards,
		    size_t count, bool qstats);
/*
 * Whether no queue can have moved since the last read. Unless the card is watched closely, it
 * takes the channels to be as they were.
 */
bool nic_live_is_at_rest(const struct nic_live *live, const struct sample *sample,
			 const struct card *card);
/* Fills in the rest but for the IRQs. Statistics of no queue are read only for the `whole_list`. */
void nic_live_read(struct nic_live *live, const struct sample *sample, struct card *card,
		   bool whole_list);

#endif
