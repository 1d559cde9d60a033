/* The text of /proc/PID/fdinfo/FD. */
#ifndef DRILLTOP_READERS_FILES_FDINFO_H
#define DRILLTOP_READERS_FILES_FDINFO_H

#include "base/buf.h"

/* A number that the text lacks is MISSING. */
struct fdinfo {
	uint64_t position;
	uint64_t flags; /* those of open() */
	uint64_t mount; /* its ID */
	uint64_t inode; /* from Linux 5.14 */
	unsigned locks; /* a bit for each kind that it holds, to read and to write; 0 for none */
};

#define FDINFO_UNKNOWN ((struct fdinfo){ MISSING, MISSING, MISSING, MISSING, 0 })

/* It cuts `text` into words. */
struct fdinfo fdinfo_parse(char *text);

/* Neither is true of a descriptor that was opened with O_PATH. */
bool fdinfo_reads(const struct fdinfo *info);
bool fdinfo_writes(const struct fdinfo *info);
/* Appends its locks, as in "flock write" or "posix read, posix write". */
void fdinfo_put_locks(struct buf *out, const struct fdinfo *info);

#endif
