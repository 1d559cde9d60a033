/*
 * The containers that have been come across, by the path of their cgroup. They are found from a
 * path alone, so a task's container needs no walk over the cgroups.
 */
#ifndef DRILLTOP_READERS_CGROUP_CONTAINERS_H
#define DRILLTOP_READERS_CGROUP_CONTAINERS_H

#include "readers/cgroup/members.h"
#include "readers/cgroup/naming.h"

struct container {
	char *path, *id;
	struct names names; /* it always has a name of its own, if only "docker:548239c9126d" */
	bool named;         /* by its engine or by its path */
	unsigned holders;   /* it is not freed while it has any */
	int64_t found_at, started_at, used_at, name_due, search_due;

	/* network.c */
	uint64_t pid; /* of a process in it, or 0 */
	uint64_t namespace;
	uint64_t wiring; /* stands for the namespace and the interfaces that were counted last */
};

/* A zeroed one, given `mounts`, is ready for containers_begin(); its owner frees it. */
struct containers {
	struct mounts *mounts;
	const struct root *root;
	int64_t now;
	ARRAY(struct container *) all;
	struct map position_of;
	struct naming naming;
	bool renamed; /* in this sample */
	struct buf id;

	/* network.c */
	uint64_t host_namespace; /* 0 until it is looked up in this sample */
	int64_t scan_due;
};

/* Until containers_end(), names may be out of date by what has happened since. */
void containers_begin(struct containers *containers, const struct root *root, int64_t now);
void containers_end(struct containers *containers);
void containers_free(struct containers *containers);

/* What may be a container, at exactly this cgroup; or NULL. */
struct container *containers_at(struct containers *containers, const char *path);
/* Whether it is one. This keeps its names fresh. */
bool containers_confirm(struct containers *containers, struct container *container);
/* Its cgroup has gone, so it is freed after this sample unless it is used again. */
void containers_retire(const struct containers *containers, struct container *container);
/* The innermost container that a cgroup is in or is, or NULL. */
struct container *containers_around(struct containers *containers, const char *path);
/* When to try again for something that a container lacks: soon while it is young. */
int64_t containers_retry_at(const struct containers *containers, const struct container *container);

/* network.c */
struct network {
	uint64_t bytes[2]; /* received and sent */
	bool is_hosts;     /* and then it has no bytes */
	bool rewired;      /* the counters do not continue those before */
};

/* Sets `pid`, to a process in the container's own network namespace if there is one. */
void network_find_process(struct containers *containers, struct container *container);
/* Returns 0 or an errno value. */
int network_read(struct containers *containers, struct container *container,
		 struct network *network);
void network_capture(struct containers *containers, struct container *container,
		     struct capture *capture);

#endif
