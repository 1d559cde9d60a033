#include "readers/cgroup/lookups.h"

#include <fcntl.h>
#include <string.h>

#include "os/slow.h"
#include "readers/cgroup/engine_files.h"

/* The data of a slow read. */
struct batch {
	ARRAY(struct name_query) queries;
	struct root root; /* a copy, since the read may outlive the sampler's */
	bool has_root;
	struct naming naming;
};

struct engine {
	uint64_t key;
	struct slow_read *read;
	struct batch *filling; /* between lookups_add() and lookups_run() */
	bool outdated;         /* its batch has the root and the files of an earlier sample */
};

static void free_query(struct name_query *query)
{
	free(query->path);
	free(query->id);
	names_free(&query->names);
}

static void clear_queries(struct batch *batch)
{
	while (batch->queries.count)
		free_query(&batch->queries.at[--batch->queries.count]);
}

static void forget_files(struct batch *batch)
{
	if (batch->has_root)
		root_close(&batch->root);
	batch->has_root = false;
	naming_forget(&batch->naming);
}

static void release(void *data)
{
	struct batch *batch = data;

	clear_queries(batch);
	free(batch->queries.at);
	forget_files(batch);
}

static void look_in(struct batch *batch, const struct root *root, const char *path,
		    struct name_query *query)
{
	query->same = naming_is_unchanged(root, &query->names);
	query->found =
		!query->same && naming_find(&batch->naming, root, path, query->id, &query->names);
}

/* The engine of a nested container keeps its files in the one around it. */
static void look_within(struct batch *batch, struct name_query *query)
{
	const char *path = PATH_OF("proc/%ju/root", (uintmax_t)query->outer_pid);
	/* A `path` keeps its links from leading out of it. */
	struct root within = { mem_string(path),
			       root_open_file(&batch->root, path, O_PATH | O_DIRECTORY),
			       .proc_fd = -1 };

	if (within.fd >= 0)
		look_in(batch, &within, query->path + query->outer_len, query);
	root_close(&within);
}

static void work(void *data)
{
	struct batch *batch = data;

	for (size_t i = 0; i < batch->queries.count; i++) {
		struct name_query *query = &batch->queries.at[i];

		look_in(batch, &batch->root, query->path, query);
		if (!query->same && !query->found && query->outer_pid)
			look_within(batch, query);
	}
}

static const struct slow_kind names_kind = { N_("container names"), sizeof(struct batch), work,
					     release };

static struct engine *engine_of(struct lookups *lookups, const struct sample *sample,
				const struct name_query *query)
{
	uint32_t uid;
	const uint64_t parts[] = { query->names.runtime,
				   engine_find_user(query->path, &uid) ? uid : MISSING,
				   map_bytes_key(query->path, query->outer_len) };
	uint64_t key = map_bytes_key(parts, sizeof(parts));

	for (size_t i = 0; i < lookups->engines.count; i++)
		if (lookups->engines.at[i].key == key)
			return &lookups->engines.at[i];
	ARRAY_PUSH(lookups->engines,
		   (struct engine){ .key = key,
				    .read = slow_new(sample_slow_pool(sample), &names_kind, 0,
						     runtime_names[query->names.runtime]) });
	return &lookups->engines.at[lookups->engines.count - 1];
}

static void begin_batch(struct engine *engine, const struct root *root)
{
	struct batch *batch = engine->filling = slow_prepare(engine->read);

	if (!batch)
		return;
	clear_queries(batch);
	if (engine->outdated)
		forget_files(batch);
	engine->outdated = false;
	if (!batch->has_root)
		root_copy(&batch->root, root);
	batch->has_root = true;
}

void lookups_add(struct lookups *lookups, const struct sample *sample, struct name_query *query)
{
	struct engine *engine = engine_of(lookups, sample, query);

	if (!engine->filling)
		begin_batch(engine, sample->root);
	if (engine->filling)
		ARRAY_PUSH(engine->filling->queries, *query);
	else
		free_query(query);
}

bool lookups_run(struct lookups *lookups, const struct sample *sample,
		 void (*take)(void *context, struct name_query *query), void *context)
{
	bool started = false, stalled = false;

	for (size_t i = 0; i < lookups->engines.count; i++) {
		struct engine *engine = &lookups->engines.at[i];

		if (engine->filling)
			slow_start(engine->read);
		started |= engine->filling != NULL;
		engine->filling = NULL;
	}
	if (started)
		slow_wait(sample_slow_pool(sample));
	for (size_t i = 0; i < lookups->engines.count; i++) {
		enum slow_result result = slow_take(lookups->engines.at[i].read);

		stalled |= result == SLOW_STALLED;
		if (result != SLOW_DONE)
			continue;
		struct batch *batch = slow_data(lookups->engines.at[i].read);

		for (size_t at = 0; at < batch->queries.count; at++)
			take(context, &batch->queries.at[at]);
	}
	return stalled;
}

void lookups_end(struct lookups *lookups)
{
	for (size_t i = lookups->engines.count; i-- > 0;) {
		struct engine *engine = &lookups->engines.at[i];

		engine->outdated = true;
		if (!slow_is_settled(engine->read))
			continue;
		slow_free(engine->read);
		*engine = lookups->engines.at[--lookups->engines.count];
	}
}

void lookups_free(struct lookups *lookups)
{
	for (size_t i = 0; i < lookups->engines.count; i++)
		slow_free(lookups->engines.at[i].read);
	free(lookups->engines.at);
}
