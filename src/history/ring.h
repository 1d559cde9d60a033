/*
 * The recent past, as encoded frames, bounded in bytes. It is a list of segments, each with the
 * schema, a keyframe and the frames that follow, so the oldest can be dropped whole.
 */
#ifndef DRILLTOP_HISTORY_RING_H
#define DRILLTOP_HISTORY_RING_H

#include "history/codec.h"

struct ring;

struct ring *ring_new(size_t limit);
void ring_free(struct ring *ring);

/* Copies in a frame that is about to be applied to `before`. */
void ring_add(struct ring *ring, const struct store *before, const struct buf *frame);

/* All that it has allocated, which is never above its limit. */
size_t ring_bytes(const struct ring *ring);
size_t ring_frames(const struct ring *ring);

/* Calls `visit` with the state at each of the last `frames` frames, or as many as it holds. */
void ring_replay(const struct ring *ring, struct schema *schema, size_t frames,
		 const struct row_choice *only, void (*visit)(void *, const struct store *),
		 void *context);

#endif
