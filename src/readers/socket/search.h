/* One search of one namespace: it dumps some sockets, and keeps the few that weigh most. */
#ifndef DRILLTOP_READERS_SOCKET_SEARCH_H
#define DRILLTOP_READERS_SOCKET_SEARCH_H

#include "readers/socket/counters.h"
#include "readers/socket/dump.h"

enum { MOST_SUSPECTS = 16 };

/* How long the data in a receive queue has waited: see slow_reader.c. */
struct unread {
	uint64_t received,
		queued;    /* bytes: how many had come by `time`, and how many of them waited */
	uint64_t closures; /* the namespace's count of closed windows at that time */
	int64_t time, last_wait;
};

struct suspect {
	struct socket_info socket;
	uint64_t weight;
	int64_t weighed_at;   /* when that was last above 0 */
	uint64_t alike, wait; /* for the fields alike and rx.wait; MISSING at first */
	struct unread unread;
};

struct suspects {
	struct suspect *at;
	size_t count, cap;
};

struct search;

struct selection {
	struct socket_query query;
	/*
	 * How much a socket tells, or 0. `earlier` is what the search before kept of it, or NULL.
	 * One that has stopped telling anything stays for a few seconds, so that bursts have a
	 * rate.
	 */
	uint64_t (*weigh)(struct suspect *suspect, const struct suspect *earlier,
			  const struct search *search);
	/*
	 * In place of `weigh`: a number that the sockets of one group share, or 0 to leave one out.
	 * One socket stands for each group, and its `alike` and weight are the group's size.
	 */
	uint64_t (*group_of)(const struct socket_info *socket, const struct search *search);
};

struct search {
	struct socket_pass *pass;
	struct net_namespace *namespace;
	const struct counters *counters;
	const struct selection *selection;
	void *state; /* the suspicion's */
	int64_t now;
	bool is_raised; /* the counters called for it */
	const struct suspects *earlier;

	struct suspects found;
	bool goes_on; /* another should follow soon */
};

/* Fills in `found`, and sets `goes_on` if there is any. Returns 0 or an errno value. */
int search_run(struct search *search);

#endif
