#include "model/table.h"

#include <string.h>

#include "model/store.h"

/* A journal longer than this served a burst, such as start-up, and is given back. */
enum { JOURNAL_KEPT = 16384 };

static const struct field *field_at(const struct table *table, size_t index)
{
	return &table->def->fields.at[index];
}

static union cell empty_cell(const struct field *field)
{
	return field_is_blob(field) ? (union cell){ .blob = NULL } : (union cell){ MISSING };
}

void table_init(struct table *table, const struct table_def *def, struct store *store)
{
	*table = (struct table){
		.def = def,
		.store = store,
		.columns = mem_zero(def->fields.cap, sizeof(*table->columns)),
		.groups = mem_zero(def->groups.count, sizeof(*table->groups)),
	};
}

static void release_blobs(struct table *table, uint32_t slot)
{
	for (size_t i = 0; i < table->def->fields.count; i++) {
		if (!table->columns[i].blobs)
			continue;
		if (field_has_numbers(field_at(table, i)))
			table->elements -= blob_length(table->columns[i].blobs[slot]);
		blob_release(table->columns[i].blobs[slot]);
	}
}

void table_free(struct table *table)
{
	table_settle(table);
	table_for_each(slot, table)
		release_blobs(table, slot);
	for (size_t i = 0; table->slot_count && i < table->def->fields.count; i++) {
		free(table->columns[i].numbers.cells);
		free((void *)table->columns[i].blobs);
		free(table->columns[i].fell_from);
		free(table->columns[i].as_read);
	}
	for (size_t i = 0; i < table->def->groups.count; i++) {
		free(table->groups[i].status);
		free(table->groups[i].elapsed);
		free(table->groups[i].read_at);
		free(table->groups[i].readings);
	}
	free(table->columns);
	free(table->groups);
	free(table->rows);
	free(table->stamps);
	free(table->free_slots.at);
	free(table->touched.at);
	free(table->deaths.at);
	free(table->journal.at);
	map_free(&table->slot_of);
	blob_cache_free(&table->texts);
}

void table_settle(struct table *table)
{
	for (size_t i = 0; i < table->journal.count; i++) {
		const struct change *change = &table->journal.at[i];

		if (!change->of_status && field_is_blob(field_at(table, change->index)))
			blob_release(change->old.blob);
	}
	for (size_t i = 0; i < table->touched.count; i++) {
		uint32_t slot = table->touched.at[i];

		table->rows[slot].changes = NONE;
		table->rows[slot].birth = BORN_EARLIER;
		if (!table->rows[slot].id)
			ARRAY_PUSH(table->free_slots, slot);
	}
	if (table->journal.cap > JOURNAL_KEPT && table->journal.count < table->journal.cap / 4) {
		free(table->journal.at);
		memset(&table->journal, 0, sizeof(table->journal));
	}
	table->journal.count = table->touched.count = table->deaths.count = 0;
	table->settled_fields = (uint32_t)table->def->fields.count;
}

void table_touch(struct table *table, uint32_t slot)
{
	if (table->stamps[slot] == table->store->frame)
		return;
	table->stamps[slot] = table->store->frame;
	ARRAY_PUSH(table->touched, slot);
}

/* Resizes an array that exists only once it has been used. */
static void *resize_if_used(void *array, size_t count, size_t size)
{
	return array ? mem_resize(array, count, size) : NULL;
}

static void grow(struct table *table)
{
	size_t cap = table->slot_cap = MAX(table->slot_cap * 2, 4);

	table->rows = mem_resize(table->rows, cap, sizeof(*table->rows));
	table->stamps = mem_resize(table->stamps, cap, sizeof(*table->stamps));
	for (size_t i = 0; i < table->def->fields.count; i++) {
		struct column *column = &table->columns[i];

		numbers_resize(&column->numbers, cap);
		column->blobs = resize_if_used((void *)column->blobs, cap, sizeof(struct blob *));
		column->fell_from = resize_if_used(column->fell_from, cap, sizeof(uint64_t));
		column->as_read = resize_if_used(column->as_read, cap, sizeof(uint64_t));
	}
	for (size_t i = 0; i < table->def->groups.count; i++) {
		struct group_column *group = &table->groups[i];

		group->status = resize_if_used(group->status, cap, sizeof(*group->status));
		group->elapsed = resize_if_used(group->elapsed, cap, sizeof(int64_t));
		group->read_at = resize_if_used(group->read_at, cap, sizeof(int64_t));
		group->readings =
			resize_if_used(group->readings, cap, sizeof(struct gauge_reading));
	}
}

