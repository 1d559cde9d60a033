/* Files that one process at a time adds to, and that only their owner reads. */
#ifndef DRILLTOP_OS_LOGFILE_H
#define DRILLTOP_OS_LOGFILE_H

#include "base/buf.h"
#include "base/error.h"

/* Each returns a locked descriptor for reading and appending, or -1. The first sets `errno`. */
int logfile_create(const char *path, struct error *error);
/* Creates the file, or opens one that is ours and regular. Nothing in it is changed. */
int logfile_open(const char *path, struct error *error);

/* Whether a writer has the file. It takes no lock itself. */
bool logfile_is_locked(int fd);
/* Appends all of the bytes or none. Returns 0 or an errno value. */
int logfile_append(int fd, const struct buf *bytes);
/* Replaces `bytes`. What cannot be read, as on a bad sector, comes as zeros. */
void logfile_read(int fd, int64_t offset, size_t size, struct buf *bytes);

#endif
