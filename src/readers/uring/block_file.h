/*
 * A counter block, as docs/counters.md lays it out. Its program may write anything to it at any
 * time, so whatever is used is copied first and checked after. A zeroed block is closed.
 */
#ifndef DRILLTOP_READERS_URING_BLOCK_FILE_H
#define DRILLTOP_READERS_URING_BLOCK_FILE_H

#include <drilltop/counters.h>

#include "readers/uring/finder.h"

/* The layout allows more than the C header makes. */
enum { BLOCK_FIELD_LIMIT = 256 };

struct block_file {
	const char *data;
	size_t size;
	struct buf copy; /* of a tree's, which is not sealed and so cannot be mapped safely */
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

/* Opens the block that `pid` was found to hold. */
bool block_file_open(struct block_file *block, const struct root *root, pid_t pid,
		     const struct find *find, struct error *error);
void block_file_close(struct block_file *block);

bool block_file_layout(const struct block_file *block, struct block_layout *layout,
		       struct error *error);
/* False if there is no such worker just now. */
bool block_file_worker(const struct block_file *block, const struct block_layout *layout,
		       uint32_t number, struct block_worker *worker);

#endif
