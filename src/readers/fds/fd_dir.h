/*
 * One process's /proc/PID/fd. Its links are read and never followed, so no filesystem is asked
 * anything. Functions that can fail return 0 or an errno value. Their `pid` may be any live thread
 * of the process. A link can wait while its process is in exec, so with a `pool` it is read through
 * os/slow_pass.h, and a process that hangs gives ETIMEDOUT. A helper passes no pool.
 */
#ifndef DRILLTOP_READERS_FDS_FD_DIR_H
#define DRILLTOP_READERS_FDS_FD_DIR_H

#include <sys/types.h>

#include "os/root.h"
#include "os/slow_pass.h"

/*
 * Where a capture keeps the links' targets, as text. Links in its fd/ are read too, but are counted
 * as all the descriptors that the process has.
 */
#define FD_DIR_CAPTURED "fd_links"

enum { FD_DIR_SLICE = 256 };

struct open_file {
	const char *target; /* as in "socket:[123]" or "/var/log/syslog"; empty if too long */
	int fd;             /* -1 for a mapping */
	uint64_t inode;     /* of a mapping; a link does not tell it */
};

typedef void open_file_visitor(void *context, const struct open_file *file);

/*
 * Visits about `limit` descriptors from `*next` on, and moves that: to 0 after the last. A tree's
 * are visited all at once. It is a pass, so after a hang some may be visited again.
 */
int fd_dir_list(const struct root *root, struct slow_pool *pool, pid_t pid, int *next, int limit,
		open_file_visitor *visit, void *context);
/* Replaces the contents of `out` with what one descriptor's link says. */
int fd_dir_target(const struct root *root, struct slow_pool *pool, pid_t pid, int fd,
		  struct buf *out);
/* How many descriptors are open, at the cost of one call; 0 before Linux 6.2. */
uint32_t fd_dir_count(const struct root *root, pid_t pid);
/* When the main thread has exited, the process's own fd/ and maps are empty: gives another. */
pid_t fd_dir_live_thread(const struct root *root, pid_t pid);
/* A path for open(), which a slow read can keep when the root is closed. The caller frees it. */
char *fd_dir_full_path(const struct root *root, const char *path);

#endif
