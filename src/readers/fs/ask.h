/* Asking a filesystem how full it is, in the way that its risk calls for. */
#ifndef DRILLTOP_READERS_FS_ASK_H
#define DRILLTOP_READERS_FS_ASK_H

#include <stdatomic.h>

#include "os/root.h"
#include "os/slow.h"
#include "readers/fs/mountinfo.h"

/* The name of the process that asks a FUSE mount. */
#define ASK_PROCESS_NAME "drilltop-statfs"

/* What statfs said. */
struct space {
	int problem; /* an errno value, and then the rest is 0 */
	uint64_t block_size, blocks, free, available, inodes, free_inodes;
};

/* The data of a slow read. */
struct question {
	struct mount mount;
	char *roots[2];        /* where its path starts; the second is tried if the first fails */
	_Atomic int64_t began; /* 0 while it waits for a helper; may be read at any time */
	int64_t ended;
	struct space answer;
};

extern const struct slow_kind question_kind;

/* For a mount of our own namespace that has no risk. */
struct space ask_in_place(const struct mount *mount);
/* `pid` is a process that sees the mount, or 0 for this one. */
void ask_prepare(struct question *question, const struct root *root, pid_t pid,
		 const struct mount *mount);

#endif
