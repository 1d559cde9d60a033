/* What a thread that makes no progress waits in. All of it can block, so a helper reads it. */
#ifndef DRILLTOP_READERS_SUSPECTS_BLOCKAGE_H
#define DRILLTOP_READERS_SUSPECTS_BLOCKAGE_H

#include "os/capture.h"
#include "os/slow.h"

/* A text is empty if it could not be read, as for another user's thread. */
struct blockage {
	char wchan[64];
	char path[256];    /* the file of the system call that it is in */
	int fd;            /* that file's descriptor, or -1 if the call was given a name */
	char freezer[256]; /* its cgroup in v1's freezer hierarchy, if that is frozen */
};

struct blockage_job {
	struct root root; /* a copy, of which only the descriptors are used */
	pid_t pid, tid;
	struct blockage blockage;
};

extern const struct slow_kind blockage_kind;

/* Copies the state of its freezer. The file is left out, since its name can be private. */
void blockage_capture(struct capture *capture, pid_t pid);

#endif
