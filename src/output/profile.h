/* A profile, as `drilltop profile` prints it. The first three append whole lines. */
#ifndef DRILLTOP_OUTPUT_PROFILE_H
#define DRILLTOP_OUTPUT_PROFILE_H

#include "base/buf.h"
#include "query/calls.h"

/* The first `limit` functions. */
void profile_put_text(struct buf *out, const struct profile *profile, size_t limit);
/* A line for each stack, root first, as flame-graph tools read it. */
void profile_put_folded(struct buf *out, const struct profile *profile);
/* `pid` is 0 for the machine. */
void profile_put_json(struct buf *out, const struct profile *profile, const struct store *store,
		      uint64_t pid, size_t limit);

/* As in "1497 samples in 3.0s, at 499 Hz". */
void profile_put_summary(struct buf *out, const struct profile *profile);
/* The sentences on what it lacks, with a space after each. */
void profile_put_gaps(struct buf *out, const struct profile *profile);
/* Where a function is: its file's name, or "kernel" or "jit". It may be empty. */
const char *profile_place_of(const char *file, const char *code);

static inline double profile_share(const struct profile *profile, uint64_t samples)
{
	return profile->samples ? 100.0 * (double)samples / (double)profile->samples : 0;
}

#endif
