/* The table `queue`, merged from a card's sources, and what it adds up to in the table `net`. */
#ifndef DRILLTOP_READERS_NET_QUEUE_H
#define DRILLTOP_READERS_NET_QUEUE_H

#include "readers/net/card.h"

enum queue_group {
	QUEUE_ID,
	QUEUE_TRAFFIC,
	QUEUE_TROUBLE,
	QUEUE_SHARE,
	QUEUE_BYTE_SHARE,
	QUEUE_IRQ,
	QUEUE_NET, /* this and the rest are in the table `net` */
	QUEUE_NET_QDISC,
	QUEUE_NET_FILTER,
	QUEUE_NET_CARD,
	QUEUE_GROUPS,
};

struct queue_table {
	struct group_ref groups[QUEUE_GROUPS];
	uint32_t net_received; /* the field of `net` */
	struct buf text;
};

struct queue_row;

/* The rows of one direction. */
struct queue_way {
	ARRAY(struct queue_row) rows; /* by index */
	uint64_t packets, bytes;      /* the totals that shares are of */
	uint64_t peak;
};

/* One interface's rows. A zeroed one has none. */
struct queue_rows {
	struct queue_way ways[NETIF_DIRS];
	bool gained;   /* a receive queue did in the sample before */
	bool bypassed; /* packets are arriving, but by no queue */
};

void queue_declare(struct schema *schema, const char *reader);
void queue_open(struct queue_table *queues, struct store *store);
void queue_close(struct queue_table *queues);

/* Whether any figure of an interface's queues is shown, sorted by, filtered by or reported. */
bool queue_is_watched(const struct queue_table *queues, const struct sample *sample,
		      const struct queue_rows *rows, uint32_t net_slot);

struct queue_pass {
	struct queue_table *queues;
	const struct sample *sample;
	struct card *card;
	struct queue_rows *rows;
	uint32_t net_slot;
	bool refresh; /* store even what has not changed: the name has, or the demand */
};

void queue_put(const struct queue_pass *pass);
/* Says that nothing has moved, so that only the card's root qdisc was read. */
void queue_confirm(const struct queue_pass *pass);
/* Leaves the rows, with their figures missing. It needs no card. */
void queue_put_unanswered(const struct queue_pass *pass);
/* Frees the rows, and with `queues` takes them out of the table. */
void queue_drop(const struct queue_table *queues, struct queue_rows *rows);

#endif