static uint32_t take_slot(struct table *table)
{
	if (table->free_slots.count)
		return table->free_slots.at[--table->free_slots.count];
	if (table->slot_count == table->slot_cap)
		grow(table);
	table->stamps[table->slot_count] = 0;
	return table->slot_count++;
}

uint32_t table_insert(struct table *table, uint64_t id, enum birth birth)
{
	uint32_t slot = take_slot(table);

	table->rows[slot] = (struct row){ id, NONE, birth };
	for (size_t i = 0; i < table->def->fields.count; i++) {
		struct column *column = &table->columns[i];

		if (column->numbers.cells)
			numbers_clear(&column->numbers, slot);
		if (column->blobs)
			column->blobs[slot] = NULL;
		if (column->fell_from)
			column->fell_from[slot] = 0;
		if (column->as_read)
			column->as_read[slot] = 0;
	}
	for (size_t i = 0; i < table->def->groups.count; i++) {
		struct group_column *group = &table->groups[i];

		if (group->status)
			group->status[slot] = STATUS_UNASKED;
		if (group->elapsed)
			group->elapsed[slot] = 0;
		if (group->read_at)
			group->read_at[slot] = 0;
		if (group->readings)
			group->readings[slot] = (struct gauge_reading){ 0 };
	}
	map_put(&table->slot_of, id, slot);
	table->last_id = MAX(table->last_id, id);
	table->row_count++;
	table_touch(table, slot);
	return slot;
}

void table_remove(struct table *table, uint32_t slot)
{
	struct row *row = &table->rows[slot];

	if (row->birth == BORN_EARLIER)
		ARRAY_PUSH(table->deaths, row->id);
	release_blobs(table, slot);
	map_remove(&table->slot_of, row->id);
	row->id = 0;
	table->row_count--;
	table_touch(table, slot);
}

static struct change *find_change(const struct table *table, uint32_t slot, uint32_t index,
				  bool of_status)
{
	for (uint32_t at = table->rows[slot].changes; at != NONE; at = table->journal.at[at].next)
		if (table->journal.at[at].index == index &&
		    table->journal.at[at].of_status == of_status)
			return &table->journal.at[at];
	return NULL;
}

const struct change *table_change(const struct table *table, uint32_t slot, uint32_t field)
{
	return find_change(table, slot, field, false);
}

/* Notes the first change to something in this frame. Returns whether the journal took `old`. */
static bool note_change(struct table *table, uint32_t slot, uint32_t index, bool of_status,
			union cell old)
{
	struct row *row = &table->rows[slot];

	if (row->birth != BORN_EARLIER || find_change(table, slot, index, of_status))
		return false;
	table_touch(table, slot);
	ARRAY_PUSH(table->journal,
		   (struct change){ row->changes, (uint16_t)index, of_status, old });
	row->changes = (uint32_t)table->journal.count - 1;
	return true;
}

/* After a cell has changed. */
static void finish_change(struct table *table, uint32_t slot, uint32_t index, bool continues)
{
	const struct field *field = field_at(table, index);
	struct column *column = &table->columns[index];

	if (column->relied_on)
		table->store->shared_stamp = table->store->frame;
	column->relied_on = false;

	struct change *change = continues ? NULL : find_change(table, slot, index, false);

	if (change) {
		if (field_is_blob(field))
			blob_release(change->old.blob);
		change->old = empty_cell(field);
	}
}

