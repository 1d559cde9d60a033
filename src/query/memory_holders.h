/*
 * The programs that hold the most memory. A program is the processes of one name, and a page that
 * they share counts once. How well that can be done depends on what has been read of them.
 */
#ifndef DRILLTOP_QUERY_MEMORY_HOLDERS_H
#define DRILLTOP_QUERY_MEMORY_HOLDERS_H

#include "model/value.h"

enum holding {
	HOLDS_EXACTLY,  /* the sum of their PSS, or the rss of a lone process */
	HOLDS_UP_TO,    /* the private memory that they can have, and the most that any shares */
	HOLDS_AT_LEAST, /* the rss of the largest */
};

struct holder {
	uint32_t largest; /* the slot of its process that holds the most */
	size_t processes;
	double bytes;
	enum holding how;
};

/* Which processes count. */
struct holder_scope {
	const char *cgroup; /* those in it or below it; NULL for all */
	double anon;        /* the private memory of them all, which bounds an estimate; or NAN */
};

/* Fills in up to `most`, the largest first, and returns how many. `tasks` may be NULL. */
size_t memory_holders(const struct table *tasks, struct holder_scope scope, struct holder *holders,
		      size_t most);
/* For gettext: a format that makes "about 1.2G" or the like of a size. */
const char *holder_size_format(const struct holder *holder);

#endif
