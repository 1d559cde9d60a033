/* The TCP, UDP and Unix sockets of some network namespaces, as they were at one moment. */
#ifndef DRILLTOP_READERS_FILES_ADDRESSES_H
#define DRILLTOP_READERS_FILES_ADDRESSES_H

#include "readers/socket/namespace_set.h"

/* A zeroed one is empty; its owner frees it. */
struct addresses {
	ARRAY(struct listed_socket) sockets;
	struct buf names;    /* of the Unix ones */
	struct map by_inode; /* places in `sockets` */
	struct map by_ends;
	struct map dumped; /* the namespaces, by their numbers */
	struct namespace_set namespaces;
	bool only_unix;
};

/* Forgets all sockets. */
void addresses_clear(struct addresses *addresses);
/*
 * Adds those of the namespace that has this number, from net_namespace_of(), unless they are there.
 * `pid` is a process in it. Returns what that has cost, in links that could be read in the same
 * time. Not within a pass.
 */
int64_t addresses_add(struct addresses *addresses, const struct sample *sample, uint64_t netns,
		      pid_t pid);

/* The inode of the socket at the other end; 0 if there is none, and MISSING if we may not know. */
uint64_t addresses_other_end(const struct addresses *addresses, uint64_t inode);
/* As peers_put_addresses(). */
bool addresses_put(const struct addresses *addresses, uint64_t inode, struct buf *out);

void addresses_free(struct addresses *addresses);

#endif
