#include <stdio.h>
#include <string.h>

#include "history/codec/codec.h"

/* Far beyond any real interval, and small enough to add and multiply. */
#define SPAN_LIMIT (INT64_MAX / 4)

/* It gets a blob when the first row takes it. */
struct shared_text {
	const char *bytes;
	struct blob *blob;
};

/* Of one frame, keyframe or undo record. */
struct decoder {
	struct store *store;
	const struct row_choice *only;
	ARRAY(struct shared_text) texts;
	enum codec_result check; /* the last one of a limit */
};

static bool passes(struct decoder *decoder, enum codec_result check)
{
	decoder->check = check;
	return check == CODEC_OK;
}

static bool read_vector(struct decoder *decoder, struct wire *in, struct table *table,
			uint32_t slot, uint32_t field, bool continues)
{
	const struct blob *old = continues ? table_blob(table, slot, field) : NULL;
	uint64_t length_before = blob_length(table_blob(table, slot, field));
	uint64_t length = wire_uint(in), at = 0, step;

	if (!passes(decoder, codec_check_vector(table, length, length_before)))
		return false;
	uint64_t *values = mem_resize(NULL, length, sizeof(*values));

	for (size_t i = 0; i < length; i++)
		values[i] = codec_vector_base(old, i);
	while ((step = wire_uint(in)) && step <= length - at) {
		at += step;
		values[at - 1] += (uint64_t)wire_int(in);
	}
	table_set_blob(table, slot, field, values, length * sizeof(*values), continues);
	free(values);
	return !step;
}

static bool read_shared_text(struct decoder *decoder, struct wire *in, struct table *table,
			     uint32_t slot, uint32_t field)
{
	uint64_t index = wire_uint(in);

	if (index >= decoder->texts.count)
		return false;
	struct shared_text *text = &decoder->texts.at[index];

	if (!text->blob)
		text->blob = blob_share(&table->texts, text->bytes, strlen(text->bytes));
	table_share_text(table, slot, field, text->blob);
	return true;
}

static bool read_field(struct decoder *decoder, struct wire *in, struct table *table, uint32_t slot,
		       const struct field *field, enum item_kind kind)
{
	bool continues = kind == ITEM_DELTA;

	if (field->formula)
		return false;
	if (field_has_numbers(field) && kind != ITEM_CLEAR)
		return read_vector(decoder, in, table, slot, field->index, continues);
	if (field_is_blob(field) && kind == ITEM_DELTA)
		return read_shared_text(decoder, in, table, slot, field->index);
	if (field_is_blob(field)) {
		const char *text = kind == ITEM_CLEAR ? NULL : wire_string(in);

		table_set_blob(table, slot, field->index, text, text ? strlen(text) : 0, true);
		return true;
	}
	uint64_t base = continues ? table_number(table, slot, field->index) : 0;

	table_set_number(table, slot, field->index,
			 kind == ITEM_CLEAR ? MISSING : base + (uint64_t)wire_int(in), continues);
	return base != MISSING;
}

static bool read_group(struct wire *in, struct table *table, uint32_t slot, uint32_t group)
{
	int64_t packed = wire_int(in), status = packed & 7, offset = (packed - status) / 8;

	if (status >= STATUS_COUNT || llabs(offset) > SPAN_LIMIT / NS_PER_US)
		return false;
	table_set_status(table, slot, group, (enum status)status);
	if (table->def->groups.at[group].has_counters)
		table_set_elapsed(table, slot, group, table->store->interval + offset * NS_PER_US);
	return true;
}

static bool read_row(struct decoder *decoder, struct wire in, struct table *table, uint32_t slot)
{
	const struct table_def *def = table->def;
	bool ok = true;

	while (ok && wire_more(&in)) {
		uint64_t tag = wire_uint(&in), index = tag / ITEM_KINDS;
		enum item_kind kind = (enum item_kind)(tag % ITEM_KINDS);

		if (kind == ITEM_GROUP)
			ok = index < def->groups.count &&
			     read_group(&in, table, slot, (uint32_t)index);
		else
			ok = index < def->fields.count &&
			     read_field(decoder, &in, table, slot, &def->fields.at[index], kind);
	}
	return ok && !in.bad;
}

static bool read_rows(struct decoder *decoder, struct wire *in, struct table *table,
		      const struct map *only)
{
	struct wire items;
	uint64_t id = 0, header;

	while (wire_record(in, &header, &items)) {
		enum birth birth = (enum birth)(header % BIRTH_KINDS);

		id += header / BIRTH_KINDS;
		if (only && map_get(only, id) == NONE)
			continue;
		uint32_t slot = table_find(table, id);

		if (!id || birth > BORN_FROM_ZERO || (slot == NONE) == (birth == BORN_EARLIER))
			return false;
		if (slot == NONE && !passes(decoder, codec_check_row(table)))
			return false;
		if (!read_row(decoder, items, table,
			      slot == NONE ? table_insert(table, id, birth) : slot))
			return false;
	}
	return true;
}

static bool read_deaths(struct wire *in, struct table *table, const struct map *only)
{
	for (uint64_t id = 0; wire_more(in);) {
		id += (uint64_t)wire_int(in);
		uint32_t slot = table_find(table, id);

		if (slot != NONE)
			table_remove(table, slot);
		else if (!only)
			return false;
	}
	return true;
}

