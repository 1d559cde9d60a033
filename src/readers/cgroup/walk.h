/* The cgroups of all hierarchies as one tree: a path that several of them have is one node. */
#ifndef DRILLTOP_READERS_CGROUP_WALK_H
#define DRILLTOP_READERS_CGROUP_WALK_H

#include "base/mem.h"
#include "readers/cgroup/mounts.h"

struct container;
struct kept_files;

enum node_fate {
	NODE_SAME,
	NODE_ALTERED, /* it came, went or was made again in some hierarchies, but not in all */
	NODE_FOUND,   /* new to us, or made again */
	NODE_CREATED, /* the same, and known to be younger than the walk before */
	NODE_GONE,
};

/* A limit as one cgroup's file has it. */
struct setting {
	uint64_t amount;  /* MISSING for none */
	uint32_t read_in; /* a frame */
	int problem;
};

/* What refresh.c and limits.c know from earlier reads. */
struct node_past {
	uint64_t cpu_time, io_bytes, mem_usage, mem_ceiling;
	uint32_t read_in; /* the last frame in which more than its probes was read */
	uint32_t quiet;   /* groups that are known not to have changed in this sample */
	bool changed;     /* in the last sample */
	bool kills_counted, kills_jumped;
	uint32_t kills_since; /* the frame in which they were first counted */
	int kills_problem;
	uint64_t kills_own, kills; /* on v1: without those below it, and with them */
	struct setting cpu_limit, mem_limit, pids_limit;
	const struct node *throttled_by; /* of a container: another cgroup, whose quota holds it */
	bool throttling_read;
};

struct node {
	char *path;
	struct node *parent; /* NULL at the top of what is mounted */
	enum node_fate fate;
	uint8_t present, leaf;   /* a bit for each hierarchy */
	uint8_t seen, kept, old; /* the same, during a walk: found; unchanged; not just created */
	uint64_t inodes[CONTROLLER_COUNT];

	/* For files.c. */
	struct kept_files *files;
	uint64_t absent; /* a bit for each file */

	struct io_limits *io_limits; /* for io_limits.c; NULL while none is set */

	/* For rows.c. */
	uint32_t slots[2]; /* as a cgroup and as a container, or NONE */
	struct container *container;
	struct node *payload; /* the child where crun puts a container's processes and limits */
	uint64_t id_key;
	struct node_past past;
};

/* A zeroed one is empty. */
struct walk {
	ARRAY(struct node *) nodes; /* parents come before their children */
	struct map position_of;
	struct buf path, below, watch_path;
	struct buf counts; /* for hierarchy_count() */
	int inotify;       /* a descriptor, plus one */
	int watches;       /* how many it has made */
	bool unwatched;    /* a user has few inotify instances, so do without */
};

enum walk_manner {
	WALK_AFRESH,
	WALK_ON,  /* the walk before was in the last sample */
	WALK_LAX, /* the same, and in rare cases a leaf's first child waits for a WALK_ON */
};

/* Sets each node's fate, adding nodes for new cgroups. */
void walk_update(struct walk *walk, struct mounts *mounts, const struct root *root,
		 enum walk_manner manner);
/* Frees the nodes that are gone. What others hung on them must have been released. */
void walk_forget_gone(struct walk *walk);
void walk_free(struct walk *walk);

/*
 * Calls `visit` with a cgroup of one hierarchy and then with those below it, skipping the ones
 * below any for which it returns false. Returns false if some that exist could not be listed.
 */
bool walk_below(const struct hierarchy *hierarchy, const char *cgroup,
		bool (*visit)(void *context, const char *cgroup), void *context);

#endif
