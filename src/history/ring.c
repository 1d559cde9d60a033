#include "history/ring.h"

#include <string.h>

enum {
	/* A look back decodes from a segment's start, so segments are kept short. */
	SEGMENT_FRAMES = 300,
	/* Dropping a segment loses at most about this fraction of the history. */
	SEGMENTS_PER_RING = 8,
	/* Undo records only speed up a rewind, so no more than this fraction is spent on them. */
	UNDO_SHARE = 8,
	/* When even one segment does not fit, the next try waits this many frames. */
	RETRY_FRAMES = 60,
	/* What the allocator adds to each block, and a record's place in a list that doubles. */
	RECORD_OVERHEAD = 24 + 2 * sizeof(struct wire),
};

struct segment {
	ARRAY(struct wire) records; /* each owns its bytes; the first is the keyframe */
	size_t bytes;               /* of those */
	struct buf undos;           /* as in a reel; empty once they have been dropped */
};

struct ring {
	struct tape tape;
	ARRAY(struct segment) segments;
	size_t limit, bytes, undo_bytes; /* the last are not among `bytes` */
	unsigned retry_in;
};

static struct reel load(struct tape *tape, uint64_t number)
{
	const struct segment *segment =
		&((struct ring *)tape)->segments.at[number - tape->first_segment];

	return (struct reel){ segment->records.at, segment->records.count,
			      wire_of(buf_text(&segment->undos), segment->undos.len) };
}

static int64_t starts_at(struct tape *tape, uint64_t number)
{
	return codec_heading(load(tape, number).records[1]).now.wall;
}

struct ring *ring_new(size_t limit)
{
	struct ring *ring = mem_zero(1, sizeof(*ring));

	ring->tape = (struct tape){ .load = load, .starts_at = starts_at };
	ring->limit = limit;
	return ring;
}

struct tape *ring_tape(struct ring *ring)
{
	return &ring->tape;
}

static void drop_undos(struct ring *ring, struct segment *segment)
{
	ring->undo_bytes -= segment->undos.cap;
	buf_free(&segment->undos);
}

static void drop_oldest(struct ring *ring)
{
	struct segment *oldest = ring->segments.at;

	drop_undos(ring, oldest);
	for (size_t i = 0; i < oldest->records.count; i++)
		free((void *)oldest->records.at[i].at);
	free(oldest->records.at);
	ring->bytes -= oldest->bytes;
	memmove(oldest, oldest + 1, --ring->segments.count * sizeof(*oldest));
	ring->tape.first_segment++;
}

void ring_free(struct ring *ring)
{
	if (!ring)
		return;
	while (ring->segments.count)
		drop_oldest(ring);
	free(ring->segments.at);
	free(ring);
}

static size_t size_of(struct wire record)
{
	return (size_t)(record.end - record.at);
}

static void append(struct ring *ring, struct wire record)
{
	struct segment *segment = &ring->segments.at[ring->segments.count - 1];

	ARRAY_PUSH(segment->records,
		   wire_of(mem_copy(record.at, size_of(record)), size_of(record)));
	segment->bytes += size_of(record) + RECORD_OVERHEAD;
	ring->bytes += size_of(record) + RECORD_OVERHEAD;
}

/* For the frame that is about to be appended. */
static void append_undo(struct ring *ring, const struct store *before, struct wire frame)
{
	struct segment *segment = &ring->segments.at[ring->segments.count - 1];
	struct buf *undos = &segment->undos;
	bool is_first = segment->records.count == 1;

	if (!is_first && !undos->len)
		return;
	ring->undo_bytes -= undos->cap;
	/* The keyframe has none. */
	if (is_first)
		codec_put_no_undo(undos);
	size_t start = undos->len;

	if (!codec_put_undo(undos, before, frame)) {
		buf_truncate(undos, start);
		codec_put_no_undo(undos);
	}
	ring->undo_bytes += undos->cap;
}

static void keep_within_limit(struct ring *ring)
{
	for (size_t i = 0; ring->undo_bytes > ring->limit / UNDO_SHARE; i++)
		drop_undos(ring, &ring->segments.at[i]);
	while (ring->segments.count > 1 && ring_bytes(ring) > ring->limit)
		drop_oldest(ring);
	if (ring_bytes(ring) > ring->limit)
		drop_undos(ring, ring->segments.at);
	if (ring_bytes(ring) > ring->limit)
		drop_oldest(ring);
}

static void begin_segment(struct ring *ring, const struct store *state)
{
	struct buf keyframe = { 0 };

	ARRAY_PUSH(ring->segments, (struct segment){ 0 });
	ring->tape.end_segment++;
	codec_put_keyframe(&keyframe, state);
	append(ring, wire_of(keyframe.data, keyframe.len));
	buf_free(&keyframe);
}

/*
 * A segment's start says again what is already known, so a new one is begun for size only once
 * the frames outweigh it. The very first frame is in effect a keyframe too.
 */
static bool segment_is_full(const struct ring *ring, size_t more)
{
	const struct segment *segment = &ring->segments.at[ring->segments.count - 1];
	size_t start = size_of(segment->records.at[0]) + size_of(segment->records.at[1]);

	return segment->records.count > SEGMENT_FRAMES || segment->bytes + more > ring->limit ||
	       segment->bytes > start + MAX(start, ring->limit / SEGMENTS_PER_RING);
}

uint64_t ring_add(struct ring *ring, const struct store *before, struct wire frame, bool restart)
{
	if (ring->retry_in) {
		ring->retry_in--;
		return NOWHERE;
	}
	if (restart || !ring->segments.count ||
	    segment_is_full(ring, size_of(frame) + RECORD_OVERHEAD))
		begin_segment(ring, before);
	append_undo(ring, before, frame);
	append(ring, frame);
	keep_within_limit(ring);
	if (!ring->segments.count)
		ring->retry_in = RETRY_FRAMES;
	return tape_last(&ring->tape);
}

size_t ring_bytes(const struct ring *ring)
{
	return ring->bytes + ring->undo_bytes;
}
