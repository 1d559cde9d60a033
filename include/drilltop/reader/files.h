/*
 * A part of <drilltop/reader.h>: the file tree that readers see, which is the live system or a
 * directory given as a sysroot. Paths are relative ("proc/stat"), and links never lead out of a
 * sysroot. Functions that can fail return 0 or an errno value.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef DRILLTOP_READER_FILES_H
#define DRILLTOP_READER_FILES_H

#include <drilltop/reader/base.h>

struct root;
struct capture; /* a tree that `drilltop capture` is writing */

/* Returns a descriptor, or a negated errno value. */
int root_open_file(const struct root *root, const char *path, int flags)
	DRILLTOP_V1(root_open_file);
/* Replaces the contents of `out` with the whole file. */
int root_read(const struct root *root, const char *path, struct buf *out) DRILLTOP_V1(root_read);
/* Reads a file that holds one number. */
bool root_read_uint(const struct root *root, const char *path, uint64_t *value)
	DRILLTOP_V1(root_read_uint);
/*
 * The directory of the tree's network files: "proc/net", unless that would be our own namespace
 * and not the tree's, as in a host's procfs that is mounted into a container.
 */
const char *root_net_directory(const struct root *root) DRILLTOP_V1(root_net_directory);
/* Calls `visit` with each name in a directory, but for "." and "..". */
int root_list(const struct root *root, const char *path, void (*visit)(void *, const char *),
	      void *context) DRILLTOP_V1(root_list);

/* The tree that is being copied. */
const struct root *capture_root(const struct capture *capture) DRILLTOP_V1(capture_root);
/* Copies a file, and says whether there was one to copy. */
bool capture_file(struct capture *capture, const char *path) DRILLTOP_V1(capture_file);
bool capture_file_as(struct capture *capture, const char *from, const char *to)
	DRILLTOP_V1(capture_file_as);
/* Makes a file, for what a live system gives in some other way. */
void capture_write(struct capture *capture, const char *path, const char *text, size_t len)
	DRILLTOP_V1(capture_write);

#endif
