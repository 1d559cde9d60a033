/* The namespaces that are known, and those among them that a mount holds. */
#ifndef DRILLTOP_READERS_SOCKET_NAMESPACE_SET_H
#define DRILLTOP_READERS_SOCKET_NAMESPACE_SET_H

#include "readers/socket/namespaces.h"

enum { MAIN_NAMESPACE = 0 };

/* A zeroed one is empty; its owner frees it. */
struct namespace_set {
	ARRAY(struct net_namespace *) all; /* NULL in a free place */
	struct map place_of;               /* by number */
	uint64_t last_serial;
	const struct root *root;
	struct slow_pool *pool;
};

/* Begins a sample, and returns the main namespace. */
struct net_namespace *namespace_set_begin(struct namespace_set *set, const struct root *root,
					  struct slow_pool *pool);
/* Returns the place of the one that has this number, which is added if it is new. */
uint32_t namespace_set_place(struct namespace_set *set, uint64_t number);
void namespace_set_remove(struct namespace_set *set, uint32_t place);
/* Says which process its files are reached through: with 0, none. */
void namespace_set_process(struct net_namespace *namespace, pid_t pid);
/* Finds the mounts anew, adds the namespaces that only they hold, and drops those that are gone. */
void namespace_set_list_mounts(struct namespace_set *set);
/* Whether its mount is still there. */
bool namespace_is_mounted(const struct net_namespace *namespace);
/* Sets each one's `next`, and returns the first. */
struct net_namespace *namespace_set_link(struct namespace_set *set);
void namespace_set_free(struct namespace_set *set);

#endif
