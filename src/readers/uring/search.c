#include "readers/uring/search.h"

#include <string.h>
#include <unistd.h>

enum { DENIED, UNSEARCHED, PROGRESS_STORED };

static const struct field_spec progress_fields[] = {
	[DENIED] = GAUGE("uring.denied", "DENIED", UNIT_COUNT,
			 N_("Processes that may not be searched for rings")),
	[UNSEARCHED] = GAUGE("uring.unsearched", "UNSEARCHED", UNIT_COUNT,
			     N_("Processes whose search for rings is overdue")),
};

static const struct group_spec progress_group =
	GROUP("system", "uring", progress_fields, "ring/id");

struct search {
	struct store *store;
	struct group_ref progress;
	struct fd_client client;
	struct holders holders;
	struct fd_progress last;
};

static bool is_ring(const char *target)
{
	return !strcmp(target, finder_names[FIND_RING]);
}

static bool is_block(const char *target)
{
	return !strcmp(target, finder_names[FIND_BLOCK]);
}

static void found_ring(void *holders, const struct fd_process *process,
		       const struct open_file *file)
{
	holders_note(holders, process, FIND_RING, file);
}

static void found_block(void *holders, const struct fd_process *process,
			const struct open_file *file)
{
	holders_note(holders, process, FIND_BLOCK, file);
}

static bool is_in_sight(const struct sample *sample)
{
	const struct table_def *table = schema_table(sample->store->schema, "ring");

	return sample->demand->tables[table->index].groups[REACH_ALL];
}

static const struct fd_handler handlers[] = { { is_ring, found_ring }, { is_block, found_block } };

void search_declare(struct schema *schema, const char *reader)
{
	if (schema_table(schema, progress_group.table))
		schema_add_group(schema, reader, &progress_group);
}

struct search *search_open(struct store *store)
{
	struct search *search = mem_zero(1, sizeof(*search));

	if (store_table(store, progress_group.table))
		search->progress = group_of(store, &progress_group);
	search->store = store;
	search->client = (struct fd_client){
		.handlers = handlers,
		.handler_count = COUNT_OF(handlers),
		.is_watched = is_in_sight,
		.recheck = holders_recheck,
		.mappings_done = holders_drop_unmapped,
		.forget = holders_forget,
		.context = &search->holders,
	};
	fd_walk_join(store, &search->client);
	return search;
}

void search_close(struct search *search)
{
	fd_walk_leave(search->store, &search->client);
	holders_free(&search->holders);
	free(search);
}

static void put_progress(const struct search *search, const struct sample *sample)
{
	uint64_t values[PROGRESS_STORED] = {
		[DENIED] = search->last.denied, [UNSEARCHED] = search->last.overdue
	};

	if (!search->progress.table || !group_wanted(&search->progress, sample))
		return;
	/* A tree does not say what its maker could not search. */
	if (!sample->root->real_proc)
		values_clear(values, PROGRESS_STORED);
	group_put(&search->progress, row_only(search->progress.table), 0, values);
}

struct holders *search_sample(struct search *search, const struct sample *sample)
{
	struct holders *holders = &search->holders;

	holders->finder.pool = sample_slow_pool(sample);
	search->last = fd_walk_sample(sample);
	put_progress(search, sample);
	holders_settle(holders);
	for (size_t i = 0; i < holders->all.count; i++)
		holders->all.at[i]->searching =
			fd_walk_is_searching(sample->store, holders->all.at[i]->slot);
	return holders;
}

void search_explain(const struct search *search, const struct sample *sample)
{
	struct fault fault = { .reader = "uring", .harmless = true };
	/* A report stays quiet about this, and has `uring.denied` for it. */
	bool needs_root = search->last.denied && sample->demand->freshness == FRESH_SHOWN &&
			  sample->root->real_proc && geteuid();

	if (search->last.overdue)
		error_set(&fault.reason, _("some processes have yet to be searched for rings"));
	else if (needs_root && !store_table(sample->store, "uring")->row_count)
		error_set(&fault.reason,
			  _("only root may list the rings of other users' processes"));
	else
		return;
	ARRAY_PUSH(sample->store->faults, fault);
}