void table_set_number(struct table *table, uint32_t slot, uint32_t field, uint64_t number,
		      bool continues)
{
	uint64_t old = table_number(table, slot, field);

	if (number == old && (continues || number == MISSING))
		return;
	note_change(table, slot, field, false, (union cell){ old });
	numbers_set(&table->columns[field].numbers, slot, number, table->slot_count,
		    table->slot_cap);
	finish_change(table, slot, field, continues);
}

/* The table takes over one hold on the blob. */
static void put_blob(struct table *table, uint32_t slot, uint32_t field, struct blob *blob,
		     bool continues)
{
	struct column *column = &table->columns[field];

	if (!column->blobs) {
		column->blobs = mem_resize(NULL, table->slot_cap, sizeof(struct blob *));
		memset((void *)column->blobs, 0, table->slot_count * sizeof(struct blob *));
	}
	struct blob *old = column->blobs[slot];

	if (field_has_numbers(field_at(table, field)))
		table->elements += blob_length(blob) - blob_length(old);
	if (!note_change(table, slot, field, false, (union cell){ .blob = old }))
		blob_release(old);
	column->blobs[slot] = blob;
	finish_change(table, slot, field, continues);
}

void table_set_blob(struct table *table, uint32_t slot, uint32_t field, const void *bytes,
		    size_t size, bool continues)
{
	const struct blob *old = table_blob(table, slot, field);

	if (bytes ? continues && blob_equals(old, bytes, size) : !old)
		return;
	struct blob *blob = NULL;

	if (bytes && field_at(table, field)->spec.kind == KIND_TEXT)
		blob = blob_share(&table->texts, bytes, size);
	else if (bytes)
		blob = blob_new(bytes, size);
	put_blob(table, slot, field, blob, continues);
}

void table_share_text(struct table *table, uint32_t slot, uint32_t field, struct blob *text)
{
	text->holders++;
	put_blob(table, slot, field, text, true);
}

void table_set_status(struct table *table, uint32_t slot, uint32_t group, enum status status)
{
	const struct group_def *def = &table->def->groups.at[group];

	if (status == table_status(table, slot, group))
		return;
	note_change(table, slot, group, true, (union cell){ MISSING });
	if (!table->groups[group].status)
		table->groups[group].status = mem_zero(table->slot_cap, sizeof(uint8_t));
	table->groups[group].status[slot] = (uint8_t)status;
	if (status == STATUS_OK)
		return;
	for (uint32_t i = def->first_field; i < def->first_field + def->field_count; i++) {
		if (field_is_blob(field_at(table, i)))
			table_set_blob(table, slot, i, NULL, 0, false);
		else
			table_set_number(table, slot, i, MISSING, false);
	}
}

void table_set_elapsed(struct table *table, uint32_t slot, uint32_t group, int64_t elapsed)
{
	struct group_column *column = &table->groups[group];

	if (!column->elapsed)
		column->elapsed = mem_zero(table->slot_cap, sizeof(int64_t));
	column->elapsed[slot] = elapsed;
}

bool table_delta(const struct table *table, uint32_t slot, uint32_t field, uint32_t element,
		 uint64_t *delta)
{
	const struct field_spec *spec = &field_at(table, field)->spec;
	bool vector = spec->kind == KIND_VECTOR;
	uint64_t now = table_counter(table, slot, field, element), before = now;

	if (table->stamps[slot] == table->store->frame) {
		const struct change *change = table_change(table, slot, field);
		enum birth birth = table->rows[slot].birth;

		if (birth != BORN_EARLIER)
			before = birth == BORN_FROM_ZERO ? 0 : MISSING;
		else if (change)
			before = vector ? blob_element(change->old.blob, element)
					: change->old.number;
	}
	if (now == MISSING || before == MISSING)
		return false;
	*delta = now > before ? now - before : 0;
	return now >= before || (spec->flags & FIELD_WOBBLES);
}

uint32_t table_next(const struct table *table, uint32_t slot)
{
	for (; slot < table->slot_count; slot++)
		if (table->rows[slot].id)
			return slot;
	return NONE;
}
