/* What /proc/PID/fdinfo/FD says about a ring. */
#ifndef DRILLTOP_READERS_URING_FDINFO_H
#define DRILLTOP_READERS_URING_FDINFO_H

#include "os/capture.h"

enum fdinfo_value {
	FDINFO_INODE,
	FDINFO_SQ_MASK,
	FDINFO_SQ_HEAD,
	FDINFO_SQ_TAIL,
	FDINFO_CQ_MASK,
	FDINFO_CQ_HEAD,
	FDINFO_CQ_TAIL,
	FDINFO_SQ_THREAD, /* missing where the kernel prints -1 */
	FDINFO_SQ_TOTAL,
	FDINFO_SQ_WORK,
	FDINFO_FILES,
	FDINFO_OVERFLOW, /* how many entries its list has */
	FDINFO_VALUES,
};

enum fdinfo_form {
	FDINFO_WHOLE,
	FDINFO_LOCKED, /* newer kernels print nothing about a ring whose lock is held */
	FDINFO_OLD,    /* before Linux 5.16 there were no heads and tails */
	FDINFO_DAMAGED,
};

struct fdinfo {
	uint64_t value[FDINFO_VALUES]; /* or MISSING */
	enum fdinfo_form form;
	size_t size; /* of the text */
};

/* Each returns 0 or an errno value. */
int fdinfo_read(int fd, struct fdinfo *info);
int fdinfo_read_path(const struct root *root, const char *path, struct fdinfo *info);

/* Writes the figures alone: the file also has the program's paths, addresses and credentials. */
void fdinfo_capture(struct capture *capture, const char *path, const struct fdinfo *info);

#endif
