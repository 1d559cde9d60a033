/*
 * Lines of the log, as a bounded number of events. A line that repeats is one event with a count.
 * Each kind keeps its own newest events, so a flood of one kind pushes out no other.
 */
#ifndef DRILLTOP_READERS_LOG_EVENTS_H
#define DRILLTOP_READERS_LOG_EVENTS_H

#include "base/mem.h"
#include "readers/log/patterns.h"

/* Where a kill happened. Its owner frees the texts, which may be NULL. */
struct scope {
	char *cgroup, *limiter;
	uint64_t limit; /* in KiB, or MISSING */
};

/* A number that the line lacks is MISSING, and a text NULL. */
struct event {
	const struct pattern *pattern;
	uint64_t sequence; /* of its first line */
	int64_t time;      /* of its last, as are the level and the text */
	int level;
	char *text, *subject;
	uint64_t count, pid;
	uint64_t rss; /* in KiB */
	struct scope scope;
	bool ongoing; /* the filesystem that it stopped has not been mounted again */
	bool undated; /* the machine slept before it was read, so its time is too late */

	bool changed;  /* since its row was written */
	uint32_t slot; /* of that row, or NONE */
};

struct event_list {
	struct event *at; /* the oldest first */
	size_t count, cap;
};

/* A zeroed one is empty. */
struct events {
	struct event_list of[EVENT_KINDS];
	uint64_t counts[EVENT_KINDS]; /* of lines, those of dropped events included */
	ARRAY(uint32_t) dropped;      /* slots whose rows are to be removed */

	int64_t dump_ends; /* until then, unknown lines belong to a report */
	struct {
		struct scope scope;
		uint64_t pid;
		bool whole_group; /* all in the cgroup are killed, one after the other */
		int64_t ends;
	} kill; /* what has been said of the next one */
};

void events_add(struct events *events, const struct kmsg_record *record);
void events_free(struct events *events);

#endif
