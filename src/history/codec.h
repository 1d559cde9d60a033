/*
 * The one encoding of samples. A stream is a schema record and then frames, each the difference
 * from the one before. A keyframe is the whole state, from which later frames can be applied.
 * Decoders check everything, and after a failure the store is consistent but part-way.
 */
#ifndef DRILLTOP_HISTORY_CODEC_H
#define DRILLTOP_HISTORY_CODEC_H

#include "history/wire.h"
#include "model/store.h"

enum { CODEC_VERSION = 1 };

/* Each appends one record. */
void codec_put_schema(struct buf *out, const struct schema *schema);
void codec_put_frame(struct buf *out, const struct store *store);
void codec_put_keyframe(struct buf *out, const struct store *store);

/* The caller frees the result; NULL on error. */
struct schema *codec_read_schema(struct wire in, struct error *error);

/* The IDs of the rows to decode in each table. One-row tables are always decoded. */
struct row_choice {
	struct map ids[TABLE_LIMIT];
	uint32_t whole; /* a bit for each table that is wanted with all its rows */
};

/* What a frame or a keyframe says before its rows. Its type is 0 if it is neither. */
struct frame_heading {
	enum record_type type;
	struct moment now;
	int64_t interval;
	bool is_empty; /* of a keyframe: it has no rows */
};

struct frame_heading codec_heading(struct wire in);
/* Applies a frame, or replaces all with a keyframe. `only` may be NULL, for all rows. */
bool codec_apply(struct wire in, struct store *store, const struct row_choice *only);

/*
 * Appends a record of what a frame would overwrite in `before`, whose schema gains the frame's
 * extra fields. False if the frame makes no sense.
 */
bool codec_put_undo(struct buf *out, const struct store *before, struct wire frame);
/* Takes a frame, which is followed by that record, back out of a store. Leaves the time alone. */
bool codec_undo(struct wire in, struct store *store);

/* What the encoder and the decoder agree on. An item's tag is its index times four plus this. */
enum item_kind {
	ITEM_DELTA, /* a counter or number goes on from its last value */
	ITEM_SET,   /* it starts anew */
	ITEM_CLEAR,
	ITEM_GROUP, /* the index is a group's: its status, and the interval of its deltas */
};

/* Appends a record for each extra field of a table, from the index `first` on. */
void codec_put_extras(struct buf *out, const struct table_def *table, size_t first);
/* Adds the field of such a record, unless the schema has it. False if the two disagree. */
bool codec_read_extra(struct wire in, struct schema *schema);

struct row_item {
	enum item_kind kind;
	uint32_t index;
	struct wire value;
};

/* Reads a row's next item without applying it; false at the end, or at a fault, which is noted. */
bool codec_item(struct wire *in, const struct table_def *table, struct row_item *item);
/* Applies the records that a frame holds after its time. */
bool codec_apply_parts(struct wire parts, struct store *store, const struct row_choice *only);

/* Each appends items that give something as it stands, whatever it was before. */
void codec_put_row(struct buf *out, const struct table *table, uint32_t slot);
void codec_put_status(struct buf *out, const struct table *table, uint32_t slot, uint32_t group);
void codec_put_value(struct buf *out, const struct table *table, uint32_t slot, uint32_t field);
void codec_put_host(struct buf *out, const struct host *host);

enum { ITEM_KINDS = 4, BIRTH_KINDS = 4, VECTOR_LIMIT = 1 << 16 };

/* What an element's change is counted from. */
static inline uint64_t codec_vector_base(const struct blob *old, size_t index)
{
	return index < blob_length(old) ? old->data[index] : 0;
}

#endif
