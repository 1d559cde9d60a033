/*
 * The counts that netlink has: the drivers' own by queue (qstats, since Linux 6.9), those of the
 * classes of an `mq` qdisc, and those of a root qdisc. None needs privilege. Dumps return 0 or an
 * errno value.
 */
#ifndef DRILLTOP_OS_NETQUEUE_H
#define DRILLTOP_OS_NETQUEUE_H

#include "os/netif.h"
#include "os/netlink.h"

enum netqueue_figure {
	NETQUEUE_PACKETS,
	NETQUEUE_BYTES,
	NETQUEUE_DROPS,
	NETQUEUE_STOPS,
	NETQUEUE_BACKLOG,
	NETQUEUE_BACKLOG_BYTES,
	NETQUEUE_FIGURES,
};

/* What one source says of one queue. */
struct netqueue {
	uint64_t ifindex, index;
	enum netif_dir dir;
	uint16_t root, leaf;           /* of a class: its qdisc's number, and its child's */
	uint64_t of[NETQUEUE_FIGURES]; /* UINT64_MAX where it has none */
};

typedef void netqueue_visitor(void *context, const struct netqueue *queue);

struct netqueue_sockets {
	struct netlink route, generic;
	uint16_t family;
	bool family_sought;
};

void netqueue_init(struct netqueue_sockets *sockets);
void netqueue_close(struct netqueue_sockets *sockets);

/* A queue with no figures. */
struct netqueue netqueue_blank(enum netif_dir dir, uint64_t index);

/*
 * Calls `changed` with each interface whose link or qdiscs the kernel has spoken of since the call
 * before, without waiting. False if some notices were lost. `notices` is a socket of NETLINK_ROUTE.
 */
bool netqueue_watch(struct netlink *notices, void (*changed)(void *, uint64_t ifindex),
		    void *context);

/* Every queue of every interface that is up and whose driver keeps qstats. */
int netqueue_dump_qstats(struct netqueue_sockets *sockets, netqueue_visitor *visit, void *context);
/*
 * Under mq, mqprio or taprio, a class for each transmit queue that was allocated, in use or not.
 * Drops have 32 bits, and so have packets before Linux 5.5.
 */
int netqueue_dump_classes(struct netqueue_sockets *sockets, uint64_t ifindex,
			  netqueue_visitor *visit, void *context);
/* Every root qdisc as transmit queue 0, and every ingress or clsact qdisc as receive queue 0. */
int netqueue_dump_roots(struct netqueue_sockets *sockets, netqueue_visitor *visit, void *context);

/* These take a qdisc's kind, such as "tbf". */
bool netqueue_has_class_per_queue(const char *kind);
bool netqueue_holds_packets(const char *kind);

#endif
