/*
 * All that is asked of libcgroup. It keeps global state, cannot be pointed at a tree, and takes
 * a hundred times as long over a cgroup's figures as reading them does. So it is loaded on demand,
 * and only by the program, which hands this to the sampler.
 */
#ifndef DRILLTOP_READERS_CGROUP_LIBCGROUP_H
#define DRILLTOP_READERS_CGROUP_LIBCGROUP_H

#include "model/demand.h"

/* Lists nothing where libcgroup is not installed. */
cgroup_lister libcgroup_list;

#endif
