/*
 * For rules about the kernel's log. Each event is told once: as it happens, or with less severity
 * if it came before the watching. Such a rule's memory starts with a `struct event_memory`.
 */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_EVENT_H
#define DRILLTOP_FINDINGS_RULES_COMMON_EVENT_H

#include "findings/look.h"

#define EVENT_INPUTS "event/kind system/log.lost "

/* The members of a trigger whose judge starts with event_is_news(). */
#define EVENT_TRIGGER \
	.table = "event", .figure = "count", .event = true, .partial = true, \
	.applies = event_begin_frame

struct event_memory {
	uint64_t boot;      /* stands for the boot's ID */
	int64_t told_until; /* after boot: what is older was in an earlier frame */
	int64_t last_frame;
};

bool event_begin_frame(const struct look *look);

/*
 * Whether the look's row is of this kind, has lines that are yet to be told, and is no older than
 * a day. It sets the look's value to the number of those lines, and its date if they came earlier.
 */
bool event_is_news(struct look *look, const char *kind);
/* Once the subject is set: adds to the value what its open finding has counted. */
void event_add_up(struct look *look);
/* Sets the severity, which for an earlier event is a warning at most, and soon a notice. */
void event_set_severity(struct look *look, enum severity severity);

/* Whether the last sample could read the log. */
bool log_is_read(const struct look *look);
/* A blind spot: the log cannot be read, or some of it was lost. */
void log_say_if_unread(struct look *look);

#endif
