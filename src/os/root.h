/*
 * The file tree that readers see: the live system, or a directory given as a sysroot. Paths are
 * relative ("proc/stat"). Functions that can fail return 0 or an errno value.
 */
#ifndef DRILLTOP_OS_ROOT_H
#define DRILLTOP_OS_ROOT_H

#include <drilltop/reader/files.h>

#include "base/buf.h"
#include "base/error.h"

struct root {
	char *path; /* NULL on the live system */
	int fd;
	int proc_fd;
	bool real_proc;          /* proc/ is a mounted procfs, so it runs on our clock */
	bool own_pids;           /* live, and its PIDs are those of our system calls */
	struct kept_reads *kept; /* or NULL */
};

/* Opens the tree at `path`, or the live system if that is NULL. */
bool root_open(struct root *root, const char *path, struct error *error);
/* For a helper thread, which may outlive `from`. On failure it sets errno, and `to` finds nothing.
 */
bool root_copy(struct root *to, const struct root *from);
void root_close(struct root *root);
/* After root_keep_files(): EMFILE or ENFILE if an open has failed so since the last call, or 0. */
int root_take_shortage(const struct root *root);

/* From now on root_read_often() keeps the kernel's files open, unless this is a tree. */
void root_keep_files(struct root *root);
/* As root_read(), for the few files that every sample reads. `path` must be a constant. */
int root_read_often(const struct root *root, const char *path, struct buf *out);

/*
 * As root_read(), from the start of an open file, up to `limit` bytes. With `at_once`, a short read
 * is taken as the end, which holds for the kernel's per-task files and saves a system call.
 */
int root_read_fd(int fd, struct buf *out, size_t limit, bool at_once);
/* Replaces the contents of `out` with the target of a link. */
int root_read_link(const struct root *root, const char *path, struct buf *out);
bool root_exists(const struct root *root, const char *path);
bool root_is_procfs(const struct root *root, const char *path);
/* The owner of a path under proc/, which must be a mounted procfs. */
int root_owner(const struct root *root, const char *path, uint64_t *uid);
int root_count(const struct root *root, const char *path, uint64_t *entries);

/* A path built in place, which lives until the end of the enclosing block. */
#define PATH_OF(...) root_format_path((char[ROOT_PATH_SIZE]){ "" }, ROOT_PATH_SIZE, __VA_ARGS__)
enum { ROOT_PATH_SIZE = 192 };
PRINTF_LIKE(3) const char *root_format_path(char *path, size_t size, const char *format, ...);

#endif
