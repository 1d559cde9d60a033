/* The file behind one descriptor of another process. It can block, so it is for a helper. */
#ifndef DRILLTOP_READERS_FS_OPEN_FILE_H
#define DRILLTOP_READERS_FS_OPEN_FILE_H

#include <sys/types.h>

#include "os/capture.h"

struct file_facts {
	uint64_t device, inode;
	uint64_t mount; /* its ID; 0 before Linux 5.8 */
	uint64_t bytes; /* that it takes up; of a mapping, it may be MISSING */
	int64_t born;   /* since the epoch; 0 if the filesystem does not say */
	bool deleted, writable;
};

/* All but `writable`, of the file at that path. False if it is no regular file. */
bool file_facts_read(int directory, const char *path, struct file_facts *facts);
/* As a capture has them: "MAJOR:MINOR INODE MOUNT BYTES DELETED WRITABLE", and a newline. */
void file_facts_print(struct buf *out, const struct file_facts *facts);
bool file_facts_scan(char **cursor, struct file_facts *facts);

/* Whether a descriptor's link can be to a file that takes up space. */
bool open_file_may_be_stored(const char *target);
/* `facts` has those of the last time, or zeros. False if it is closed, or no regular file. */
bool open_file_read(const struct root *root, pid_t pid, int fd, struct file_facts *facts);
void open_file_capture(struct capture *capture, pid_t pid, int fd, const struct file_facts *facts);

#endif
