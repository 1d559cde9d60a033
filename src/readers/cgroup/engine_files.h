/* Where container engines keep their state, and reading it without trusting it. */
#ifndef DRILLTOP_READERS_CGROUP_ENGINE_FILES_H
#define DRILLTOP_READERS_CGROUP_ENGINE_FILES_H

#include <jansson.h>

#include "base/mem.h"
#include "os/root.h"

/* Directories, each as a path in the root. A zeroed list is empty. */
struct places {
	ARRAY(char *) list;
};

/* The user whose slice the cgroup is in. */
bool engine_find_user(const char *cgroup, uint32_t *uid);

/* These add to the list. A cgroup in a user's slice may be of that user's rootless engine. */
void places_of_docker(struct places *places, const struct root *root, const char *cgroup);
/* The "DRIVER-containers" directories of Podman and CRI-O. */
void places_of_storage(struct places *places, const struct root *root, const char *cgroup);
/* containerd's directories of bundles, one for each of its namespaces. */
void places_of_containerd(struct places *places, const struct root *root, const char *cgroup);
void places_free(struct places *places);

/* Reads a file, if it is a plain one of bounded size. */
bool engine_read(const struct root *root, const char *path, struct buf *text);
/* The same, parsed; NULL if it cannot be. The caller drops the reference. */
json_t *engine_read_json(const struct root *root, const char *path);
/* A number that changes when the file is written or replaced; 0 if there is none. */
uint64_t engine_stamp(const struct root *root, const char *path);

/* As PATH_OF(), for paths that an administrator has chosen. */
#define LONG_PATH_OF(...) \
	root_format_path((char[LONG_PATH_SIZE]){ "" }, LONG_PATH_SIZE, __VA_ARGS__)
enum { LONG_PATH_SIZE = 1024 };

#endif
