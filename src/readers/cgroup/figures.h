/* The fields that `cgroup` and `container` share, and how each group is read on v1 and on v2. */
#ifndef DRILLTOP_READERS_CGROUP_FIGURES_H
#define DRILLTOP_READERS_CGROUP_FIGURES_H

#include "model/reader.h"
#include "readers/cgroup/blockio.h"
#include "readers/cgroup/io_limits.h"

/* In the order in which they are read. */
enum figure_group {
	FIGURES_CPU,
	FIGURES_THROTTLE,
	FIGURES_CPU_LIMIT,
	FIGURES_CPUSET,
	FIGURES_MEM_USAGE,
	FIGURES_MEM_STAT,
	FIGURES_SWAP,
	FIGURES_MEM_LIMIT,
	FIGURES_KILLS,
	FIGURES_IO,
	FIGURES_IO_LIMIT,
	FIGURES_PIDS,
	FIGURES_PIDS_LIMIT,
	FIGURES_PIDS_REFUSED,
	FIGURES_FROZEN,
	FIGURES_PSI_CPU,
	FIGURES_PSI_MEM,
	FIGURES_PSI_IO,
	FIGURES_MEM_HIGH,
	FIGURE_GROUPS,
};

/* A group's main figure is its first. */
enum { THROTTLE_PERIODS, THROTTLE_COUNT, THROTTLE_TIME };
enum { LIMIT_IN_FORCE, LIMIT_OWN, CEILING_IN_FORCE, CEILING_OWN };
enum { OOM_KILLS, OOM_AT_LIMIT };
enum { MEM_USED, MEM_CACHE, MEM_ANON, MEM_SHMEM, MEM_REFAULTS, FIGURES_MOST };

/* cpu.limit is stored in millionths of a CPU. */
enum { CPU_LIMIT_DECIMALS = 6, ONE_CPU = 1000000 };

/* A zeroed one, given `files.mounts`, is ready for figures_begin(); its owner frees it. */
struct figures {
	const struct root *root;
	struct files files;
	struct blockio blockio;
	int64_t interval;
	uint64_t host_memory;
	const struct node *usage_of; /* so that mem.usage and mem.used come from one reading */
	uint64_t usage;
};

/* fields.c: a group's declaration, for either table. */
struct group_spec figures_spec(const char *table, enum figure_group group);

void figures_begin(struct figures *figures, const struct sample *sample);
/*
 * Fills in up to FIGURES_MOST values, as group_put() takes them; of a limit, only the cgroup's own
 * setting, as the first. Returns 0 or an errno value.
 */
int figures_read(struct figures *figures, struct node *node, enum figure_group group,
		 uint64_t *values);
/* Whether v1's memory.stat states the limit in force, which is MISSING if there is none. */
bool figures_v1_memory_limit(struct figures *figures, struct node *node, uint64_t *limit);
/* MISSING if it is unknown. */
uint64_t figures_host_memory(struct figures *figures);
/* Whether it is the root of this machine's cgroups, and not that of a namespace or a tree. */
bool figures_is_kernel_root(const struct figures *figures, const struct node *node);
/* To be called after the last read of a node in a sample. */
void figures_leave_node(struct figures *figures);
void figures_free(struct figures *figures);

#endif
