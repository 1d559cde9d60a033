/*
 * The rows of one table as they are now, and what changed in the current frame.
 *
 * The sampler writes one table and the encoder sends its changes; the decoder makes the same
 * changes to another, where they yield the deltas. So a row that did not change costs nothing on
 * either side. Values lie in a column for each field, allocated when first used. A row has a
 * slot, which a later row may take over, and an ID, which none ever does.
 */
#ifndef DRILLTOP_MODEL_TABLE_H
#define DRILLTOP_MODEL_TABLE_H

#include "model/blob.h"
#include "model/numbers.h"
#include "model/schema.h"

/* Of one group in one row. The values are part of the frame encoding. */
enum status {
	STATUS_UNASKED,
	STATUS_OK,
	STATUS_DENIED,
	STATUS_UNSUPPORTED,
	STATUS_FAILED,
	STATUS_COUNT,
};

enum birth {
	BORN_EARLIER,
	BORN_UNSEEN,    /* new to us, but its counters have an unknown past */
	BORN_FROM_ZERO, /* it began after the last frame, so its counters are also its deltas */
};

union cell {
	uint64_t number;   /* or MISSING */
	struct blob *blob; /* or NULL */
};

/* One entry in a row's list of changes. */
struct change {
	uint32_t next;
	uint16_t index; /* of a field, or with `of_status` of a group */
	bool of_status;
	union cell old; /* missing if the new value does not continue the old */
};

struct row {
	uint64_t id;      /* 0 in a free slot */
	uint32_t changes; /* the first in the journal, or NONE */
	enum birth birth;
};

struct column {
	struct numbers numbers;
	struct blob **blobs; /* in their place, if the field has blobs */
	uint64_t *fell_from; /* writer only: where a counter stood before it dropped */
	uint64_t *as_read;   /* writer only: a counter with its false gains; 0 if it has had none */
	bool relied_on;      /* another table's formula has read it since it last changed */
};

/* The last time that a row's group was read: see model/readings.h. */
struct gauge_reading {
	int64_t at;   /* writer only */
	int64_t span; /* since the reading before; TIME_UNKNOWN if that was not timed */
	uint32_t frame;
	bool follows; /* writer only: the one before was in the frame before */
};

struct group_column {
	uint8_t *status;  /* NULL until it is asked of a row */
	int64_t *elapsed; /* what this frame's deltas span; only valid where one is not zero */
	int64_t *read_at; /* writer only */
	struct gauge_reading *readings; /* NULL unless they are timed */
	uint32_t rows_read;             /* writer only: in this frame */
	bool was_read_whole;            /* writer only: in the frame before */
};

struct store;

struct table {
	const struct table_def *def;
	struct store *store;
	uint32_t slot_count, slot_cap, row_count;
	uint64_t last_id;
	uint64_t elements; /* of all its vectors and histograms */
	struct row *rows;
	uint32_t *stamps; /* the frame in which each slot last changed */
	struct column *columns;
	struct group_column *groups;
	struct map slot_of;
	struct blob_cache texts;
	ARRAY(uint32_t) free_slots;

	ARRAY(uint32_t) touched; /* slots that were born, changed or freed in this frame */
	ARRAY(uint64_t) deaths;  /* IDs */
	ARRAY(struct change) journal;
	uint64_t lazy_groups;    /* a bit for each: see model/readings.h */
	uint32_t settled_fields; /* any after these were added in this frame */
};

void table_init(struct table *table, const struct table_def *def, struct store *store);
void table_free(struct table *table);
/* Forgets the changes, to begin the next frame. */
void table_settle(struct table *table);

/* Adds a row with every value missing, and returns its slot. */
uint32_t table_insert(struct table *table, uint64_t id, enum birth birth);
/* The slot keeps its numbers until the frame is settled. */
void table_remove(struct table *table, uint32_t slot);

/* Stamps a row as changed in this frame, as setting any of its values does. */
void table_touch(struct table *table, uint32_t slot);

/* With `continues` false, the counter gets no delta in this frame. */
void table_set_number(struct table *table, uint32_t slot, uint32_t field, uint64_t number,
		      bool continues);
/* Copies `size` bytes; NULL makes the value missing. */
void table_set_blob(struct table *table, uint32_t slot, uint32_t field, const void *bytes,
		    size_t size, bool continues);
/* Sets a text without copying it: the table becomes one more of its holders. */
void table_share_text(struct table *table, uint32_t slot, uint32_t field, struct blob *text);
/* Any status but STATUS_OK also makes the group's values missing. */
void table_set_status(struct table *table, uint32_t slot, uint32_t group, enum status status);
void table_set_elapsed(struct table *table, uint32_t slot, uint32_t group, int64_t elapsed);

/* A field's entry in this frame's changes, or NULL. A row born in this frame has none. */
const struct change *table_change(const struct table *table, uint32_t slot, uint32_t field);
/* What a counter, or one element of a vector, has gained in this frame, in stored units. */
bool table_delta(const struct table *table, uint32_t slot, uint32_t field, uint32_t element,
		 uint64_t *delta);

#define table_for_each(slot, table) \
	for (uint32_t slot = table_next(table, 0); (slot) != NONE; \
	     (slot) = table_next(table, (slot) + 1))

static inline uint32_t table_find(const struct table *table, uint64_t id)
{
	return map_get(&table->slot_of, id);
}

/* Whether any row has ever had a value in the field. */
static inline bool table_has_had(const struct table *table, uint32_t field)
{
	return table->columns[field].numbers.cells || table->columns[field].blobs;
}

static inline uint64_t table_number(const struct table *table, uint32_t slot, uint32_t field)
{
	return numbers_get(&table->columns[field].numbers, slot);
}

static inline const struct blob *table_blob(const struct table *table, uint32_t slot,
					    uint32_t field)
{
	struct blob *const *blobs = table->columns[field].blobs;

	return blobs ? blobs[slot] : NULL;
}

static inline enum status table_status(const struct table *table, uint32_t slot, uint32_t group)
{
	const uint8_t *status = table->groups[group].status;

	return status ? (enum status)status[slot] : STATUS_UNASKED;
}

/* A stored number, or one element if the field is a vector. */
static inline uint64_t table_counter(const struct table *table, uint32_t slot, uint32_t field,
				     uint32_t element)
{
	if (table->def->fields.at[field].spec.kind == KIND_VECTOR)
		return blob_element(table_blob(table, slot, field), element);
	return table_number(table, slot, field);
}

#endif
