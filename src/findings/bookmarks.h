/*
 * Copies of a tracker at places on the tape. One at the start of each segment keeps a rewind
 * right; those between keep it quick, and are the first to go. A zeroed set is empty.
 */
#ifndef DRILLTOP_FINDINGS_BOOKMARKS_H
#define DRILLTOP_FINDINGS_BOOKMARKS_H

#include "findings/tracker.h"

/* A tracker as it was before the frame `next`. */
struct bookmark {
	uint64_t next;
	struct tracker tracker;
};

struct bookmark_list {
	struct bookmark *at; /* in the order in which they were made */
	size_t count, cap;
	size_t episodes; /* in all of their trackers */
};

struct bookmarks {
	struct bookmark_list of_segments, between;
};

/* The last one at or before a frame, or NULL. It is valid until the set changes. */
const struct bookmark *bookmarks_find(const struct bookmarks *bookmarks, uint64_t at);
/* Does nothing if that frame has one. */
void bookmarks_add(struct bookmarks *bookmarks, const struct tracker *tracker, uint64_t next,
		   bool opens_segment);
/* Drops those of the frames before `first`. */
void bookmarks_forget(struct bookmarks *bookmarks, uint64_t first);
void bookmarks_free(struct bookmarks *bookmarks);

/* Whether a tracker should get another, now that playing on from its last would take this long. */
bool bookmarks_are_due(const struct tracker *tracker, int64_t effort);

#endif
