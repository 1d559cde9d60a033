/* Some of the flows that conntrack has, over netlink. That takes CAP_NET_ADMIN. */
#ifndef DRILLTOP_READERS_SOCKET_CONNTRACK_DUMP_H
#define DRILLTOP_READERS_SOCKET_CONNTRACK_DUMP_H

#include "os/netlink.h"
#include "os/slow.h"
#include "readers/socket/flows.h"

/* The kernel lists them in the order of a hash, so the first are a fair sample of all. */
enum { CONNTRACK_SAMPLE = 1000 };

/* The data of a slow read, since the first request may wait for a module to be loaded. */
struct conntrack_dump {
	struct netlink netlink;       /* in the namespace; the work closes it */
	ARRAY(struct flow_key) flows; /* none if it is refused */
};

extern const struct slow_kind conntrack_dump_kind;

/* Gives a flow's first packet: its source as `peer`, and its destination. False if it is damaged.
 */
bool conntrack_parse(const struct nlmsghdr *message, struct flow_key *key);

#endif
