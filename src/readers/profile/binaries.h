/* Finds the file behind a mapping, on a helper. Processes that map one file share its binary. */
#ifndef DRILLTOP_READERS_PROFILE_BINARIES_H
#define DRILLTOP_READERS_PROFILE_BINARIES_H

#include "os/slow.h"
#include "readers/profile/mappings.h"

struct known_file;

/* Zero it, and set the pool. */
struct binaries {
	struct slow_pool *pool;
	ARRAY(struct known_file) files;
	struct map position_of;
	struct binary *vdso; /* may be NULL */
};

/* Fills in the binary of a mapping of that process. While a read hangs, it is not yet sought. */
void binaries_seek(struct binaries *binaries, pid_t pid, struct mapping *mapping);
/* Frees those that no mapping has used since the call before. */
void binaries_sweep(struct binaries *binaries);
void binaries_free(struct binaries *binaries);

#endif
