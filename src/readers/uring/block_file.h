/*
 * A counter block, as docs/counters.md lays it out. Its program may write anything to it at any
 * time, so whatever is used is copied first and checked after. A zeroed block is closed.
 */
#ifndef DRILLTOP_READERS_URING_BLOCK_FILE_H
#define DRILLTOP_READERS_URING_BLOCK_FILE_H

#include <drilltop/counters.h>

#include "os/slow.h"
#include "readers/uring/finder.h"

/* Where a capture keeps the blocks, under proc/PID/. */
#define BLOCK_FILE_CAPTURED "fd_contents"

/* The layout allows more than the C header makes. */
enum { BLOCK_FIELD_LIMIT = 256 };

struct block_file {
	const char *data;
	size_t size;
	struct buf copy; /* of a tree's, which is not sealed and so cannot be mapped safely */
	struct slow_read *opening;
};

/* The header and the fields' names, at one moment. */
struct block_layout {
	struct drilltop_header header;
	struct drilltop_field fields[BLOCK_FIELD_LIMIT]; /* of kind 0 if not in use */
};

struct block_worker {
	uint32_t state, pid, tid;
	char name[DRILLTOP_NAME_SIZE];
	uint64_t values[BLOCK_FIELD_LIMIT];
};

/*
 * Opens the block that `pid` was found to hold, with a slow_wait() between the two calls. Until it
 * has been looked at, it may be any file with a block's name, on a filesystem that hangs.
 */
void block_file_begin_open(struct block_file *block, struct slow_pool *pool,
			   const struct root *root, pid_t pid, const struct find *find);
bool block_file_end_open(struct block_file *block, struct error *error);
void block_file_close(struct block_file *block);

bool block_file_layout(const struct block_file *block, struct block_layout *layout,
		       struct error *error);
/* False if there is no such worker just now. */
bool block_file_worker(const struct block_file *block, const struct block_layout *layout,
		       uint32_t number, struct block_worker *worker);

#endif
