/*
 * The network namespaces: those of all processes, and with privilege those that only a mount holds.
 *
 * An open file of a namespace, or a socket in it, keeps it alive. So nothing of any but the main
 * one may stay open past the sample. A pointer to a namespace does not outlast the sample either.
 */
#ifndef DRILLTOP_READERS_SOCKET_NAMESPACES_H
#define DRILLTOP_READERS_SOCKET_NAMESPACES_H

#include <sys/types.h>

#include "os/slow.h"
#include "readers/socket/counters.h"

/* How its sockets were last dumped. /proc gives them only in part. */
enum socket_listing { LISTING_NONE, LISTING_FULL, LISTING_PARTIAL, LISTING_FAILED };

struct net_namespace {
	struct net_namespace *next;
	uint64_t id;     /* as lsns shows it; where that may not be read, `number` */
	uint64_t number; /* from net_namespace_of() */
	uint64_t serial; /* unlike those two, never that of a later namespace */
	bool is_main;    /* `system` is about it: ours, or under --sysroot the tree's */
	pid_t pid;       /* its oldest process, or 0 */
	uint32_t task;   /* that one's slot in `task`, or NONE */
	uint32_t members;
	uint32_t ran_in; /* the last frame in which a member was seen to run */
	enum socket_listing listing;
	char *mount; /* as in "run/netns/blue", or NULL */
	/* Where a capture has the files of its /proc/PID/net. To read them, use the calls below. */
	char directory[ROOT_PATH_SIZE];
	struct counters counters; /* use counters_of() */

	const struct root *root;
	struct slow_pool *pool;
	struct slow_read *visit; /* one that is late */
};

extern const struct socket_part namespaces_part;

/* The main one, which costs nothing to find. It has a process only after namespaces_all(). */
struct net_namespace *namespaces_main(struct socket_pass *pass);
/* The main one, with the others behind it. The caller's group must need "task/cpu". */
struct net_namespace *namespaces_all(struct socket_pass *pass);
/* Has the next namespaces_all() look for mounts, which it otherwise does at their turn. */
void namespaces_doubt_mounts(struct socket_pass *pass);
/* That of a slot of `task`, or NULL. It needs the same. */
struct net_namespace *namespaces_of_task(struct socket_pass *pass, uint32_t task);
/* Calls `visit` with each namespace of the machine that is being captured. */
void namespaces_each_captured(struct capture *capture,
			      void (*visit)(struct capture *, struct net_namespace *));

/* The last part of its mount's path, or NULL. */
const char *namespace_name(const struct net_namespace *namespace);

/* inside.c. ESRCH says that the namespace has gone, and EPERM that it takes privilege. */

/* Opens a file of its /proc/PID/net, such as "tcp6". Returns it, or a negated errno value. */
int namespace_open(struct net_namespace *namespace, const char *name);
/* Reads such a file. Returns 0 or an errno value. */
int namespace_read(struct net_namespace *namespace, const char *name, struct buf *out);
/* The same for a file of its /proc/sys/net, such as "core/somaxconn", which takes privilege. */
int namespace_read_setting(struct net_namespace *namespace, const char *name, struct buf *out);
/*
 * Makes a netlink socket in it, which takes privilege. Returns it, or a negated errno value. In a
 * tree that is EOPNOTSUPP.
 */
int namespace_netlink(struct net_namespace *namespace, int bus);
/* These copy a file, or a setting, and say whether there was one. */
bool namespace_capture(struct capture *capture, struct net_namespace *namespace, const char *name);
bool namespace_capture_setting(struct capture *capture, struct net_namespace *namespace,
			       const char *name);

/* For the list: the ID that the kernel has for it, and the `number` of a mounted one. Or 0. */
uint64_t namespace_ask_id(struct net_namespace *namespace);
uint64_t namespace_ask_number(struct net_namespace *namespace);

#endif
