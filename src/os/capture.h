/*
 * Writing a tree that a sysroot can read. Readers name the files that they need; one that cannot
 * be read is left out, while the first failure to write is kept and ends the capture.
 */
#ifndef DRILLTOP_OS_CAPTURE_H
#define DRILLTOP_OS_CAPTURE_H

#include "os/slow_file.h"

struct capture {
	const struct root *from;
	const char *path;
	bool with_cmdline;
	int fd;
	struct slow_pool *pool; /* NULL if `from` is a tree */
	size_t files, denied, hung;
	bool failed;
	struct error error;
	struct buf text; /* the file copied last */
};

/* Makes `path`, for its owner alone. If it exists it must be an empty directory. */
bool capture_begin(struct capture *capture, const struct root *from, const char *path,
		   struct error *error);
bool capture_end(struct capture *capture, struct error *error);

/* Has a helper call `read`, for `text`. Returns its errno value, or ETIMEDOUT if it hangs. */
int capture_read(struct capture *capture, slow_file_reader *read, const char *path);
void capture_number(struct capture *capture, const char *path, uint64_t number);
/* For a link or directory that matters only by being there. */
void capture_presence(struct capture *capture, const char *path);

#endif
