/* When each finding was, kept for the graphs after it has left the list. */
#ifndef DRILLTOP_TUI_INCIDENTS_H
#define DRILLTOP_TUI_INCIDENTS_H

#include "findings/findings.h"
#include "tui/term/canvas.h"

struct incident {
	uint64_t id, key; /* its finding's ID, and a hash of its key */
	int kind;
	enum severity severity;
	int64_t since, until; /* wall times */
	bool provisional;     /* it may yet be withdrawn */
	bool listed;          /* in the last sample */
};

/* The oldest first. A zeroed one is empty; release it with free(incidents.at). */
struct incidents {
	struct incident *at;
	size_t count, cap;
};

/*
 * Adds the findings that are new, and brings the others up to date. It forgets those that were
 * withdrawn, or replaced by a later one. `findings` is NULL while the present ones are not known.
 */
void incidents_note(struct incidents *incidents, const struct follower *findings);
/* False if its time is unknown. */
bool incident_of(const struct finding *finding, struct incident *incident);

static inline enum ink severity_ink(enum severity severity)
{
	static const enum ink inks[] = { INK_LABEL, INK_WARN, INK_BAD };

	return inks[severity];
}

#endif
