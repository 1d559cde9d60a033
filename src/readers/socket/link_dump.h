/* What only netlink says of a namespace's interfaces: their state, their kind and their qdiscs. */
#ifndef DRILLTOP_READERS_SOCKET_LINK_DUMP_H
#define DRILLTOP_READERS_SOCKET_LINK_DUMP_H

#include <net/if.h>

#include "os/netkind.h"
#include "os/netqueue.h"

/* A number that is not known is MISSING. */
struct link_details {
	uint64_t index;
	uint64_t master, parent; /* the indices of others in its namespace */
	uint64_t outer;          /* that of its other end or its parent, in another namespace */
	char name[IF_NAMESIZE];
	const char *state; /* a constant, or NULL */
	enum net_kind kind;
	bool is_bonded, is_addressed;
	uint64_t losses;            /* of its carrier */
	uint64_t drops[NETIF_DIRS]; /* by its tc filters, and by its root qdisc */
	uint64_t megabits;          /* this and the next are for hardware only */
	char driver[33];
};

/* The data of a slow read, since each request takes the RTNL lock. */
struct link_dump {
	struct netqueue_sockets sockets; /* `route` is in the namespace; the work closes it */
	ARRAY(struct link_details) links;
	int problem; /* an errno value */
};

extern const struct slow_kind link_dump_kind;

/* Takes one message of a dump of links. False if it is damaged. */
bool link_parse(const struct nlmsghdr *message, struct link_details *link);
/* The link of that name, or NULL. */
const struct link_details *link_dump_find(const struct link_dump *dump, const char *name);
/* The name of a link's bond or bridge, or else of one that is made on it; empty if there is none.
 */
const char *link_dump_upper(const struct link_dump *dump, const struct link_details *link);

#endif
