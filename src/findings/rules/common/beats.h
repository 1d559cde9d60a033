/*
 * For crash-loop without BPF: programs that end too soon for a sample to list them. Each run still
 * leaves a trace, and a loop is a trace that comes at a steady beat.
 */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_BEATS_H
#define DRILLTOP_FINDINGS_RULES_COMMON_BEATS_H

#include "findings/look.h"

enum trace {
	TRACE_CRASH,     /* a line in the kernel's log */
	TRACE_SERVICE,   /* its cgroup is made and removed */
	TRACE_CONTAINER, /* the same */
	TRACE_CGROUP,    /* CPU time in a service that has no process */
	TRACE_REAPED,    /* page faults that a supervisor took over from a child */
};

struct beat {
	enum trace trace;
	uint64_t key, row;  /* what it is of, and the ID of the row that last showed it */
	uint64_t children;  /* the sum of the row IDs of a supervisor's children */
	bool was_empty;     /* a cgroup, at its last trace */
	unsigned intervals; /* with a trace; 0 in a free one */
	unsigned unlisted;  /* those of them in which no listed process explains it */
	double runs;        /* at least */
	int64_t began, first, last;
};

struct beats {
	struct beat at[16];
};

/* Each takes a look at a row whose counter has risen: of `event`, `remade`, `cgroup`, `task`. */
void beats_note_event(struct beats *beats, const struct look *look);
void beats_note_remade(struct beats *beats, const struct look *look);
void beats_note_cgroup(struct beats *beats, const struct look *look);
void beats_note_parent(struct beats *beats, const struct look *look);
/* Makes a finding of each that has come in at least so many intervals, and goes on. */
void beats_tell(const struct beats *beats, struct look *look, double least);

#endif
