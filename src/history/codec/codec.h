/*
 * The one encoding of samples. A stream is a schema record and then frames, each the difference
 * from the one before. A keyframe is the whole state, from which later frames can be applied.
 * Decoders check everything, and after a failure the store is consistent but part-way.
 */
#ifndef DRILLTOP_HISTORY_CODEC_CODEC_H
#define DRILLTOP_HISTORY_CODEC_CODEC_H

#include "history/codec/wire.h"
#include "model/store.h"

/* What each version added. They are otherwise the same. */
enum {
	CODEC_SHARED_TEXTS = 2,
	CODEC_WIDE_SCHEMAS = 3, /* more than 32 tables, or groups in a table */
	CODEC_VERSION = CODEC_WIDE_SCHEMAS,
};

/* Each appends one record. */
void codec_put_schema(struct buf *out, const struct schema *schema);
void codec_put_frame(struct buf *out, const struct store *store);
void codec_put_keyframe(struct buf *out, const struct store *store);
/* The same, for the other end of a stream if it reads only version 1. */
void codec_put_schema_1(struct buf *out, const struct schema *schema);
void codec_put_frame_1(struct buf *out, const struct store *store);

/* The caller frees the result; NULL on error. */
struct schema *codec_read_schema(struct wire in, struct error *error);

/* The IDs of the rows to decode in each table. One-row tables are always decoded. */
struct row_choice {
	struct map ids[TABLE_LIMIT];
	table_mask whole; /* those that are wanted with all their rows */
};

/* What a frame or a keyframe says before its rows. Its type is 0 if it is neither. */
struct frame_heading {
	enum record_type type;
	struct moment now;
	int64_t interval;
	bool is_empty; /* of a keyframe: it has no rows */
};

struct frame_heading codec_heading(struct wire in);

enum codec_result {
	CODEC_OK,
	CODEC_DAMAGED,
	/* It may be sound, but is past a limit. */
	CODEC_TOO_MANY_VALUES,
	CODEC_TOO_MANY_ELEMENTS,
	CODEC_VECTOR_TOO_LONG,
};

/* Applies a frame, or replaces all with a keyframe. `only` may be NULL, for all rows. */
enum codec_result codec_decode(struct wire in, struct store *store, const struct row_choice *only);
/* Words a result other than CODEC_OK, and returns false. */
bool codec_explain(enum codec_result result, struct error *error);

static inline bool codec_apply(struct wire in, struct store *store, const struct row_choice *only)
{
	return codec_decode(in, store, only) == CODEC_OK;
}

/*
 * Appends a record of what a frame would overwrite in `before`, whose schema gains the frame's
 * extra fields. False if the frame makes no sense.
 */
bool codec_put_undo(struct buf *out, const struct store *before, struct wire frame);
/* Appends what stands for such a record where there is none, and which codec_undo() refuses. */
void codec_put_no_undo(struct buf *out);
/* Takes a frame back out of a store, with that record. Leaves the time alone, and no deltas. */
bool codec_undo(struct wire frame, struct wire undo, struct store *store);

/* What the encoder and the decoder agree on. An item's tag is its index times four plus this. */
enum item_kind {
	ITEM_DELTA, /* a number goes on from its last value; a text is a shared one */
	ITEM_SET,   /* it starts anew */
	ITEM_CLEAR,
	ITEM_GROUP, /* the index is a group's: its status, and the interval of its deltas */
};

/* Appends a record for each extra field of a table, from the index `first` on. */
void codec_put_extras(struct buf *out, const struct table_def *table, size_t first);
/* Adds the field of such a record, unless the schema has it. False if the two disagree. */
bool codec_read_extra(struct wire in, struct schema *schema);

/* migrate.c: for the declarations in a schema that has no traits record. */
void codec_migrate_table(struct table_spec *spec);
void codec_migrate_field(const char *table, struct field_spec *spec);

/* faults.c */
void codec_put_faults(struct buf *out, const struct store *store);
/* For the undo record of a frame with those parts. */
void codec_put_faults_to_restore(struct buf *out, const struct store *before, struct wire parts);
/* Appends a frame, without repeating the faults that `before` has too. */
void codec_shorten_frame(struct buf *out, const struct store *before, struct wire frame);

/* readings.c */
void codec_put_readings(struct buf *out, const struct store *store);
bool codec_read_readings(struct wire in, struct store *store);

struct row_item {
	enum item_kind kind;
	uint32_t index;
	struct wire value;
};

/* Reads a row's next item without applying it; false at the end, or at a fault, which is noted. */
bool codec_item(struct wire *in, const struct table_def *table, struct row_item *item);
/* Applies the records that a frame holds after its time. */
enum codec_result codec_decode_parts(struct wire parts, struct store *store,
				     const struct row_choice *only);

/* Writes one frame, keyframe or undo record. Set `out`, and zero the rest. */
struct encoder {
	struct buf *out;
	bool repeats_texts;               /* as version 1 does */
	ARRAY(const struct blob *) texts; /* the long ones so far, each once */
	struct map by_address, by_hash;   /* their indexes */
};

/* Appends the record of the texts that the items refer to, and frees what the encoder holds. */
void codec_finish_texts(struct encoder *encoder);

/* Each appends items that give something as it stands, whatever it was before. */
void codec_put_row(struct encoder *encoder, const struct table *table, uint32_t slot);
void codec_put_status(struct buf *out, const struct table *table, uint32_t slot, uint32_t group);
void codec_put_value(struct encoder *encoder, const struct table *table, uint32_t slot,
		     uint32_t field);
void codec_put_host(struct buf *out, const struct host *host);

enum { ITEM_KINDS = 4, BIRTH_KINDS = 4, VECTOR_LIMIT = 1 << 16 };

/* codec_limits.c: whether a table can take one more row, or a vector of another length. */
enum codec_result codec_check_row(const struct table *table);
enum codec_result codec_check_vector(const struct table *table, uint64_t length,
				     uint64_t length_before);
/* Whether a frame's new rows are within the limits by themselves. It allocates nothing. */
enum codec_result codec_check_births(struct wire parts, const struct schema *schema);

/* What an element's change is counted from. */
static inline uint64_t codec_vector_base(const struct blob *old, size_t index)
{
	return index < blob_length(old) ? old->data[index] : 0;
}

#endif
