/* Questions about the network interfaces of our own namespace that /proc does not answer. */
#ifndef DRILLTOP_OS_NETIF_H
#define DRILLTOP_OS_NETIF_H

#include "base/util.h"

/* A socket to ask through, which the caller closes; -1 if there is none. It sends nothing. */
int netif_open(void);
/* The interface's index, or 0. Unlike sysfs, this cannot belong to another namespace. */
uint64_t netif_index(int socket, const char *name);

#endif
