#include "model/store.h"

#include <string.h>

_Static_assert(offsetof(struct store, tables) + TABLE_LIMIT * sizeof(struct table) ==
		       sizeof(struct store),
	       "the tables come last");

/*
 * Room that is never written takes no memory. So of the tables that the schema lacks, only the
 * first is zeroed: a computed table may yet take its place.
 */
struct store *store_new(struct schema *schema)
{
	struct store *store = mem_resize(NULL, 1, sizeof(*store));
	size_t zeroed = MIN(schema->table_count + 1, TABLE_LIMIT);

	memset(store, 0, offsetof(struct store, tables) + zeroed * sizeof(*store->tables));
	store->schema = schema;
	store->now = (struct moment){ TIME_UNKNOWN, TIME_UNKNOWN };
	for (uint32_t i = 0; i < schema->table_count; i++)
		table_init(&store->tables[i], &schema->tables[i], store);
	return store;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	for (uint32_t i = 0; i < store->schema->table_count; i++)
		table_free(&store->tables[i]);
	free(store->faults.at);
	free(store->task_signs.at);
	free(store->blocked.at);
	free(store);
}

void store_clear(struct store *store)
{
	for (uint32_t i = 0; i < store->schema->table_count; i++) {
		table_free(&store->tables[i]);
		table_init(&store->tables[i], &store->schema->tables[i], store);
	}
	store_begin_frame(store, store->now, 0);
}

void store_begin_frame(struct store *store, struct moment now, int64_t interval)
{
	for (uint32_t i = 0; i < store->schema->table_count; i++)
		table_settle(&store->tables[i]);
	store->frame++;
	if (!interval || !store->interval)
		store->shared_stamp = store->frame;
	store->now = now;
	store->interval = interval;
	store->faults_before = store->faults.count;
	store->faults.count = 0;
	store->provisional = false;
	store->knows_lazy_groups = false;
}

const struct table *store_table(const struct store *store, const char *name)
{
	const struct table_def *def = schema_table(store->schema, name);

	return def ? &store->tables[def->index] : NULL;
}

const struct table *store_table_for(const struct store *store, enum table_flag role)
{
	const struct table_def *def = schema_table_for(store->schema, role);

	return def ? &store->tables[def->index] : NULL;
}

const char *fault_reason(const struct fault *fault)
{
	return *fault->reason.text ? _(fault->reason.text) : "";
}

const struct fault *store_fault(const struct store *store, const char *reader)
{
	for (size_t i = 0; i < store->faults.count; i++)
		if (!strcmp(store->faults.at[i].reader, reader))
			return &store->faults.at[i];
	return NULL;
}
