/* A store as it is now, kept aside while the original moves on. */
#ifndef DRILLTOP_MODEL_SNAPSHOT_H
#define DRILLTOP_MODEL_SNAPSHOT_H

#include "model/store.h"

/*
 * It gives every figure that the original does, but for those over a window. Frames can be decoded
 * into it. It stays on the original's thread, whose texts it shares. Release it with store_free().
 */
struct store *snapshot_take(const struct store *store);
/* Gives a store the snapshot's values, as a new frame that has no deltas. Frees the snapshot. */
void snapshot_restore(struct store *store, struct store *snapshot);

#endif
