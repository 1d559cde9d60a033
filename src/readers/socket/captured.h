/*
 * How a capture keeps what a dump gave: tcp.dump, udp.dump and unix.dump, among the files of their
 * namespace. A line is one socket, as words NAME=VALUE in any order. What is missing is left out.
 *
 *	key=7 state=10 local=0.0.0.0 local.port=80 inode=4711 waiting=3 backlog=128
 */
#ifndef DRILLTOP_READERS_SOCKET_CAPTURED_H
#define DRILLTOP_READERS_SOCKET_CAPTURED_H

#include "readers/socket/dump.h"

#define CAPTURED_NAME(protocol) PATH_OF("%s.dump", socket_protocol_name(protocol))

/* Appends a line, with its newline. */
void captured_format(struct buf *out, const struct socket_info *socket);
/* Reads a line into a socket that socket_info_clear() has made. False if it is malformed. */
bool captured_parse(char *line, struct socket_info *socket);
/* Visits the sockets in every state. Returns 0 or an errno value. */
int captured_dump(struct net_namespace *namespace, enum socket_protocol protocol,
		  socket_visitor *visit, void *context);

/* capture.c: writes those files, and the descriptors that lead to sockets. */
void sockets_capture(struct capture *capture);

#endif
