#include "history/ring.h"

#include <string.h>

enum {
	/* A look back decodes from a segment's start, so segments are kept short. */
	SEGMENT_FRAMES = 300,
	/* Dropping a segment loses at most about this fraction of the history. */
	SEGMENTS_PER_RING = 8,
	/* When even one segment does not fit, the next try waits this many frames. */
	RETRY_FRAMES = 60,
	/* What the allocator adds to each block. */
	BLOCK_OVERHEAD = 24,
};

struct chunk {
	struct chunk *next;
	size_t size;
	uint8_t bytes[];
};

struct segment {
	struct segment *next;
	struct chunk *first, *last; /* the first holds the schema and the keyframe */
	size_t bytes, frames;
};

struct ring {
	struct segment *oldest, *newest;
	size_t limit, bytes, frames;
	unsigned retry_in;
};

struct ring *ring_new(size_t limit)
{
	struct ring *ring = mem_zero(1, sizeof(*ring));

	ring->limit = limit;
	return ring;
}

static void drop_oldest(struct ring *ring)
{
	struct segment *segment = ring->oldest;

	for (struct chunk *chunk = segment->first, *next; chunk; chunk = next) {
		next = chunk->next;
		free(chunk);
	}
	ring->bytes -= segment->bytes;
	ring->frames -= segment->frames;
	ring->oldest = segment->next;
	if (!ring->oldest)
		ring->newest = NULL;
	free(segment);
}

void ring_free(struct ring *ring)
{
	while (ring && ring->oldest)
		drop_oldest(ring);
	free(ring);
}

static size_t cost_of(size_t size)
{
	return size + sizeof(struct chunk) + BLOCK_OVERHEAD;
}

static void append(struct ring *ring, struct segment *segment, const struct buf *bytes)
{
	struct chunk *chunk = mem_resize(NULL, sizeof(*chunk) + bytes->len, 1);

	*chunk = (struct chunk){ NULL, bytes->len };
	memcpy(chunk->bytes, bytes->data, bytes->len);
	*(segment->last ? &segment->last->next : &segment->first) = chunk;
	segment->last = chunk;
	segment->bytes += cost_of(bytes->len);
	ring->bytes += cost_of(bytes->len);
}

static void begin_segment(struct ring *ring, const struct store *state)
{
	struct segment *segment = mem_zero(1, sizeof(*segment));
	struct buf start = { 0 };

	*(ring->newest ? &ring->newest->next : &ring->oldest) = segment;
	ring->newest = segment;
	segment->bytes = sizeof(*segment) + BLOCK_OVERHEAD;
	ring->bytes += segment->bytes;
	codec_put_schema(&start, state->schema);
	codec_put_keyframe(&start, state);
	append(ring, segment, &start);
	buf_free(&start);
}

/*
 * A segment's start says again what is already known, so a new one is begun for size only once
 * the frames outweigh it. The very first frame is in effect a keyframe too.
 */
static bool segment_is_full(const struct ring *ring, size_t more)
{
	const struct segment *segment = ring->newest;
	size_t start =
		segment->first->size + (segment->first->next ? segment->first->next->size : 0);

	return segment->frames >= SEGMENT_FRAMES || segment->bytes + more > ring->limit ||
	       segment->bytes > start + MAX(start, ring->limit / SEGMENTS_PER_RING);
}

void ring_add(struct ring *ring, const struct store *before, const struct buf *frame)
{
	if (ring->retry_in) {
		ring->retry_in--;
		return;
	}
	if (!ring->newest || segment_is_full(ring, cost_of(frame->len)))
		begin_segment(ring, before);
	append(ring, ring->newest, frame);
	ring->newest->frames++;
	ring->frames++;
	while (ring->oldest && ring->bytes > ring->limit)
		drop_oldest(ring);
	if (!ring->oldest)
		ring->retry_in = RETRY_FRAMES;
}

size_t ring_bytes(const struct ring *ring)
{
	return ring->bytes;
}

size_t ring_frames(const struct ring *ring)
{
	return ring->frames;
}

void ring_replay(const struct ring *ring, struct schema *schema, size_t frames,
		 const struct row_choice *only, void (*visit)(void *, const struct store *),
		 void *context)
{
	const struct segment *segment = ring->oldest;
	size_t skip = ring->frames - MIN(frames, ring->frames);

	for (; segment && skip >= segment->frames; segment = segment->next)
		skip -= segment->frames;
	if (!segment)
		return;
	struct store *store = store_new(schema);
	struct wire start = wire_of(segment->first->bytes, segment->first->size), own_schema;
	uint64_t type;
	bool ok = wire_record(&start, &type, &own_schema) && codec_apply(start, store, only);

	for (; ok && segment; segment = segment->next) {
		for (const struct chunk *chunk = segment->first->next; ok && chunk;
		     chunk = chunk->next) {
			ok = codec_apply(wire_of(chunk->bytes, chunk->size), store, only);
			if (skip)
				skip--;
			else if (ok)
				visit(context, store);
		}
	}
	store_free(store);
}
