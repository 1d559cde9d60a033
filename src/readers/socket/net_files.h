/*
 * Sockets from /proc/PID/net, which anyone may read. The files have no cookie, no count of bytes
 * and no listener's backlog, and of TCP no drops.
 */
#ifndef DRILLTOP_READERS_SOCKET_NET_FILES_H
#define DRILLTOP_READERS_SOCKET_NET_FILES_H

#include "readers/socket/dump.h"

/* It may visit more than the query asks for. Returns 0 or an errno value. */
int net_files_dump(struct net_namespace *namespace, const struct socket_query *query,
		   socket_visitor *visit, void *context);

/* Reads a line into a socket that socket_info_clear() has made. False if it is no socket's. */
bool net_files_parse(char *line, struct socket_info *socket);

#endif
