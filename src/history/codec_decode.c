#include <stdio.h>
#include <string.h>

#include "history/codec.h"

/* Far beyond any real interval, and small enough to add and multiply. */
#define SPAN_LIMIT (INT64_MAX / 4)

/*
 * A few bytes can ask for a row or a long vector. No store is given more numbers than this, in all
 * its tables together. A fuzzer gets to the limit sooner, and sees by its memory if it is passed.
 */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define CELL_LIMIT (UINT64_C(1) << 18)
#else
#define CELL_LIMIT (UINT64_C(1) << 26)
#endif

/* In cells, what a row takes besides its values, and each of its groups. */
enum { ROW_CELLS = 8, GROUP_CELLS = 1 };

/* A slot keeps its cells when its row has gone, and gains one for each extra field. */
static uint64_t cells_of_slot(const struct table_def *def)
{
	return schema_first_extra(def) + (def->open ? EXTRA_LIMIT : 0) +
	       def->groups.count * GROUP_CELLS + ROW_CELLS;
}

static bool has_room(const struct store *store, uint64_t cells)
{
	for (uint32_t i = 0; i < store->schema->table_count; i++) {
		const struct table *table = &store->tables[i];

		cells += table->elements + table->slot_count * cells_of_slot(table->def);
	}
	return cells <= CELL_LIMIT;
}

static bool vector_fits(const struct table *table, uint64_t length, uint64_t length_before)
{
	return length <= VECTOR_LIMIT &&
	       (length <= length_before || has_room(table->store, length - length_before));
}

static bool row_fits(const struct table *table)
{
	if (!table->def->key && table->row_count)
		return false;
	return table->free_slots.count || has_room(table->store, cells_of_slot(table->def));
}

static bool read_vector(struct wire *in, struct table *table, uint32_t slot, uint32_t field,
			bool continues)
{
	const struct blob *old = continues ? table_blob(table, slot, field) : NULL;
	uint64_t length = wire_uint(in), at = 0, step;

	if (!vector_fits(table, length, blob_length(table_blob(table, slot, field))))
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

static bool read_field(struct wire *in, struct table *table, uint32_t slot,
		       const struct field *field, enum item_kind kind)
{
	bool continues = kind == ITEM_DELTA;

	if (field->formula)
		return false;
	if (field_has_numbers(field) && kind != ITEM_CLEAR)
		return read_vector(in, table, slot, field->index, continues);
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

static bool read_row(struct wire in, struct table *table, uint32_t slot)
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
			     read_field(&in, table, slot, &def->fields.at[index], kind);
	}
	return ok && !in.bad;
}

static bool read_rows(struct wire *in, struct table *table, const struct map *only)
{
	struct wire items;
	uint64_t id = 0, header;

	while (wire_record(in, &header, &items)) {
		enum birth birth = (enum birth)(header % BIRTH_KINDS);

		id += header / BIRTH_KINDS;
		if (only && map_get(only, id) == NONE)
			continue;
		uint32_t slot = table_find(table, id);

		if (!id || birth > BORN_FROM_ZERO || (slot == NONE) == (birth == BORN_EARLIER) ||
		    (slot == NONE && !row_fits(table)))
			return false;
		if (!read_row(items, table, slot == NONE ? table_insert(table, id, birth) : slot))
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

static bool read_table(struct wire *in, enum record_type type, struct store *store,
		       const struct row_choice *choice)
{
	uint64_t index = wire_uint(in);

	if (index >= store->schema->table_count || store->schema->tables[index].computed)
		return false;
	struct table *table = &store->tables[index];
	const struct map *only = choice && table->def->key && !(choice->whole >> index & 1)
					 ? &choice->ids[index]
					 : NULL;

	if (only && !only->count)
		return true;
	return type == RECORD_ROWS ? read_rows(in, table, only) : read_deaths(in, table, only);
}

static void read_text(struct wire *in, char *text, size_t size)
{
	const char *found = wire_string(in);

	snprintf(text, size, "%s", found ? found : "");
}

static bool read_part(struct wire *in, uint64_t type, struct store *store,
		      const struct row_choice *only)
{
	if (type == RECORD_ROWS || type == RECORD_DEATHS)
		return read_table(in, (enum record_type)type, store, only);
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

bool codec_apply_parts(struct wire parts, struct store *store, const struct row_choice *only)
{
	struct wire part;
	uint64_t type;

	while (wire_record(&parts, &type, &part))
		if (!read_part(&part, type, store, only) || part.bad)
			return false;
	return !parts.bad;
}

bool codec_apply(struct wire in, struct store *store, const struct row_choice *only)
{
	struct wire body;
	struct frame_heading heading = read_heading(in, &body);

	if (!heading.type)
		return false;
	if (heading.type == RECORD_KEYFRAME && store->frame)
		store_clear(store);
	store_begin_frame(store, heading.now, heading.interval);
	return codec_apply_parts(body, store, only);
}
