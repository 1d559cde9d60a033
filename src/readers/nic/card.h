/*
 * What is known of one interface, which is to say of one row of `net`. live.c or tree.c fills it
 * in at each sample, and queue.c and nicstat.c make rows of it.
 */
#ifndef DRILLTOP_READERS_NIC_CARD_H
#define DRILLTOP_READERS_NIC_CARD_H

#include "os/ethtool.h"
#include "readers/nic/pace.h"
#include "readers/nic/statistics.h"

/* Of those that have a figure, the first gives it. */
enum card_source { SOURCE_QSTATS, SOURCE_ETHTOOL, SOURCE_MQ, SOURCE_COUNT };

struct card {
	char *name;
	uint64_t ifindex;
	struct ethtool_about about; /* its texts are empty if unknown */
	struct statistics list;
	int problem; /* an errno value if this sample failed to read the list */
	struct counts sources[SOURCE_COUNT];
	uint32_t in_use[NETIF_DIRS];      /* queues; 0 if unknown */
	ARRAY(uint32_t) irqs[NETIF_DIRS]; /* by queue; NONE if unknown */
	bool in_sysfs;
	/* This sample looked afresh at what seldom changes, so the IRQs are due too. */
	bool examined;
	bool reshaped; /* this sample found other names or channels than the one before */

	/* On the live system alone. */
	struct pace pace;
	uint32_t channels[NETIF_DIRS];
	uint64_t queues_mark;
	int64_t examine_at;
	bool identified;
	bool idle;    /* the interface's counters have not moved, and no more is wanted of it */
	bool closely; /* it or its queues are in sight, sorted by or in a report */
	bool dormant; /* since it was examined it has been idle, and nobody has looked at queues */
};

void card_init(struct card *card, const char *name, uint64_t ifindex);
void card_free(struct card *card);

bool card_has_flag(const struct card *card, enum driver_flag flag);
/* How far the numbers of the queues in use go, in each direction. */
void card_count_queues(const struct card *card, size_t counts[NETIF_DIRS]);

uint32_t card_irq(const struct card *card, enum netif_dir dir, size_t index);
/* The first that is given for a queue stays. */
void card_set_irq(struct card *card, enum netif_dir dir, size_t index, uint32_t irq);

#endif
