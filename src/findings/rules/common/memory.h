/* For the rules about memory. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_MEMORY_H
#define DRILLTOP_FINDINGS_RULES_COMMON_MEMORY_H

#include "findings/look.h"

/* The inputs of memory_available(), and of those about cgroups. */
#define MACHINE_MEMORY_INPUTS "system/mem.available system/mem.arc "
#define CGROUP_MEMORY_INPUTS "cgroup/mem.anon cgroup/mem.limit task/cgroup "

/* What programs can still take from the machine. That includes what the ARC of ZFS would give up.
 */
double memory_available(const struct look *look);
/* What a cgroup holds that is no cache, and so cannot be dropped to make room. */
double cgroup_memory_held(struct place cgroup);
/* Whether the cgroup's own limit was read, and there is none. */
bool cgroup_has_no_memory_limit(struct place cgroup);

/* Whether a process is in the cgroup with this path, or below it. With NULL, any is. */
bool task_is_within(struct place task, const void *path);
/* By how much a gauge has risen in this frame, or below zero fallen. A new row's has from 0. */
double gauge_rise(struct place place, const struct field *field);

#endif
