/* What `drilltop get` prints for one sample. Each function appends whole lines. */
#ifndef DRILLTOP_OUTPUT_ANSWERS_H
#define DRILLTOP_OUTPUT_ANSWERS_H

#include "query/path.h"

struct answer {
	char *name;
	struct path_match match; /* has no table if the name led to no row */
	bool refused;            /* text leaves it out, since a message stands for it */
};

struct refusal {
	const char *name;
	enum path_status status;
	struct error why;
};

/* A zeroed one is empty. */
struct answers {
	ARRAY(struct answer) values;
	ARRAY(struct refusal) refusals;
};

/* With `bare`, the names are left out. */
void answers_text(struct buf *out, const struct answers *answers, bool bare);
void answers_json(struct buf *out, const struct answers *answers, const struct store *store);
/* A line for each value, since a wildcard's rows come and go while columns cannot. */
void answers_csv(struct buf *out, const struct answers *answers, const struct store *store,
		 bool heading);
void answers_free(struct answers *answers);

#endif
