#include "history/codec/codec.h"

/* A text of this size is written once in a frame, however many rows have it. */
enum { LONG_TEXT = 16 };

struct row_ref {
	uint64_t id;
	uint32_t slot;
};

static void put_tag(struct buf *out, uint32_t index, enum item_kind kind)
{
	wire_put_uint(out, (uint64_t)index * ITEM_KINDS + kind);
}

/* The length, then each changed element's distance from the last and its change, then 0. */
static void put_vector(struct buf *out, const struct blob *now, const struct blob *old)
{
	size_t written = 0;

	wire_put_uint(out, blob_length(now));
	for (size_t i = 0; i < blob_length(now); i++) {
		if (now->data[i] == codec_vector_base(old, i))
			continue;
		wire_put_uint(out, i + 1 - written);
		wire_put_int(out, (int64_t)(now->data[i] - codec_vector_base(old, i)));
		written = i + 1;
	}
	wire_put_uint(out, 0);
}

/* Equal texts are mostly one blob, and then their bytes need not be looked at again. */
static uint32_t index_of_text(struct encoder *encoder, const struct blob *text)
{
	uint32_t index = map_get(&encoder->by_address, (uintptr_t)text);

	if (index != NONE)
		return index;
	uint64_t hash = map_bytes_key(text->data, text->size);

	index = map_get(&encoder->by_hash, hash);
	if (index == NONE || !blob_equals(encoder->texts.at[index], text->data, text->size)) {
		index = (uint32_t)encoder->texts.count;
		ARRAY_PUSH(encoder->texts, text);
		map_put(&encoder->by_hash, hash, index);
	}
	map_put(&encoder->by_address, (uintptr_t)text, index);
	return index;
}

static void put_text(struct encoder *encoder, uint32_t field, const struct blob *text)
{
	if (text->size < LONG_TEXT || encoder->repeats_texts) {
		put_tag(encoder->out, field, ITEM_SET);
		wire_put_string(encoder->out, blob_text(text));
	} else {
		put_tag(encoder->out, field, ITEM_DELTA);
		wire_put_uint(encoder->out, index_of_text(encoder, text));
	}
}

void codec_finish_texts(struct encoder *encoder)
{
	if (!encoder->texts.count)
		return;
	size_t mark = wire_begin(encoder->out, RECORD_TEXTS);

	for (size_t i = 0; i < encoder->texts.count; i++)
		wire_put_string(encoder->out, blob_text(encoder->texts.at[i]));
	wire_end(encoder->out, mark);
	free(encoder->texts.at);
	map_free(&encoder->by_address);
	map_free(&encoder->by_hash);
}

/* Without a `change`, the row is new and a missing value needs no item. */
static void put_field(struct encoder *encoder, const struct table *table, uint32_t slot,
		      const struct field *field, const struct change *change)
{
	struct buf *out = encoder->out;
	const struct blob *blob =
		field_is_blob(field) ? table_blob(table, slot, field->index) : NULL;
	uint64_t number = field_is_blob(field) ? MISSING : table_number(table, slot, field->index);

	if (blob && field->spec.kind == KIND_TEXT) {
		put_text(encoder, field->index, blob);
	} else if (blob) {
		const struct blob *old = change ? change->old.blob : NULL;

		put_tag(out, field->index, old ? ITEM_DELTA : ITEM_SET);
		put_vector(out, blob, old);
	} else if (number != MISSING) {
		bool continues = change && change->old.number != MISSING;

		put_tag(out, field->index, continues ? ITEM_DELTA : ITEM_SET);
		wire_put_int(out, (int64_t)(number - (continues ? change->old.number : 0)));
	} else if (change) {
		put_tag(out, field->index, ITEM_CLEAR);
	}
}

/* A group's interval is near the frame's, so it goes as the difference, in microseconds. */
static void put_group(struct buf *out, const struct table *table, uint32_t slot, uint32_t group,
		      bool timed)
{
	const int64_t *elapsed = table->groups[group].elapsed;
	int64_t offset =
		timed && elapsed ? (elapsed[slot] - table->store->interval) / NS_PER_US : 0;

	put_tag(out, group, ITEM_GROUP);
	wire_put_int(out, offset * 8 + table_status(table, slot, group));
}

static void put_whole_row(struct encoder *encoder, const struct table *table, uint32_t slot,
			  bool timed)
{
	const struct table_def *def = table->def;

	for (uint32_t group = 0; group < def->groups.count; group++)
		if (table_status(table, slot, group) != STATUS_UNASKED)
			put_group(encoder->out, table, slot, group, timed);
	for (uint32_t field = 0; field < def->fields.count; field++)
		if (table_has_had(table, field))
			put_field(encoder, table, slot, &def->fields.at[field], NULL);
}

void codec_put_row(struct encoder *encoder, const struct table *table, uint32_t slot)
{
	put_whole_row(encoder, table, slot, false);
}

void codec_put_status(struct buf *out, const struct table *table, uint32_t slot, uint32_t group)
{
	put_group(out, table, slot, group, false);
}

