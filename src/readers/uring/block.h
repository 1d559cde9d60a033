/* Feeds the `worker` table from the counter blocks that processes hold. */
#ifndef DRILLTOP_READERS_URING_BLOCK_H
#define DRILLTOP_READERS_URING_BLOCK_H

#include "readers/uring/holder.h"
#include "readers/uring/worker.h"

struct blocks;

struct blocks *block_open(struct store *store, struct origins *origins, struct workers *workers);
void block_sample(struct blocks *blocks, const struct sample *sample,
		  const struct holders *holders);
void block_close(struct blocks *blocks);

#endif
