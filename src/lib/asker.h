/*
 * Puts questions to the sampler, for a context or a task's handle. Each question has a sampler
 * and a ledger of its own, so it reads only what it needs, and its rates cover the time since it
 * was last asked, whatever else was asked in between.
 */
#ifndef DRILLTOP_LIB_ASKER_H
#define DRILLTOP_LIB_ASKER_H

#include <drilltop/drilltop.h>

#include "query/path.h"

struct asker {
	char *sysroot;              /* NULL for the live system */
	struct question *questions; /* the last one asked comes first */
	struct error message;
};

/* What tells one question from another. Any of the texts but the names may be NULL. */
struct wording {
	const char *table;  /* of a walk or a snapshot */
	const char *prefix; /* or a snapshot's key */
	const char *const *names;
	size_t count;
	bool snapshot;
};

/* A question, while it is being answered. */
struct inquiry {
	struct asker *asker;
	struct question *question;
	const struct wording *wording;
	const struct store *store;
	struct path **paths; /* NULL at first; then whatever the last answer left there */
	struct demand demand;
	int status; /* of the first failure */
};

/* Returns false if memory ran out. Call asker_free() either way. */
bool asker_init(struct asker *asker, const char *sysroot);
void asker_free(struct asker *asker);
/* Runs `answer` under the question's ledger, and returns the inquiry's status. */
int asker_run(struct asker *asker, const struct wording *wording,
	      void (*answer)(struct inquiry *, void *), void *argument);
/* Makes the status's own text the message, and returns the status. */
int asker_refuse(struct asker *asker, int status);

void inquiry_want(struct inquiry *inquiry, const struct path *path);
/* Reads all that is wanted. If the tree cannot be opened, that becomes the inquiry's failure. */
bool inquiry_sample(struct inquiry *inquiry);
/* The first failure is kept. Its message starts with the name, unless that is NULL. */
void inquiry_fail(struct inquiry *inquiry, int status, const char *prefix, const char *name,
		  const struct error *why);

#endif
