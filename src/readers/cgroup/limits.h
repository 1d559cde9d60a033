/* The limits in force on a cgroup: of each kind, the tightest on the way to the root. */
#ifndef DRILLTOP_READERS_CGROUP_LIMITS_H
#define DRILLTOP_READERS_CGROUP_LIMITS_H

#include "readers/cgroup/figures.h"

/*
 * Like figures_read(), for FIGURES_CPU_LIMIT, FIGURES_MEM_LIMIT and FIGURES_PIDS_LIMIT. What
 * `payload` sets counts as the node's own; it may be NULL.
 */
int limits_read(struct figures *figures, struct node *node, struct node *payload,
		enum figure_group group, uint64_t *values);
/* The cgroup with the tightest CPU quota, the innermost of equals; NULL if none has one. */
struct node *limits_quota_holder(struct figures *figures, struct node *node);

#endif
