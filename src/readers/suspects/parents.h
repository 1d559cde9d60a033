/*
 * Which parents get a stakeout: those that reap a child again and again. It goes on while their
 * children fail. After one that has found nothing, a parent is left alone for as long as it takes
 * to make that cost next to nothing.
 */
#ifndef DRILLTOP_READERS_SUSPECTS_PARENTS_H
#define DRILLTOP_READERS_SUSPECTS_PARENTS_H

#include "readers/suspects/exit_codes.h"
#include "readers/suspects/stakeout.h"
#include "readers/suspects/suspects.h"

struct parent {
	uint64_t task; /* its row's ID; 0 in a free one */
	pid_t pid;
	int64_t reaped_at, rests_until;
	bool is_watched, is_patient;
	bool deserves_another; /* stakeout at once, if this one gives up */
	int stakeout;
	int64_t heard_at;
	uint32_t naps, glimpses; /* since a child last failed */
};

/* A zeroed one is ready; its owner frees it. */
struct parents {
	struct parent at[32];
	/*
	 * Of the patient stakeouts that found nothing, and of the others, less what time has made
	 * up for. A few patient ones can take hours to make up for, which must not stop the cheap
	 * ones.
	 */
	double long_naps, short_naps;
};

typedef void glimpse_visitor(void *context, const struct pass *pass, pid_t parent,
			     const struct glimpse *glimpse);

/* For a process that has reaped a child in this interval, or may be about to. */
void parents_note(struct parents *parents, const struct pass *pass, uint32_t task);
/* Visits the children that were caught since the last sample, and whose names are known. */
void parents_collect(struct parents *parents, const struct pass *pass,
		     const struct exit_codes *codes, glimpse_visitor *visit, void *context);
void parents_free(struct parents *parents);

#endif
