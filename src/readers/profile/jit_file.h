/* Follows a process's /tmp/perf-PID.map as it grows, on a helper. */
#ifndef DRILLTOP_READERS_PROFILE_JIT_FILE_H
#define DRILLTOP_READERS_PROFILE_JIT_FILE_H

#include "os/slow.h"
#include "readers/profile/jit_map.h"

/* A zeroed one is ready. */
struct jit_file {
	struct jit_map map;
	struct slow_read *read;
	int64_t read_at;
	uint64_t inode;
};

/* The name of the code at an address, or NULL. It is valid until the next call. */
const char *jit_file_name(struct jit_file *file, struct slow_pool *pool, pid_t pid,
			  uint64_t address);
/* Leaves it ready. */
void jit_file_free(struct jit_file *file);

#endif
