#include "readers/fs/fs.h"

#include <errno.h>
#include <string.h>

/*
 * How long a sample waits for a server. A later answer is taken by the next sample, but a report's
 * first may be its only one.
 */
#define PATIENCE (10 * NS_PER_MS)
#define FIRST_PATIENCE (300 * NS_PER_MS)

static void *fs_open(struct store *store)
{
	struct filesystems *state = mem_zero(1, sizeof(*state));

	fs_rows_bind(state, store);
	state->changes_fd = -1;
	return state;
}

static void forget_all(struct filesystems *state)
{
	files_stop(state);
	slow_free(state->waiter_search);
	list_free(state);
	slow_pool_free(state->pool);
}

static void start_afresh(struct filesystems *state, struct store *store)
{
	for (size_t i = 0; i < state->all.count; i++)
		fs_rows_drop(state, state->all.at[i]);
	forget_all(state);
	*state = (struct filesystems){ .changes_fd = -1 };
	fs_rows_bind(state, store);
}

static bool fs_sample(void *context, const struct sample *sample, struct error *error)
{
	static const struct fault not_captured = {
		"fs", { N_("this tree has no record of its filesystems") }, .harmless = true
	};
	struct filesystems *state = context;
	bool first = !state->sample;

	if (!group_wanted(&state->groups[FS_ID], sample)) {
		if (!first)
			start_afresh(state, sample->store);
		return true;
	}
	state->sample = sample;
	int problem = list_update(state);

	if (problem == ENOENT && !sample->root->real_proc) {
		ARRAY_PUSH(sample->store->faults, not_captured);
		return true;
	}
	if (problem)
		return FAIL(error, _("cannot read the list of mounts: %s"), strerror(problem));
	space_update(state,
		     first && sample->demand->freshness != FRESH_SHOWN ? FIRST_PATIENCE : PATIENCE);
	if (group_wanted(&state->groups[FS_HEALTH], sample))
		waiters_update(state);
	fs_rows_update(state);
	files_update(state);
	if (group_wanted(&state->groups[FS_ERRORS], sample))
		errors_update(state);
	return true;
}

static void fs_close(void *state)
{
	forget_all(state);
	free(state);
}

const struct reader fs_reader = {
	.name = "fs",
	.help = N_("Filesystems: their space, who fills it, and mounts that hang"),
	.declare = fs_rows_declare,
	.open = fs_open,
	.sample = fs_sample,
	.close = fs_close,
	.capture = tree_capture,
	.outlines = OUTLINES(fs_outline),
};
