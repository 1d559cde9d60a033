/* For rules about cgroups: which limit is a cgroup's own, and which container to name. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_CGROUP_H
#define DRILLTOP_FINDINGS_RULES_COMMON_CGROUP_H

#include "findings/look.h"

/* The inputs of the functions below. */
#define CGROUP_INPUTS "cgroup/path container/path "

enum { TENANTS_NAMED = 3 };
/* It ends a walk towards the root, in a recording whose parents go in a circle. */
enum { CGROUP_DEPTH = 64 };

/* The containers under a cgroup. `first` has those that use the most of what it limits. */
struct tenants {
	struct place first[TENANTS_NAMED];
	size_t count;
};

/* These name the field that has the limit set on the cgroup itself, and not on an ancestor. */
const char *cgroup_cpu_limit_field(struct place cgroup);
const char *cgroup_memory_limit_field(struct place cgroup);

/* No row if the path is NULL, or that of no cgroup. */
struct place cgroup_at(const struct look *look, const char *path);
/* The container whose cgroup this is, or is directly under; or else the cgroup. */
struct place cgroup_or_container(const struct look *look, struct place cgroup);

/* The deepest cgroup with at least this much. Anyone may read these, unlike others' processes. */
struct place cgroup_deepest_with(const struct look *look, const char *figure, double least);

/*
 * Sets the subject of a finding about the limit of the look's row. That is the container which the
 * row is, or the one below it that has the limit almost to itself, going by the figure `use`.
 * Otherwise it is the row, and the containers that share the limit are returned. An incident keeps
 * its subject as the shares change.
 */
struct tenants cgroup_choose_subject(struct look *look, const char *use);
/* Says where the limit is set, if the subject has it from above; or else who shares it. */
void cgroup_say_whose_limit(struct look *look, const struct tenants *tenants);

#endif
