/* What one frame showed of a finding: the sentence, the figures behind it, and what to do. */
#ifndef DRILLTOP_FINDINGS_EVIDENCE_H
#define DRILLTOP_FINDINGS_EVIDENCE_H

#include "model/value.h"

/* A figure that a finding rests on. It owns its name, and its value's text. */
struct citation {
	char *name; /* dotted, as `drilltop get` takes it */
	struct value value;
};

struct citations {
	struct citation *at;
	size_t count, cap;
};

/* It owns all that it points to, but for `figure`. */
struct evidence {
	char *sentence;
	char *advice;
	char *culprit; /* a dotted name, or NULL */
	struct citations cited;
	const char *figure;
	double value, weight; /* the second is the first over its threshold */
	uint32_t table;       /* the subject's */
	uint64_t row;
	uint64_t at; /* that frame's place on the tape, or NOWHERE */
};

/* Copies the name and the value. A name that is there already is not added again. */
void citations_add(struct citations *cited, const char *name, struct value value);
/* Leaves the list empty. */
void citations_free(struct citations *cited);

/* Gives it copies of all that it points to, which until now was borrowed. */
void evidence_own(struct evidence *evidence);
void evidence_free(struct evidence *evidence);

#endif
