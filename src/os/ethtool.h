/*
 * What `ethtool -i`, `-l` and `-S` ask a driver, none of which needs privilege. Functions return
 * 0 or an errno value. The caller owns the socket; a zeroed area is empty.
 */
#ifndef DRILLTOP_OS_ETHTOOL_H
#define DRILLTOP_OS_ETHTOOL_H

#include "os/netif.h"

struct ethtool {
	int socket;
	char *area; /* where the kernel writes lists */
	size_t size;
};

struct ethtool_about {
	char driver[33], version[33], firmware[33], bus[33];
};

void ethtool_free(struct ethtool *ethtool);

int ethtool_about(const struct ethtool *ethtool, const char *name, struct ethtool_about *about);
/* The channels in use that have a queue in each direction; zeros after a failure. */
int ethtool_channels(const struct ethtool *ethtool, const char *name, uint32_t counts[NETIF_DIRS]);

/* The statistics' names, without blanks around them, each followed by a NUL. */
int ethtool_names(struct ethtool *ethtool, const char *name, struct buf *names);
/* Their values, valid until the next call. EAGAIN if there are no longer `count` of them. */
int ethtool_values(struct ethtool *ethtool, const char *name, size_t count,
		   const uint64_t **values);

#endif
