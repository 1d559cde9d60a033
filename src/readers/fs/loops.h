/*
 * Loop devices whose files have been deleted. The kernel tells root which file that is, but not how
 * much it takes up: a sparse one may take far less than the device's size.
 */
#ifndef DRILLTOP_READERS_FS_LOOPS_H
#define DRILLTOP_READERS_FS_LOOPS_H

#include "base/mem.h"
#include "os/slow.h"
#include "readers/fs/open_file.h"

struct loop {
	uint64_t number;         /* as in loop3 */
	struct file_facts facts; /* its bytes are the device's size */
};

struct loop_list {
	ARRAY(struct loop) all;
};

/* A zeroed one is ready; its owner frees it. */
struct loops {
	struct slow_read *read;
	struct loop_list found;
};

void loops_update(struct loops *loops, const struct root *root, struct slow_pool *pool);
void loops_free(struct loops *loops);
void loops_capture(struct capture *capture);

#endif
