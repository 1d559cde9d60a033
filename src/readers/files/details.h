/* What is behind one link of a process in /proc: a descriptor, or `cwd`, `root` or `exe`. */
#ifndef DRILLTOP_READERS_FILES_DETAILS_H
#define DRILLTOP_READERS_FILES_DETAILS_H

#include <sys/types.h>

#include "model/reader.h"
#include "readers/files/fdinfo.h"

/* What the kernel puts after a path that has been removed. */
#define DELETED_MARK " (deleted)"

enum file_type {
	FILE_UNKNOWN,
	FILE_REGULAR,
	FILE_DIRECTORY,
	FILE_LINK,
	FILE_CHARACTER,
	FILE_BLOCK,
	FILE_FIFO,
	FILE_PIPE,
	FILE_SOCKET,
	FILE_MEMFD,
	FILE_KERNEL, /* an object that only its link names, such as an eventfd or a namespace */
};

/* A number that could not be read, or that this type lacks, is MISSING. */
struct file_details {
	enum file_type type;
	struct fdinfo info;
	uint64_t device, inode;
	uint64_t size;
	uint64_t born;    /* which tells two files apart that had the same inode */
	uint64_t deleted; /* 1 if it has no name left, else 0 */
};

/* What the link's text alone tells. It is empty for a path that is too long to be told. */
void details_from_target(struct file_details *details, const char *target);

/*
 * These add the rest, and are for a pass of os/slow_pass.h. `pid` may be any live thread. If a
 * filesystem does not answer, what it would have told is missing, for all files on that mount.
 * The first returns 0 or an errno value, which is ENOENT if the descriptor has been closed.
 */
int details_of_descriptor(struct file_details *details, const struct sample *sample, pid_t pid,
			  int fd, const char *target);
/* `link` is such as "cwd". */
void details_of_link(struct file_details *details, const struct sample *sample, pid_t pid,
		     const char *link, const char *target);
/* Gives such as "netlink", or an empty text. */
void details_socket_protocol(const struct sample *sample, pid_t pid, int fd, char *name,
			     size_t size);

/* Adds what the filesystem tells of a link such as "812/cwd". It can block: for a helper. */
void details_add_status(struct file_details *details, const struct root *root, const char *path);

#endif