static bool read_table(struct decoder *decoder, struct wire *in, enum record_type type)
{
	const struct row_choice *choice = decoder->only;
	struct store *store = decoder->store;
	uint64_t index = wire_uint(in);

	if (index >= store->schema->table_count || store->schema->tables[index].computed)
		return false;
	struct table *table = &store->tables[index];
	const struct map *only =
		choice && table->def->key && !mask_has(choice->whole, (size_t)index)
			? &choice->ids[index]
			: NULL;

	if (only && !only->count)
		return true;
	return type == RECORD_ROWS ? read_rows(decoder, in, table, only)
				   : read_deaths(in, table, only);
}

static void read_text(struct wire *in, char *text, size_t size)
{
	const char *found = wire_string(in);

	snprintf(text, size, "%s", found ? found : "");
}

static bool read_part(struct decoder *decoder, struct wire *in, uint64_t type)
{
	struct store *store = decoder->store;

	if (type == RECORD_ROWS || type == RECORD_DEATHS)
		return read_table(decoder, in, (enum record_type)type);
	if (type == RECORD_READINGS)
		return codec_read_readings(*in, store);
	if (type == RECORD_EXTRA)
		return codec_read_extra(*in, store->schema);
	if (type == RECORD_HOST) {
		read_text(in, store->host.name, sizeof(store->host.name));
		read_text(in, store->host.boot_id, sizeof(store->host.boot_id));
		read_text(in, store->host.kernel, sizeof(store->host.kernel));
		store->host_stamp = store->frame;
	} else if (type == RECORD_FAULT || type == RECORD_ABSENCE) {
		struct fault fault = { .harmless = type == RECORD_ABSENCE };

		read_text(in, fault.reader, sizeof(fault.reader));
		read_text(in, fault.reason.text, sizeof(fault.reason.text));
		if (store->faults.count < TABLE_LIMIT)
			ARRAY_PUSH(store->faults, fault);
	} else if (type == RECORD_SAME_FAULTS) {
		store->faults.count = store->faults_before;
	}
	return true;
}

/* Leaves what follows the time in `body`. */
static struct frame_heading read_heading(struct wire in, struct wire *body)
{
	const struct frame_heading neither = { .now = { TIME_UNKNOWN, TIME_UNKNOWN } };
	struct wire time;
	uint64_t type, first;

	if (!wire_record(&in, &type, body) || (type != RECORD_FRAME && type != RECORD_KEYFRAME) ||
	    !wire_record(body, &first, &time) || first != RECORD_TIME)
		return neither;
	struct frame_heading heading = { (enum record_type)type, .now.boot = wire_int(&time) };

	heading.now.wall = wire_int(&time);
	heading.interval = wire_int(&time);
	if (time.bad || heading.now.boot < TIME_UNKNOWN || heading.now.wall < TIME_UNKNOWN ||
	    heading.interval < 0 || heading.interval > SPAN_LIMIT)
		return neither;
	return heading;
}

struct frame_heading codec_heading(struct wire in)
{
	struct wire body, part;
	struct frame_heading heading = read_heading(in, &body);
	uint64_t type;

	heading.is_empty = heading.type == RECORD_KEYFRAME;
	while (heading.is_empty && wire_record(&body, &type, &part))
		heading.is_empty = type != RECORD_ROWS;
	return heading;
}

/* They come after the rows that refer to them. */
static bool find_texts(struct decoder *decoder, struct wire parts)
{
	struct wire part;
	uint64_t type;

	while (wire_record(&parts, &type, &part)) {
		while (type == RECORD_TEXTS && wire_more(&part)) {
			const char *text = wire_string(&part);

			if (!text)
				return false;
			ARRAY_PUSH(decoder->texts, (struct shared_text){ .bytes = text });
		}
	}
	return !parts.bad;
}

enum codec_result codec_decode_parts(struct wire parts, struct store *store,
				     const struct row_choice *only)
{
	struct decoder decoder = { store, .only = only };
	bool ok = find_texts(&decoder, parts);
	struct wire part;
	uint64_t type;

	while (ok && wire_record(&parts, &type, &part))
		ok = read_part(&decoder, &part, type) && !part.bad;
	for (size_t i = 0; i < decoder.texts.count; i++)
		blob_release(decoder.texts.at[i].blob);
	free(decoder.texts.at);
	return ok || decoder.check != CODEC_OK ? decoder.check : CODEC_DAMAGED;
}

enum codec_result codec_decode(struct wire in, struct store *store, const struct row_choice *only)
{
	struct wire body;
	struct frame_heading heading = read_heading(in, &body);

	if (!heading.type)
		return CODEC_DAMAGED;
	/* A look at a few rows must not pay for all. */
	enum codec_result check = only ? CODEC_OK : codec_check_births(body, store->schema);

	if (check != CODEC_OK)
		return check;
	if (heading.type == RECORD_KEYFRAME && store->frame)
		store_clear(store);
	store_begin_frame(store, heading.now, heading.interval);
	return codec_decode_parts(body, store, only);
}
