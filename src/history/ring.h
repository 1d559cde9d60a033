/* The recent past, as a tape in memory. It is bounded in bytes, and drops whole segments. */
#ifndef DRILLTOP_HISTORY_RING_H
#define DRILLTOP_HISTORY_RING_H

#include "history/tape.h"

struct ring;

struct ring *ring_new(size_t limit);
void ring_free(struct ring *ring);
struct tape *ring_tape(struct ring *ring);

/*
 * Copies in a frame that is about to be applied to `before`, and returns its position; NOWHERE if
 * it does not fit. `restart` says that `before` is not what the frame before left.
 */
uint64_t ring_add(struct ring *ring, const struct store *before, struct wire frame, bool restart);

/* All that it has allocated, which is never above its limit. */
size_t ring_bytes(const struct ring *ring);

#endif
