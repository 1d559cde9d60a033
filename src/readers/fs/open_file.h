/* The file behind one descriptor of another process. It can block, so it is for a helper. */
#ifndef DRILLTOP_READERS_FS_OPEN_FILE_H
#define DRILLTOP_READERS_FS_OPEN_FILE_H

#include <sys/types.h>

#include "os/capture.h"

struct file_facts {
	uint64_t device, inode;
	uint64_t mount; /* its ID; 0 before Linux 5.8 */
	uint64_t bytes; /* that it takes up */
	int64_t born;   /* since the epoch; 0 if the filesystem does not say */
	bool deleted, writable;
};

/* Whether a descriptor's link can be to a file that takes up space. */
bool open_file_may_be_stored(const char *target);
/* `facts` has those of the last time, or zeros. False if it is closed, or no regular file. */
bool open_file_read(const struct root *root, pid_t pid, int fd, struct file_facts *facts);
void open_file_capture(struct capture *capture, pid_t pid, int fd, const struct file_facts *facts);

#endif