void codec_put_value(struct encoder *encoder, const struct table *table, uint32_t slot,
		     uint32_t field)
{
	size_t before = encoder->out->len;

	put_field(encoder, table, slot, &table->def->fields.at[field], NULL);
	if (encoder->out->len == before)
		put_tag(encoder->out, field, ITEM_CLEAR);
}

static void put_changes(struct encoder *encoder, const struct table *table, uint32_t slot)
{
	const struct field *fields = table->def->fields.at;
	const struct change *journal = table->journal.at;
	uint32_t first = table->rows[slot].changes;
	group_mask restated = 0, timed = 0;

	for (uint32_t at = first; at != NONE; at = journal[at].next) {
		if (journal[at].of_status)
			restated |= mask_of(journal[at].index);
		else if (field_counts(&fields[journal[at].index]))
			timed |= mask_of(fields[journal[at].index].group);
	}
	for (uint32_t group = 0; group < table->def->groups.count; group++)
		if (mask_has(restated | timed, group))
			put_group(encoder->out, table, slot, group, mask_has(timed, group));
	for (uint32_t at = first; at != NONE; at = journal[at].next)
		if (!journal[at].of_status)
			put_field(encoder, table, slot, &fields[journal[at].index], &journal[at]);
}

static int compare_refs(const void *a, const void *b)
{
	return COMPARE(((const struct row_ref *)a)->id, ((const struct row_ref *)b)->id);
}

/* Each row is a record whose type is its ID's distance from the last, and its birth. */
static void put_rows(struct encoder *encoder, const struct table *table, bool whole)
{
	struct buf *out = encoder->out;
	size_t count = 0, most = whole ? table->slot_count : table->touched.count;
	struct row_ref *refs = mem_resize(NULL, most, sizeof(*refs));
	uint64_t last = 0;

	for (size_t i = 0; i < most; i++) {
		uint32_t slot = whole ? (uint32_t)i : table->touched.at[i];

		if (table->rows[slot].id)
			refs[count++] = (struct row_ref){ table->rows[slot].id, slot };
	}
	qsort(refs, count, sizeof(*refs), compare_refs);

	size_t table_mark = wire_begin(out, RECORD_ROWS);

	wire_put_uint(out, table->def->index);
	for (size_t i = 0; i < count; i++) {
		enum birth birth = whole ? BORN_UNSEEN : table->rows[refs[i].slot].birth;
		size_t mark = wire_begin(out, (refs[i].id - last) * BIRTH_KINDS + birth);

		if (birth == BORN_EARLIER)
			put_changes(encoder, table, refs[i].slot);
		else
			put_whole_row(encoder, table, refs[i].slot, birth == BORN_FROM_ZERO);
		wire_end(out, mark);
		last = refs[i].id;
	}
	wire_end(out, table_mark);
	free(refs);
}

static void put_deaths(struct buf *out, const struct table *table)
{
	size_t mark = wire_begin(out, RECORD_DEATHS);
	uint64_t last = 0;

	wire_put_uint(out, table->def->index);
	for (size_t i = 0; i < table->deaths.count; last = table->deaths.at[i++])
		wire_put_int(out, (int64_t)(table->deaths.at[i] - last));
	wire_end(out, mark);
}

void codec_put_host(struct buf *out, const struct host *host)
{
	size_t mark = wire_begin(out, RECORD_HOST);

	wire_put_string(out, host->name);
	wire_put_string(out, host->boot_id);
	wire_put_string(out, host->kernel);
	wire_end(out, mark);
}

static void put_store(struct encoder *encoder, const struct store *store, bool whole)
{
	struct buf *out = encoder->out;
	size_t frame_mark = wire_begin(out, whole ? RECORD_KEYFRAME : RECORD_FRAME);
	size_t mark = wire_begin(out, RECORD_TIME);

	wire_put_int(out, store->now.boot);
	wire_put_int(out, store->now.wall);
	wire_put_int(out, whole ? 0 : store->interval);
	wire_end(out, mark);
	if (whole || store->host_stamp == store->frame)
		codec_put_host(out, &store->host);
	codec_put_faults(out, store);
	for (uint32_t i = 0; i < store->schema->table_count; i++) {
		const struct table *table = &store->tables[i];

		if (table->def->computed)
			continue;
		codec_put_extras(out, table->def, whole ? 0 : table->settled_fields);
		if (!whole && table->deaths.count)
			put_deaths(out, table);
		if (whole ? table->row_count : table->touched.count)
			put_rows(encoder, table, whole);
	}
	if (!whole)
		codec_put_readings(out, store);
	codec_finish_texts(encoder);
	wire_end(out, frame_mark);
}

void codec_put_frame(struct buf *out, const struct store *store)
{
	put_store(&(struct encoder){ .out = out }, store, false);
}

void codec_put_frame_1(struct buf *out, const struct store *store)
{
	put_store(&(struct encoder){ .out = out, .repeats_texts = true }, store, false);
}

void codec_put_keyframe(struct buf *out, const struct store *store)
{
	put_store(&(struct encoder){ .out = out }, store, true);
}
