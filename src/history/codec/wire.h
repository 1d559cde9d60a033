/*
 * The pieces that frames are made of: variable-length integers, strings and length-prefixed
 * records. Nothing depends on byte order or word size. docs/recording.md has the layout.
 */
#ifndef DRILLTOP_HISTORY_CODEC_WIRE_H
#define DRILLTOP_HISTORY_CODEC_WIRE_H

#include "base/buf.h"

/* A reader skips a type that it does not know. Only ever append. */
enum record_type {
	RECORD_SCHEMA = 1,
	RECORD_KEYFRAME,
	RECORD_FRAME,
	/* Inside a schema. */
	RECORD_TABLE,
	RECORD_GROUP,
	RECORD_FIELD,
	/* Inside a frame or keyframe. */
	RECORD_TIME,
	RECORD_HOST,
	RECORD_FAULT,
	RECORD_DEATHS,
	RECORD_ROWS,
	/* Inside any of the three. */
	RECORD_EXTRA,
	/* Inside a frame or keyframe: as a fault, but nothing failed. */
	RECORD_ABSENCE,
	/* After a frame in a recording: what that frame overwrites. */
	RECORD_UNDO,
	/* Inside a frame, keyframe or undo: the long texts that its rows refer to. */
	RECORD_TEXTS,
	/* First inside a schema: its tables and fields have their traits among their flags. */
	RECORD_TRAITS,
	/* Inside a frame, after its rows: when its gauges were read. */
	RECORD_READINGS,
	/* Inside a frame or undo: the faults stay as they are. */
	RECORD_SAME_FAULTS,
};

void wire_put_uint(struct buf *out, uint64_t value);
void wire_put_int(struct buf *out, int64_t value);
/* NULL stays NULL. */
void wire_put_string(struct buf *out, const char *text);
/* Returns a mark to pass to wire_end() once the contents have been appended. */
size_t wire_begin(struct buf *out, uint64_t type);
void wire_end(struct buf *out, size_t mark);

/* Reads bytes that may be damaged: past a fault, `bad` is set and everything reads as zero. */
struct wire {
	const uint8_t *at, *end;
	bool bad;
};

struct wire wire_of(const void *bytes, size_t size);
uint64_t wire_uint(struct wire *in);
int64_t wire_int(struct wire *in);
/* Points into the bytes, which carry its NUL. */
const char *wire_string(struct wire *in);
/* Reads the next record; false at the end or at a fault. */
bool wire_record(struct wire *in, uint64_t *type, struct wire *contents);

static inline size_t wire_size(struct wire in)
{
	return (size_t)(in.end - in.at);
}

static inline bool wire_more(const struct wire *in)
{
	return !in->bad && in->at < in->end;
}

#endif
