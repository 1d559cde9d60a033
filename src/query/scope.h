/* The rows that top's flags and keys choose, as a filter for any table that has those fields. */
#ifndef DRILLTOP_QUERY_SCOPE_H
#define DRILLTOP_QUERY_SCOPE_H

#include "query/filter.h"

struct scope {
	const uint64_t *pids;
	size_t pid_count;
	bool by_user, other_users; /* the second: all but that one */
	bool any_uid;              /* the real, saved and file system UIDs count too */
	uint32_t uid;
	const char *user_name; /* in place of `uid`, for samples whose users we cannot look up */
	bool hide_idle, hide_kernel;
};

/* The caller frees the result. NULL if the scope leaves out nothing of this table. */
struct filter *scope_filter(const struct scope *scope, const struct table_def *table);
/* Spares the readers the processes that are out of scope. */
void scope_demand(const struct scope *scope, const struct table_def *table, struct demand *demand);

#endif
