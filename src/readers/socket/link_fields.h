/* The table `link`. Its fields have the names of those in `net`, so one rule can judge both. */
#ifndef DRILLTOP_READERS_SOCKET_LINK_FIELDS_H
#define DRILLTOP_READERS_SOCKET_LINK_FIELDS_H

#include "os/netif.h"
#include "readers/socket/socket.h"

/* The first comes from net/dev, and the others from netlink. */
enum link_group { LINK_COUNTERS, LINK_STATES, LINK_DEVICES, LINK_GROUPS };

/* The first group begins with the columns of net/dev. */
enum { LINK_KEY = NETIF_COLUMNS, LINK_NAME, LINK_NETNS, LINK_NAMESPACE, LINK_COUNTER_FIELDS };
enum { LINK_SPEED, LINK_QDISC_DROPS, LINK_FILTER_DROPS, LINK_OUTER, LINK_KIND, LINK_DRIVER };

extern const struct group_spec link_groups[LINK_GROUPS];
extern const struct outline link_outline[];

void link_fields_declare(struct schema *schema);

#endif
