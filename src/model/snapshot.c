#include "model/snapshot.h"

#include <string.h>

/* NULL stays NULL: most arrays exist only once they have been used. */
static void *copy_array(const void *array, size_t count, size_t size)
{
	return array && count ? memcpy(mem_resize(NULL, count, size), array, count * size) : NULL;
}

static void hold(struct blob *blob)
{
	if (blob)
		blob->holders++;
}

static void copy_columns(struct table *to, const struct table *from)
{
	for (size_t i = 0; i < from->def->fields.count; i++) {
		const struct column *column = &from->columns[i];

		to->columns[i].numbers = numbers_copy(&column->numbers, from->slot_count);
		to->columns[i].blobs = copy_array((const void *)column->blobs, from->slot_count,
						  sizeof(struct blob *));
		for (uint32_t slot = 0; column->blobs && slot < from->slot_count; slot++)
			if (from->rows[slot].id)
				hold(column->blobs[slot]);
	}
}

static void copy_groups(struct table *to, const struct table *from)
{
	for (size_t i = 0; i < from->def->groups.count; i++) {
		const struct group_column *group = &from->groups[i];
		size_t count = from->slot_count;

		to->groups[i] = (struct group_column){
			.status = copy_array(group->status, count, sizeof(*group->status)),
			.elapsed = copy_array(group->elapsed, count, sizeof(*group->elapsed)),
			.readings = copy_array(group->readings, count, sizeof(*group->readings)),
		};
	}
	to->lazy_groups = from->lazy_groups;
}

/* The frame's changes are what its rates are made from. */
static void copy_journal(struct table *to, const struct table *from)
{
	for (size_t i = 0; i < from->journal.count; i++) {
		struct change change = from->journal.at[i];

		if (!change.of_status && field_is_blob(&from->def->fields.at[change.index]))
			hold(change.old.blob);
		ARRAY_PUSH(to->journal, change);
	}
	for (size_t i = 0; i < from->touched.count; i++)
		ARRAY_PUSH(to->touched, from->touched.at[i]);
}

static void copy_table(struct table *to, const struct table *from)
{
	const struct map *index = &from->slot_of;

	to->slot_count = to->slot_cap = from->slot_count;
	to->row_count = from->row_count;
	to->elements = from->elements;
	to->last_id = from->last_id;
	to->rows = copy_array(from->rows, from->slot_count, sizeof(*from->rows));
	to->stamps = copy_array(from->stamps, from->slot_count, sizeof(*from->stamps));
	to->slot_of = *index;
	to->slot_of.keys = copy_array(index->keys, index->cap, sizeof(*index->keys));
	to->slot_of.values = copy_array(index->values, index->cap, sizeof(*index->values));
	for (size_t i = 0; i < from->free_slots.count; i++)
		ARRAY_PUSH(to->free_slots, from->free_slots.at[i]);
	copy_columns(to, from);
	copy_groups(to, from);
	copy_journal(to, from);
}

struct store *snapshot_take(const struct store *store)
{
	struct store *copy = store_new(store->schema);

	copy->host = store->host;
	copy->now = store->now;
	copy->interval = store->interval;
	copy->frame = store->frame;
	copy->knows_lazy_groups = store->knows_lazy_groups;
	for (size_t i = 0; i < store->faults.count; i++)
		ARRAY_PUSH(copy->faults, store->faults.at[i]);
	for (uint32_t i = 0; i < store->schema->table_count; i++)
		copy_table(&copy->tables[i], &store->tables[i]);
	return copy;
}

void snapshot_restore(struct store *store, struct store *snapshot)
{
	for (uint32_t i = 0; i < store->schema->table_count; i++) {
		struct table replaced = store->tables[i];

		store->tables[i] = snapshot->tables[i];
		store->tables[i].store = store;
		snapshot->tables[i] = replaced;
	}
	store->host = snapshot->host;
	/* No stamp of either may be taken for one of the new frame. */
	store->frame = MAX(store->frame, snapshot->frame);
	store_begin_frame(store, snapshot->now, 0);
	for (size_t i = 0; i < snapshot->faults.count; i++)
		ARRAY_PUSH(store->faults, snapshot->faults.at[i]);
	store_free(snapshot);
}
