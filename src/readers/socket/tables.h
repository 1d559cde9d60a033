/*
 * Which rows `port` and `socket` have in a sample. While someone looks at `socket`, it has a row
 * for every socket. Otherwise it has those that later parts keep in this sample, as evidence; a
 * rule asks for those with `busy_rows_only`. Owners are sought only for the rows that there are.
 */
#ifndef DRILLTOP_READERS_SOCKET_TABLES_H
#define DRILLTOP_READERS_SOCKET_TABLES_H

#include "readers/socket/dump.h"
#include "readers/socket/socket.h"

/* Whether `socket` is wanted at all. If not, nothing is kept. */
bool socket_tables_want_sockets(const struct socket_pass *pass);

/* Gives a socket a row in this sample. A visitor of socket_dump() may call it. */
void socket_tables_keep(struct socket_pass *pass, const struct net_namespace *namespace,
			const struct socket_info *socket);
/* Lets a row of the sample before stay as it is, without a dump. False if there is none. */
bool socket_tables_hold(struct socket_pass *pass, uint64_t key);

/*
 * Reads a namespace's ports of TCP or UDP in this sample, if `port` is wanted. Otherwise that is
 * done at their turn. Returns 0 or an errno value.
 */
int socket_tables_read_ports(struct socket_pass *pass, struct net_namespace *namespace,
			     enum socket_protocol protocol);
/* Whether a listener of TCP had no room when they were last read. */
bool socket_tables_has_full_port(struct socket_pass *pass, const struct net_namespace *namespace);
/* Whether this is one of a screen's first samples, which do without a group that is not shown. */
bool socket_can_wait(const struct group_ref *group, const struct sample *sample);
/* The same for the ports. */
bool socket_tables_can_wait(const struct socket_pass *pass);
/* The same for a group that takes namespaces_all(), which asks every process the first time. */
bool socket_namespaces_can_wait(const struct socket_pass *pass, const struct group_ref *group);

#endif
