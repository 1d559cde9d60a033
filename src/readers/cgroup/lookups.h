/*
 * Looking names up with naming.h, as slow reads: an engine's files may be on a disk or a server
 * that hangs, and a user's home comes from the name service. Each engine is a source of its own,
 * and so is each user's and each nested one, so that one which hangs costs only its own names.
 */
#ifndef DRILLTOP_READERS_CGROUP_LOOKUPS_H
#define DRILLTOP_READERS_CGROUP_LOOKUPS_H

#include "model/reader.h"
#include "readers/cgroup/naming.h"

struct name_query {
	char *path, *id;
	/* Of the container around it, if there is one: a process, and the length of its path. */
	uint64_t outer_pid;
	size_t outer_len;
	/* Beforehand, the runtime and perhaps the origin of the present name. */
	struct names names;
	bool found; /* `names` is filled in; with neither this nor `same`, no engine knows it */
	bool same;  /* that origin is as it was */
};

/* A zeroed one is empty. */
struct lookups {
	ARRAY(struct engine) engines;
};

/* Takes over what the query owns. It is dropped if its engine has a read out or is resting. */
void lookups_add(struct lookups *lookups, const struct sample *sample, struct name_query *query);
/*
 * Runs those that were added, and calls `take` with each answer, which may be of an earlier call.
 * Returns whether an engine hangs.
 */
bool lookups_run(struct lookups *lookups, const struct sample *sample,
		 void (*take)(void *context, struct name_query *query), void *context);
/* Ends a sample: files that several queries shared are read again in the next. */
void lookups_end(struct lookups *lookups);
void lookups_free(struct lookups *lookups);

#endif
