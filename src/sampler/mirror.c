#include "sampler/mirror.h"

#include <errno.h>
#include <string.h>

#include "model/readings.h"
#include "model/roster.h"
#include "sampler/steps.h"

struct mirror {
	struct sample sample;
	struct root root;
	struct demand demand;
	group_mask wanted_before[TABLE_LIMIT];
	group_mask groups[TABLE_LIMIT];     /* the reader's. Group 0 owns the rows */
	bool seen[TABLE_LIMIT];             /* the reader has a group in it, or needs one */
	struct roster rosters[TABLE_LIMIT]; /* of the real rows of its tables, by their ID here */
};

struct mirror *mirror_new(struct schema *schema, const char *reader)
{
	struct mirror *mirror = mem_zero(1, sizeof(*mirror));

	mirror->sample = (struct sample){ &mirror->root, store_new(schema), &mirror->demand };
	mirror->root = (struct root){ .fd = -1, .proc_fd = -1 };
	for (uint32_t t = 0; t < schema->table_count; t++) {
		for (uint32_t g = 0; g < schema->tables[t].groups.count; g++) {
			const struct group_def *group = &schema->tables[t].groups.at[g];

			if (strcmp(group->reader, reader) != 0)
				continue;
			mirror->groups[t] |= mask_of(g);
			mirror->seen[t] = true;
			for (int i = 0; i < NEED_LIMIT; i++)
				if (group->needed[i].group != NONE)
					mirror->seen[group->needed[i].table] = true;
		}
	}
	return mirror;
}

void mirror_free(struct mirror *mirror)
{
	struct schema *schema = mirror->sample.store->schema;

	for (size_t t = 0; t < TABLE_LIMIT; t++)
		roster_free(&mirror->rosters[t]);
	store_free(mirror->sample.store);
	schema_free(schema);
	demand_free(&mirror->demand);
	root_close(&mirror->root);
	free(mirror);
}

static void copy_value(struct table *to, uint32_t to_slot, const struct table *from, uint32_t slot,
		       const struct field *field, bool continues)
{
	if (field_is_blob(field)) {
		const struct blob *blob = table_blob(from, slot, field->index);

		table_set_blob(to, to_slot, field->index, blob ? blob->data : NULL,
			       blob ? blob->size : 0, continues);
	} else {
		table_set_number(to, to_slot, field->index, table_number(from, slot, field->index),
				 continues);
	}
}

/* A row has the same ID in both. */
static void copy_rows_in(struct table *own, const struct table *real)
{
	table_for_each(slot, own)
		if (table_find(real, own->rows[slot].id) == NONE)
			table_remove(own, slot);
	table_for_each(real_slot, real) {
		const struct row *row = &real->rows[real_slot];
		uint32_t slot = table_find(own, row->id);

		if (slot == NONE)
			slot = table_insert(own, row->id, row->birth);
		if (own->def->key)
			copy_value(own, slot, real, real_slot, own->def->key, true);
	}
}

const struct sample *mirror_begin(struct mirror *mirror, const struct sample *real,
				  struct error *error)
{
	struct store *store = mirror->sample.store;

	root_close(&mirror->root);
	if (!root_copy(&mirror->root, real->root)) {
		error_set(error, "%s", strerror(errno));
		return NULL;
	}
	demand_copy(&mirror->demand, real->demand);
	store_begin_frame(store, real->store->now, real->store->interval);
	readings_begin(&mirror->sample);
	step_clear_unwanted(store, &mirror->demand, mirror->wanted_before);
	for (uint32_t t = 0; t < store->schema->table_count; t++)
		if (mirror->seen[t] && !(mirror->groups[t] & 1))
			copy_rows_in(&store->tables[t], &real->store->tables[t]);
	return &mirror->sample;
}

/* Whether a value follows on from the one in the frame before, so that it may have a delta. */
static bool is_continued(const struct table *table, uint32_t slot, const struct field *field)
{
	const struct change *change = table_change(table, slot, field->index);

	if (!change)
		return table->rows[slot].birth == BORN_EARLIER;
	return field_is_blob(field) ? change->old.blob != NULL : change->old.number != MISSING;
}

static void copy_group_out(struct table *real, uint32_t real_slot, const struct table *own,
			   uint32_t slot, uint32_t group)
{
	const struct group_def *def = &own->def->groups.at[group];

	table_set_status(real, real_slot, group, table_status(own, slot, group));
	for (uint32_t i = 0; i < def->field_count; i++) {
		const struct field *field = &own->def->fields.at[def->first_field + i];

		if (!field->formula)
			copy_value(real, real_slot, own, slot, field,
				   is_continued(own, slot, field));
	}
	if (own->groups[group].elapsed)
		table_set_elapsed(real, real_slot, group, own->groups[group].elapsed[slot]);
	readings_copy(real, real_slot, own, slot, group);
}

static void copy_table_out(struct mirror *mirror, struct table *real, struct table *own)
{
	group_mask groups = mirror->groups[own->def->index];
	struct roster *roster = &mirror->rosters[own->def->index];
	bool owns_rows = own->def->key && groups & 1;

	/* The real rows are dropped while the reader fails or is late, and come back as new ones.
	 */
	if (owns_rows && !real->row_count) {
		roster_free(roster);
		*roster = (struct roster){ 0 };
	}
	table_for_each(slot, own) {
		uint64_t id = own->rows[slot].id;
		uint32_t real_slot = owns_rows       ? roster_claim(roster, real, id)
				     : own->def->key ? table_find(real, id)
						     : row_only(real);

		for (uint32_t g = 0; real_slot != NONE && g < own->def->groups.count; g++)
			if (mask_has(groups, g))
				copy_group_out(real, real_slot, own, slot, g);
	}
	if (owns_rows)
		roster_drop_unclaimed(roster, real);
	for (uint32_t g = 0; g < own->def->groups.count; g++) {
		real->groups[g].rows_read += own->groups[g].rows_read;
		own->groups[g].rows_read = 0;
	}
}

void mirror_copy_out(struct mirror *mirror, struct store *real)
{
	struct store *store = mirror->sample.store;

	for (uint32_t t = 0; t < store->schema->table_count; t++)
		if (mirror->groups[t])
			copy_table_out(mirror, &real->tables[t], &store->tables[t]);
}
