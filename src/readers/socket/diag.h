/* Sockets from the kernel's sock_diag, which needs no privilege. */
#ifndef DRILLTOP_READERS_SOCKET_DIAG_H
#define DRILLTOP_READERS_SOCKET_DIAG_H

#include "os/netlink.h"
#include "readers/socket/dump.h"

/* Returns 0 or an errno value. */
int diag_dump(struct net_namespace *namespace, const struct socket_query *query,
	      socket_visitor *visit, void *context);
/* Whether that value says that there is no module for the protocol, or that it is forbidden. */
bool diag_is_absent(int problem);

/* Reads one message into a socket that socket_info_clear() has made. False if it is malformed. */
bool diag_parse(const struct nlmsghdr *message, struct socket_info *socket);

#endif
