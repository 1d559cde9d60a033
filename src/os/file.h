/* Writing files without losing what they held. */
#ifndef DRILLTOP_OS_FILE_H
#define DRILLTOP_OS_FILE_H

#include "base/buf.h"
#include "base/error.h"

/* Returns 0 or an errno value. */
int file_write_all(int fd, const char *bytes, size_t len);
/* Makes the directories that lead to `path`, for their owner alone. Returns 0 or an errno value. */
int file_make_parents(int dir, const char *path);
/*
 * Whether we are root, and `path` or a directory on the way to it is another user's. sudo and su
 * may leave HOME and the working directory as they were, and what root made there would be in
 * that user's way.
 */
bool file_is_off_limits(const char *path);

/*
 * Puts `contents` at `path` in one step, or changes nothing. A link is followed and the mode is
 * kept. `old`, unless it is NULL, is first saved beside the file, as PATH.bak.
 */
bool file_replace(const char *path, const struct buf *contents, const struct buf *old,
		  struct error *error);

#endif
