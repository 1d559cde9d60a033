/* For rules that name a culprit by program, since forty workers may each look harmless. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_PROGRAMS_H
#define DRILLTOP_FINDINGS_RULES_COMMON_PROGRAMS_H

#include "findings/look.h"

/* The inputs of the functions below, beside the figure. */
#define PROGRAM_INPUTS "task/comm "

enum { PROGRAMS_RANKED = 3 };

/* The processes of one name that have a figure above 0. */
struct program {
	size_t processes;
	double sum;
	struct place largest; /* the process with the most, */
	double most;          /* and its figure */
};

/* The programs with the largest sums, the first having the most. */
struct programs {
	struct program first[PROGRAMS_RANKED];
	size_t count; /* of those in `first` */
	double sum;   /* of all programs */
};

/*
 * Adds up a figure of the processes, or of those that `accept` takes if that is not NULL. It goes
 * over every process, so call it only once an incident has been found.
 */
struct programs programs_rank(const struct look *look, const char *figure,
			      bool (*accept)(struct place task, const void *context),
			      const void *context);
/* A word for a sentence: "nginx (812)", or "nginx (40 processes)". */
const char *program_name(struct look *look, const struct program *program);

#endif
