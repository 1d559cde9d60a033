/*
 * What is known of one interface, which is to say of one row of `net`. live.c or tree.c fills it
 * in at each sample, and queue.c and nicstat.c make rows of it.
 */
#ifndef DRILLTOP_READERS_NET_CARD_H
#define DRILLTOP_READERS_NET_CARD_H

#include "model/reader.h"
#include "os/ethtool.h"
#include "readers/net/pace.h"
#include "readers/net/statistics.h"

/* Of those that have a figure, the first gives it. */
enum card_source { SOURCE_QSTATS, SOURCE_ETHTOOL, SOURCE_MQ, SOURCE_COUNT };

/* How much the running kernel is asked about a card. */
enum card_plan {
	PLAN_NOTHING,
	PLAN_DRIVER,   /* `about` alone */
	PLAN_QDISC,    /* the root's counts, which are part of each plan below */
	PLAN_CHANNELS, /* whether they are as before; if not, it becomes PLAN_QUEUES */
	PLAN_QUEUES,
	PLAN_WHOLE_LIST, /* the statistics too, even if none is of a queue */
};

struct card {
	char *name;
	uint64_t ifindex;
	struct ethtool_about about; /* its texts are empty if unknown */
	struct statistics list;
	int problem; /* an errno value if this sample failed to read the list */
	struct counts sources[SOURCE_COUNT];
	struct counts qdisc;              /* as netqueue_dump_roots() gives them */
	uint32_t in_use[NETIF_DIRS];      /* queues; 0 if unknown */
	ARRAY(uint32_t) irqs[NETIF_DIRS]; /* by queue; NONE if unknown */
	bool in_sysfs;
	/* This sample looked afresh at what seldom changes, so the IRQs are due too. */
	bool examined;
	bool reshaped; /* this sample found other names or channels than the one before */

	/* On the live system alone. */
	uint64_t row_id;
	enum card_plan plan;
	struct pace pace;
	uint32_t channels[NETIF_DIRS];
	uint64_t queues_mark;
	bool identified;
	bool slow; /* one of its sources is being backed off from */
};

struct card *card_new(const char *name, uint64_t ifindex);
/* It may be NULL. */
void card_free(struct card *card);

bool card_has_flag(const struct card *card, enum driver_flag flag);
/* Whether any source has figures of its queues, or of what the card loses. */
bool card_has_counts(const struct card *card);
/* Whether the interface's counters are a probe for its queues: they move if a queue's packets do.
 */
bool card_moves_with_interface(const struct card *card);
/* How far the numbers of the queues in use go, in each direction. */
void card_count_queues(const struct card *card, size_t counts[NETIF_DIRS]);

uint32_t card_irq(const struct card *card, enum netif_dir dir, size_t index);
/* The first that is given for a queue stays. */
void card_set_irq(struct card *card, enum netif_dir dir, size_t index, uint32_t irq);

#endif
