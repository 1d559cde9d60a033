/* All the findings of a recording, gathered a little at a time while the screen shows any part. */
#ifndef DRILLTOP_FINDINGS_SURVEY_H
#define DRILLTOP_FINDINGS_SURVEY_H

#include "findings/findings.h"

/* It must not be moved in memory. */
struct survey {
	struct follower *findings; /* those of the frames read so far */
	struct store *store;
	struct playhead read; /* the last of those frames */
	uint64_t first, last;
	bool done;
};

/* It goes by the schema and the options of the findings that are `shown`, and borrows the tape. */
struct survey *survey_new(const struct follower *shown, struct tape *tape, uint64_t last);
/* Reads on until the end, the deadline on the boot clock, or `should_stop`, which may be NULL. */
void survey_advance(struct survey *survey, int64_t deadline, bool (*should_stop)(void));
/* How much has been read, roughly. */
int survey_percent(const struct survey *survey);
void survey_free(struct survey *survey);

#endif
