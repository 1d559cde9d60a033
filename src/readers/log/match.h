/*
 * Patterns for lines of the log. A pattern fits from the start of a line, and need not reach its
 * end. In it:
 *
 *	%c	a process's name, which is the subject: any bytes, and at most 15
 *	%s	any other subject, such as a device: a word
 *	%p	a PID
 *	%n	a number to keep
 *	%g, %l	a cgroup's path; that of the cgroup whose limit was hit
 *	%d, %w	digits; a few plain words
 *	%*	anything
 */
#ifndef DRILLTOP_READERS_LOG_MATCH_H
#define DRILLTOP_READERS_LOG_MATCH_H

#include "base/util.h"

/* A part of the line. `at` is NULL if the pattern has no such part. */
struct part {
	const char *at;
	size_t len;
};

struct match {
	struct part subject, pid, number, cgroup, limiter;
};

bool match_line(const char *pattern, const char *line, struct match *match);

/* A copy, or NULL. */
char *part_text(struct part part);
/* MISSING if there is no such part. */
uint64_t part_number(struct part part);

#endif
