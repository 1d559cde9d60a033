/*
 * Containers' names, from the files that their engines keep. No daemon is asked. The files may be
 * anyone's, and hold secrets: only the names are taken from them.
 */
#ifndef DRILLTOP_READERS_CGROUP_NAMING_H
#define DRILLTOP_READERS_CGROUP_NAMING_H

#include "base/map.h"
#include "base/mem.h"
#include "os/capture.h"
#include "readers/cgroup/runtime.h"

enum { NAME_OWN, NAME_POD, NAME_NAMESPACE, NAME_PARTS };

struct names {
	enum runtime runtime;
	char *parts[NAME_PARTS]; /* each may be NULL */
	/* The engine's file that gave them, or NULL, and its engine_stamp() from before it was
	 * read. */
	char *origin;
	uint64_t stamp;
};

/* The files that name many containers, read once for all of them. A zeroed one is empty. */
struct naming {
	struct map position_of;
	ARRAY(struct document) documents;
};

/*
 * Looks for the container whose cgroup is `path`, among the engines that `names->runtime` allows.
 * `root` is where its engine runs. If it is not found, `names` stays as it is.
 */
bool naming_find(struct naming *naming, const struct root *root, const char *path, const char *id,
		 struct names *names);
/* Whether the names have an origin in `root` that has not changed. */
bool naming_is_unchanged(const struct root *root, const struct names *names);
/* Whether there may be any such tasks as the next function looks for. */
bool naming_has_plain_tasks(const struct root *root);
/* Whether containerd has a task for a cgroup "/NAMESPACE/NAME", as `ctr run` makes. */
bool naming_is_plain_task(const struct root *root, const char *path);
/* Drops what has been read, so that changes are seen. */
void naming_forget(struct naming *naming);

/* Writes the names where naming_find() looks first in a tree. */
void naming_capture(const struct names *names, const char *path, const char *id,
		    struct capture *capture);
void names_free(struct names *names);

#endif
