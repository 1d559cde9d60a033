/* Dumps and notices over netlink. A socket is opened when first used, and its owner closes it. */
#ifndef DRILLTOP_OS_NETLINK_H
#define DRILLTOP_OS_NETLINK_H

#include <libmnl/libmnl.h>

#include "base/util.h"

/* Start it as (struct netlink){ .bus = NETLINK_ROUTE }. */
struct netlink {
	int bus;
	struct mnl_socket *socket;
	char *buffer;
	int received; /* bytes in it */
	uint32_t sequence;
};

void netlink_close(struct netlink *netlink);
/*
 * Takes over a socket, such as one of another namespace. Returns 0 or an errno value. After any
 * failure that socket is closed, and a further request would go to our own namespace.
 */
int netlink_adopt(struct netlink *netlink, int fd);

/* Begins a request with a zeroed header of that size. The caller may add attributes to it. */
struct nlmsghdr *netlink_request(struct netlink *netlink, uint16_t type, size_t header_size);
/* The same for a generic family's command. */
struct nlmsghdr *netlink_command(struct netlink *netlink, uint16_t family, uint8_t command);
/* Sends that request, and calls `visit` with each answer. Returns 0 or an errno value. */
int netlink_dump(struct netlink *netlink, void (*visit)(void *, const struct nlmsghdr *),
		 void *context);

/*
 * The steps of a dump, for a caller that watches over the two which can block. Each returns 0 or an
 * errno value. The last two are repeated for as long as the last returns NETLINK_MORE instead.
 */
enum { NETLINK_MORE = -1 };
int netlink_send(struct netlink *netlink);
int netlink_receive(struct netlink *netlink);
int netlink_deliver(struct netlink *netlink, void (*visit)(void *, const struct nlmsghdr *),
		    void *context);

/*
 * Calls `visit` with each notice sent to those groups since the call before, without waiting.
 * ENOBUFS says that some were lost. Such a socket is of no use for dumps.
 */
int netlink_listen(struct netlink *netlink, unsigned groups,
		   void (*visit)(void *, const struct nlmsghdr *), void *context);

/* The number of a generic family, or 0. */
uint16_t netlink_family(struct netlink *netlink, const char *name);

/* An attribute's number, which is 4 or 8 bytes wide; UINT64_MAX if it is neither. */
uint64_t netlink_uint(const struct nlattr *attribute);

/* Some bytes of a message: attributes, one after another, or the contents of one. */
struct netlink_part {
	const char *at;
	size_t size;
};

/* Those behind a header of that size. There are none if the message is shorter. */
struct netlink_part netlink_attributes(const struct nlmsghdr *message, size_t header_size);
/* The contents of the one of that type. It has none if there is no such attribute. */
struct netlink_part netlink_find(struct netlink_part within, uint16_t type);

#endif
