/* Filling cards in from the running kernel. Nothing is opened until it is needed. */
#ifndef DRILLTOP_READERS_NIC_LIVE_H
#define DRILLTOP_READERS_NIC_LIVE_H

#include "readers/nic/card.h"

struct nic_live {
	struct ethtool ethtool;
	struct netqueue_sockets sockets;
	struct pace qstats_pace;
	struct buf names;
};

/* What a read is for, beyond the queues. */
enum live_need {
	NEED_LIST = 1 << 0, /* all of the driver's statistics */
	NEED_MQ = 1 << 1,   /* look for an mq qdisc even if there was none before */
};

void nic_live_init(struct nic_live *live);
void nic_live_free(struct nic_live *live);

/* Fills in `about`. */
void nic_live_identify(struct nic_live *live, struct card *card);
/* Whether it is time for the next read to look afresh at what seldom changes. */
bool nic_live_is_due(const struct card *card, const struct sample *sample);
/* Fills in the rest, but for the qstats and the IRQs. */
void nic_live_read(struct nic_live *live, const struct sample *sample, struct card *card,
		   unsigned needs);
/* One dump has every interface's qstats. `cards` may have NULLs in it. */
void nic_live_read_qstats(struct nic_live *live, const struct sample *sample,
			  struct card *const *cards, size_t count);

#endif
