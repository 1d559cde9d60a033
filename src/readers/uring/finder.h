/* Tells rings and counter blocks from other files, and one from another. */
#ifndef DRILLTOP_READERS_URING_FINDER_H
#define DRILLTOP_READERS_URING_FINDER_H

#include "readers/fds/fd_dir.h"

enum find_kind { FIND_RING, FIND_BLOCK, FIND_KINDS };
/* What the kernel calls each, in fd/ and in maps. */
extern const char *const finder_names[FIND_KINDS];

struct find {
	enum find_kind kind;
	int fd;         /* -1 for a mapping */
	uint64_t inode; /* 0 where it does not tell one ring from another: before Linux 5.16 */
};

/* A zeroed finder is ready. */
struct finder {
	struct slow_pool *pool; /* through which links are read, as in os/slow_pass.h */
	uint64_t shared_inode;  /* that of all plain anonymous files, once it is known */
};

/* Fills in `find` for a file that has the name of its `kind`. False if it is not to be had. */
bool finder_identify(struct finder *finder, const struct root *root, pid_t pid,
		     const struct open_file *file, struct find *find);
/* Whether a descriptor that was found is known to be closed, or to be another file's by now. */
bool finder_is_closed(struct finder *finder, const struct root *root, pid_t pid,
		      const struct find *find);

#endif
