/*
 * The last figures of TCP connections, which the kernel announces as it frees each. A dump misses
 * those, and whole connections that lie between two dumps. While anyone listens, each close costs
 * the kernel some work, so listen only on demand.
 *
 * The socket is in our own namespace, and hears others as notices.h says.
 */
#ifndef DRILLTOP_READERS_SOCKET_ENDINGS_H
#define DRILLTOP_READERS_SOCKET_ENDINGS_H

#include "readers/socket/info.h"
#include "readers/socket/namespaces.h"

/* A zeroed one is ready; its owner frees it. */
struct endings {
	int fd;
	bool is_open, hears_others;
	bool has_lost;    /* some announcements, in the last read */
	struct map heard; /* the serials of the namespaces that the last read covered */
};

/* Visits the connections that have ended since the call before. The first call only subscribes. */
void endings_read(struct endings *endings, struct socket_pass *pass, socket_visitor *visit,
		  void *context);
/* Whether the last read had every one of that namespace. */
bool endings_are_whole(const struct endings *endings, const struct net_namespace *namespace);
void endings_free(struct endings *endings);

#endif
