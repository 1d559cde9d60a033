/*
 * The files that a process has mapped. The kernel takes the process's memory lock to tell, so this
 * is a slow read: see os/slow_file.h.
 */
#ifndef DRILLTOP_READERS_FILES_MAPPED_H
#define DRILLTOP_READERS_FILES_MAPPED_H

#include "os/slow_file.h"
#include "readers/files/details.h"

/* One line of /proc/PID/maps. */
struct map_line {
	uint64_t start, end;
	uint64_t device, inode;
	bool writes; /* to the file */
	char *name;
};

/* It cuts `line` into words. False if it is malformed, or what is mapped is no file. */
bool map_line_parse(char *line, struct map_line *map);

/* A file, with all its mappings taken together. */
struct mapped_file {
	uint64_t inode;  /* as the list has it */
	uint64_t device; /* the same, if an earlier file has that inode; else 0 */
	struct file_details details;
};

/* A slow_file_reader. `path` is the directory of the process, as in "proc/812". */
int mapped_files_read(const struct root *root, const char *path, struct buf *out);
/* Goes through its answer from `*at`, which starts as 0. Returns the next one's name, or NULL. */
const char *mapped_files_next(const struct slow_file *answer, size_t *at, struct mapped_file *file);

#endif
