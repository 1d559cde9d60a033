/*
 * Going back through frames, to rewind, or to reach those that follow a hole in a recording. A
 * difference can be taken away again; all else that a frame overwrites is written beside it.
 */
#include "history/codec/codec.h"

static void skip_vector(struct wire *in)
{
	wire_uint(in);
	while (wire_uint(in))
		wire_uint(in);
}

static void skip_value(struct wire *in, const struct field *field, enum item_kind kind)
{
	if (field_has_numbers(field))
		skip_vector(in);
	else if (field_is_blob(field) && kind == ITEM_SET)
		wire_string(in);
	else
		wire_uint(in);
}

bool codec_item(struct wire *in, const struct table_def *table, struct row_item *item)
{
	if (!wire_more(in))
		return false;
	uint64_t tag = wire_uint(in), index = tag / ITEM_KINDS;

	*item = (struct row_item){ (enum item_kind)(tag % ITEM_KINDS), (uint32_t)index, *in };
	if (index >= (item->kind == ITEM_GROUP ? table->groups.count : table->fields.count))
		in->bad = true;
	else if (item->kind == ITEM_CLEAR)
		item->value.end = in->at;
	else if (item->kind == ITEM_GROUP)
		wire_uint(in);
	else
		skip_value(in, &table->fields.at[index], item->kind);
	item->value.end = in->at;
	return !in->bad;
}

static bool is_reversible(const struct table *table, uint32_t slot, struct row_item item)
{
	const struct field *field = &table->def->fields.at[item.index];

	if (item.kind != ITEM_DELTA || !field_is_blob(field))
		return item.kind == ITEM_DELTA;
	return field_has_numbers(field) && table_blob(table, slot, item.index) &&
	       wire_uint(&item.value) == blob_length(table_blob(table, slot, item.index));
}

static bool put_overwritten(struct encoder *encoder, struct wire items, const struct table *table,
			    uint32_t slot)
{
	group_mask restated = 0;

	for (struct row_item item; codec_item(&items, table->def, &item);) {
		if (item.kind != ITEM_GROUP) {
			if (!mask_has(restated, table->def->fields.at[item.index].group) &&
			    !is_reversible(table, slot, item))
				codec_put_value(encoder, table, slot, item.index);
			continue;
		}
		const struct group_def *group = &table->def->groups.at[item.index];
		bool was_ok = table_status(table, slot, item.index) == STATUS_OK;

		if ((wire_int(&item.value) & 7) == table_status(table, slot, item.index))
			continue;
		/* Any other status clears the group's values, with no items for that. */
		restated |= mask_of(item.index);
		codec_put_status(encoder->out, table, slot, item.index);
		for (uint32_t i = 0; was_ok && i < group->field_count; i++)
			if (!table->def->fields.at[group->first_field + i].formula)
				codec_put_value(encoder, table, slot, group->first_field + i);
	}
	return !items.bad;
}

