/*
 * The bytes that enter and leave a container's network namespace, each counted once. Where it has
 * several interfaces, its own sysfs says which sits on which. The way there leads through its root
 * filesystem, which may hang, so that is a slow read. Where sysfs is out of reach, names decide.
 */
#ifndef DRILLTOP_READERS_CGROUP_NETNS_H
#define DRILLTOP_READERS_CGROUP_NETNS_H

#include <net/if.h>

#include "model/reader.h"
#include "os/netkind.h"
#include "os/slow.h"

#define NETNS_COUNTERS(pid) PATH_OF("proc/%ju/net/dev", (uintmax_t)(pid))

struct netns_link {
	char name[IF_NAMESIZE];
	enum net_kind kind;
	uint64_t bytes[2]; /* received and sent */
};

struct netns_links {
	ARRAY(struct netns_link) all; /* but for lo */
	uint64_t signature; /* stands for the namespace, the names, and which have carried bytes */
};

/* A zeroed one is ready; its owner frees it. */
struct netns {
	struct netns_links examined; /* as sysfs last had them */
	struct slow_read *read;
};

struct netns_total {
	uint64_t bytes[2];
	uint64_t wiring; /* stands for the namespace and the interfaces that were counted */
};

/* `pid` is in the namespace that has that number. Returns 0 or an errno value. */
int netns_count(struct netns *netns, const struct sample *sample, uint64_t pid, uint64_t number,
		struct netns_total *total);
void netns_free(struct netns *netns);

void netns_capture(struct capture *capture, uint64_t pid);

#endif
