/* The cgroup hierarchies that a root has mounted: one for v2, and one for each set of v1's. */
#ifndef DRILLTOP_READERS_CGROUP_MOUNTS_H
#define DRILLTOP_READERS_CGROUP_MOUNTS_H

#include "base/map.h"
#include "model/demand.h"
#include "os/capture.h"

/* Those that matter here. Where a task's cgroups differ, the earlier one speaks for it. */
enum controller {
	CONTROLLER_CPUACCT,
	CONTROLLER_CPU,
	CONTROLLER_PIDS,
	CONTROLLER_BLKIO,
	CONTROLLER_V2, /* whichever controllers it has, and CPU time and pressure besides */
	CONTROLLER_MEMORY,
	CONTROLLER_SYSTEMD,
	CONTROLLER_CPUSET,
	CONTROLLER_COUNT,
};

struct hierarchy {
	char *mount; /* in the root, as "sys/fs/cgroup" */
	struct root dir;
	unsigned controllers; /* a bit for each */
	bool in_kernel;       /* not a copy in a tree */
	bool from_root;       /* it is mounted from the kernel's root, and not a namespace's */
	/* The cgroup at the mount point: "" for the root, "/docker/ID" in some containers. */
	char *top;
	/*
	 * Paths in /proc are relative to the root of our cgroup namespace. Where that lies below
	 * the mount point, this is by how many levels, and `origin` is its path once it is known.
	 */
	unsigned origin_depth;
	char *origin;
	/* Kept by the walk. */
	uint64_t newest_inode;
	uint64_t surplus; /* how many more cgroups the kernel counted than were found */
	uint64_t watched; /* the kernel's count, if inotify has watched since it was taken */
	bool uncounted;
};

/* A zeroed one has none; its owner frees it. */
struct mounts {
	struct hierarchy at[CONTROLLER_COUNT];
	uint32_t count;
	uint64_t signature; /* of the lines of mountinfo that they came from */
	int problem;        /* why one that is listed could not be opened */
};

/* Looks again. For a mounted procfs, nothing is opened again unless its mounts have changed. */
void mounts_find(struct mounts *mounts, const struct root *root, cgroup_lister *list);
void mounts_free(struct mounts *mounts);
/* Writes a mountinfo that lists them and nothing else. */
void mounts_capture(const struct mounts *mounts, struct capture *capture);

/* The index of the hierarchy that has this controller, or NONE. */
uint32_t mounts_index(const struct mounts *mounts, enum controller controller);
/* As /proc/PID/cgroup has it. */
const char *mounts_controller_name(enum controller controller);
/* The bits for a list such as "rw,cpu,cpuacct" or "name=systemd". */
unsigned mounts_parse_controllers(const char *list);
/* Sets `out` to the path of a cgroup's file below `dir`. False if it is not under the mount. */
bool hierarchy_path(const struct hierarchy *hierarchy, const char *cgroup, const char *file,
		    struct buf *out);

/*
 * How many cgroups the kernel says that it has, or 0. On v1 that includes dying and hidden ones,
 * and one file has it for all hierarchies: that is kept in `counts`, and read if that is empty.
 */
uint64_t hierarchy_count(const struct hierarchy *hierarchy, const struct root *root,
			 struct buf *counts);

#endif
