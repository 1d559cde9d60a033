/*
 * The rules' verdicts over time. A tracker holds no slots and no pointers into a store, so it can
 * be copied, and go on in any store that shows the next frame. A zeroed one has seen nothing.
 */
#ifndef DRILLTOP_FINDINGS_TRACKER_H
#define DRILLTOP_FINDINGS_TRACKER_H

#include "findings/rulebook.h"

/* A finding, or what may become one. */
struct episode {
	struct finding finding;
	const struct bound_trigger *bound; /* the trigger that last found it, */
	uint64_t judged;                   /* and in which row */
	char *cgroup;
	bool listed;
	int64_t began, seen; /* on the tracker's clock */
	int64_t heat;        /* the time for which it was found, less that for which it was not */
	int64_t calm, blind; /* since it was last found: the time clear, and the time unknown */
	uint64_t found_in;   /* a count of frames */
};

struct tracker {
	ARRAY(struct episode) open;
	ARRAY(struct episode) closed; /* with `keep_all` */
	struct map index_of;          /* in `open`, by key */
	uint64_t frames;
	int64_t clock;   /* adds up the intervals, so that setting the time does no harm */
	int64_t watched; /* of this run */
	int64_t wall;
	void *memories[RULE_COUNT]; /* see look->memory; each is NULL until it is needed */
	struct coverage coverage;
	int64_t missed[RULE_COUNT]; /* with `keep_all`: for how long no row had its figure */

	/* During a step. */
	const struct rulebook *book;
	const struct bound_trigger *bound;
};

void tracker_step(struct tracker *tracker, const struct rulebook *book, const struct store *store,
		  uint64_t at);
/* tracker_list.c: replaces the list. */
void tracker_list(const struct tracker *tracker, struct finding_list *list);
/* episodes.c: replaces `to`, and leaves out what is closed. */
void tracker_copy(struct tracker *to, const struct tracker *from);
void tracker_free(struct tracker *tracker);

/* findings.c: the one whose findings are shown. */
const struct tracker *findings_tracker(const struct follower *follower);

#endif