static bool put_changed_rows(struct encoder *encoder, struct wire rows, const struct table *table)
{
	struct buf *out = encoder->out;
	struct wire items;
	uint64_t id = 0, last = 0, header;

	while (wire_record(&rows, &header, &items)) {
		id += header / BIRTH_KINDS;
		if (header % BIRTH_KINDS != BORN_EARLIER)
			continue;
		uint32_t slot = table_find(table, id);
		size_t start = out->len, mark = wire_begin(out, (id - last) * BIRTH_KINDS);

		if (slot == NONE || !put_overwritten(encoder, items, table, slot))
			return false;
		if (out->len == mark) {
			buf_truncate(out, start);
			continue;
		}
		wire_end(out, mark);
		last = id;
	}
	return !rows.bad;
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool put_dead_rows(struct encoder *encoder, struct wire deaths, const struct table *table)
{
	struct buf *out = encoder->out;
	ARRAY(uint64_t) ids = { 0 };

	for (uint64_t id = 0; wire_more(&deaths);) {
		id += (uint64_t)wire_int(&deaths);
		deaths.bad |= table_find(table, id) == NONE || ids.count == table->row_count;
		ARRAY_PUSH(ids, id);
	}
	if (ids.count)
		qsort(ids.at, ids.count, sizeof(*ids.at), compare_ids);
	for (size_t i = 0; !deaths.bad && i < ids.count; i++) {
		uint64_t step = ids.at[i] - (i ? ids.at[i - 1] : 0);
		size_t mark = wire_begin(out, step * BIRTH_KINDS + BORN_UNSEEN);

		codec_put_row(encoder, table, table_find(table, ids.at[i]));
		wire_end(out, mark);
	}
	free(ids.at);
	return !deaths.bad;
}

static bool put_table(struct encoder *encoder, uint64_t type, struct wire part,
		      const struct store *before)
{
	struct buf *out = encoder->out;
	uint64_t index = wire_uint(&part);
	size_t start = out->len, mark = wire_begin(out, RECORD_ROWS);

	wire_put_uint(out, index);
	size_t empty = out->len;

	if (index >= before->schema->table_count ||
	    !(type == RECORD_ROWS ? put_changed_rows : put_dead_rows)(encoder, part,
								      &before->tables[index]))
		return false;
	if (out->len == empty)
		buf_truncate(out, start);
	else
		wire_end(out, mark);
	return true;
}

bool codec_put_undo(struct buf *out, const struct store *before, struct wire frame)
{
	struct encoder encoder = { .out = out };
	struct wire parts, part;
	uint64_t type;

	if (!wire_record(&frame, &type, &parts))
		return false;
	size_t mark = wire_begin(out, RECORD_UNDO);

	codec_put_faults_to_restore(out, before, parts);
	while (wire_record(&parts, &type, &part)) {
		if (type == RECORD_HOST)
			codec_put_host(out, &before->host);
		else if (type == RECORD_EXTRA)
			parts.bad |= !codec_read_extra(part, before->schema);
		else if (type == RECORD_ROWS || type == RECORD_DEATHS)
			parts.bad |= !put_table(&encoder, type, part, before);
	}
	codec_finish_texts(&encoder);
	wire_end(out, mark);
	return !parts.bad;
}

void codec_put_no_undo(struct buf *out)
{
	wire_end(out, wire_begin(out, 0));
}

static void take_from_vector(struct wire in, struct table *table, uint32_t slot, uint32_t field)
{
	const struct blob *now = table_blob(table, slot, field);
	uint64_t *values = (uint64_t *)mem_copy(now->data, now->size), at = 0, step;

	wire_uint(&in);
	while ((step = wire_uint(&in)) && step <= blob_length(now) - at) {
		at += step;
		values[at - 1] -= (uint64_t)wire_int(&in);
	}
	table_set_blob(table, slot, field, values, now->size, false);
	free(values);
}

static bool take_from_row(struct wire items, struct table *table, uint32_t slot)
{
	for (struct row_item item; codec_item(&items, table->def, &item);) {
		if (item.kind != ITEM_DELTA || !is_reversible(table, slot, item))
			continue;
		if (field_is_blob(&table->def->fields.at[item.index]))
			take_from_vector(item.value, table, slot, item.index);
		else
			table_set_number(table, slot, item.index,
					 table_number(table, slot, item.index) -
						 (uint64_t)wire_int(&item.value),
					 false);
	}
	return !items.bad;
}

static bool take_from_table(struct wire rows, struct store *store)
{
	uint64_t index = wire_uint(&rows), id = 0, header;
	struct wire items;

	if (index >= store->schema->table_count)
		return false;
	struct table *table = &store->tables[index];

	while (wire_record(&rows, &header, &items)) {
		id += header / BIRTH_KINDS;
		uint32_t slot = table_find(table, id);

		if (slot != NONE && header % BIRTH_KINDS != BORN_EARLIER)
			table_remove(table, slot);
		else if (slot == NONE || !take_from_row(items, table, slot))
			return false;
	}
	return !rows.bad;
}

bool codec_undo(struct wire frame, struct wire undo, struct store *store)
{
	struct wire parts, part, overwritten;
	uint64_t type;

	if (!wire_record(&frame, &type, &parts) || !wire_record(&undo, &type, &overwritten) ||
	    type != RECORD_UNDO)
		return false;
	store_begin_frame(store, store->now, 0);
	while (wire_record(&parts, &type, &part))
		if (type == RECORD_ROWS && !take_from_table(part, store))
			return false;
	return !parts.bad && codec_decode_parts(overwritten, store, NULL) == CODEC_OK;
}
