/*
 * Netlink's notices from other network namespaces. A socket in one would keep it alive. But with
 * privilege, a socket in ours hears each that has an ID in ours, as any has that a veth leads to.
 */
#ifndef DRILLTOP_READERS_SOCKET_NOTICES_H
#define DRILLTOP_READERS_SOCKET_NOTICES_H

#include <sys/types.h>

#include "os/netlink.h"

enum { NO_ORIGIN = -1 };

struct notice {
	union {
		struct nlmsghdr header;
		char bytes[2048];
	} message;
	int32_t origin; /* the ID of the namespace that it comes from, or NO_ORIGIN */
};

/* The ID that our namespace has for that of a process, or NO_ORIGIN. */
int32_t notice_origin_of(struct netlink *route, pid_t pid);

/* Each returns 0 or an errno value. */
int notices_hear_others(int fd);
/* It does not wait. ENOBUFS says that some were lost. */
int notice_receive(int fd, struct notice *notice);

#endif
