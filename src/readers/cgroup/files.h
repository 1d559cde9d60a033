/*
 * The files of a cgroup. Opening one costs six times as much as reading it, so those that are
 * read in sample after sample stay open, as far as the limit on descriptors allows.
 */
#ifndef DRILLTOP_READERS_CGROUP_FILES_H
#define DRILLTOP_READERS_CGROUP_FILES_H

#include "readers/cgroup/walk.h"

enum cgroup_file {
	V1_CPU_USAGE,
	V1_CPU_STAT,
	V1_CPU_QUOTA,
	V1_CPU_PERIOD,
	V1_CPUSET,
	V1_MEM_USAGE,
	V1_MEM_STAT,
	V1_MEM_LIMIT,
	V1_MEM_OOM,
	V1_IO_SCHEDULED,
	V1_IO_SCHEDULED_BYTES,
	V1_IO_THROTTLED_BYTES,
	V1_IO_THROTTLED_OWN_BYTES,
	V1_IO_THROTTLED_OWN_REQUESTS,
	V1_IO_LIMITS, /* the first of four */
	V1_IO_LAST_LIMIT = V1_IO_LIMITS + 3,
	V1_PIDS,
	V1_PIDS_LIMIT,
	V1_PIDS_EVENTS,
	V2_CPU_STAT,
	V2_CPU_MAX,
	V2_CPUSET,
	V2_MEM_USAGE,
	V2_MEM_STAT,
	V2_MEM_LIMIT,
	V2_MEM_HIGH,
	V2_MEM_EVENTS,
	V2_SWAP,
	V2_IO_STAT,
	V2_IO_MAX,
	V2_PIDS,
	V2_PIDS_LIMIT,
	V2_PIDS_EVENTS,
	V2_EVENTS,
	V2_PRESSURE_CPU,
	V2_PRESSURE_MEM,
	V2_PRESSURE_IO,
	CGROUP_FILES,
};

/* A file is read "of late" for so many samples. */
enum { RECENT_SAMPLES = 4 };

/* A zeroed one, given its mounts, keeps nothing open. */
struct files {
	const struct mounts *mounts;
	uint32_t frame;
	size_t kept, limit;
	int ceiling;     /* a descriptor with a higher number is among the last, and is not kept */
	struct buf text; /* the file that was read last; readers of it must leave it as it is */
	struct buf path;
	const struct node *text_of;
	enum cgroup_file text_file;
};

/* Reads into `files->text`, unless it is there already. Returns 0 or an errno value. */
int files_read(struct files *files, struct node *node, enum cgroup_file file);
/* Of two files for one purpose, the one for the version that has their controller. */
enum cgroup_file files_choose(const struct files *files, enum cgroup_file v1, enum cgroup_file v2);
/* Whether the node is in the hierarchy that this file belongs to. */
bool files_node_has(const struct files *files, const struct node *node, enum cgroup_file file);

/* Closes the node's files: all of them, or those that have not been read of late. */
void files_close(struct files *files, struct node *node, bool all);
void files_capture(const struct mounts *mounts, const struct node *node, struct capture *capture);
void files_free(struct files *files);

#endif
