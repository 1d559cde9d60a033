/* Lists the sockets of one network namespace, from the best source that it has. */
#ifndef DRILLTOP_READERS_SOCKET_DUMP_H
#define DRILLTOP_READERS_SOCKET_DUMP_H

#include "readers/socket/info.h"
#include "readers/socket/namespaces.h"

/*
 * A dump of TCP's listeners, or of UDP, is cheap. One of any other state of TCP walks the kernel's
 * table of all connections, even if it finds none. The files cannot be filtered in the kernel.
 */
struct socket_query {
	enum socket_protocol protocol; /* over both IPv4 and IPv6 */
	uint32_t states;               /* SOCKET_IN() of each */
	uint16_t local_port;           /* 0 for any */
	bool without_tcp_info;         /* which takes each connection's lock */
	uint32_t fewest;               /* if there are fewer, it need not give any */
};

/*
 * Returns 0 or an errno value, which is ESRCH if the namespace has gone. After a failure, some of
 * the sockets may have been visited. While sockets come and go, the kernel can give one twice or
 * pass one over. `visit` may run on a helper thread, and must make no read that can block.
 */
int socket_dump(struct net_namespace *namespace, const struct socket_query *query,
		socket_visitor *visit, void *context);

#endif
