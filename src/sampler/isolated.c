#include "sampler/isolated.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "model/freshness.h"
#include "os/clock.h"
#include "os/slow.h"
#include "sampler/mirror.h"
#include "sampler/steps.h"

#define LEAST_PATIENCE NS_PER_SEC
#define MOST_PATIENCE (3 * NS_PER_SEC)
/* A tree does not move on while a sample waits. */
#define TREE_PATIENCE (60 * NS_PER_SEC)
#define CLOSING_PATIENCE (500 * NS_PER_MS)

enum { LATES_TO_RUN_BEHIND = 2 };

/* What the plugin's thread is to do, in this order. */
enum { DO_SAMPLE = 1, DO_REST = 2, DO_CLOSE = 4 };

/* All that the plugin's thread uses. It outlives the sampler if the plugin hangs. */
struct run {
	const struct reader *reader;
	void *state; /* NULL while it is closed */
	struct mirror *mirror;
	int wake_fd;

	unsigned tasks;
	const struct sample *sample; /* the mirror's */
	int64_t rest_until;

	bool ok;
	struct error error;
	int64_t sampled_at;
};

struct isolated {
	const struct reader *reader;
	atomic_int *running;    /* see struct reader_set */
	struct mirror *mirror;  /* until the run takes it over */
	struct error problem;   /* why there is no mirror */
	struct slow_read *read; /* whose data is a struct run; NULL until there is a thread */
	int wake_fd;            /* the run's; it ends a rest */
	bool answer_due;        /* a sample was started, and has not been looked at */
	int64_t started_at;     /* that sample */
	int64_t took;           /* the last late one */
	int lates;              /* in a row */
};

/* The rows go too, so that it is opened again on an empty store. */
static void close_plugin(struct run *run)
{
	step_close(run->reader, &run->state);
	if (run->sample)
		store_clear(run->sample->store);
}

static void work(void *data)
{
	struct run *run = data;

	if (run->tasks & DO_SAMPLE) {
		run->ok = step_sample(run->reader, &run->state, run->sample, &run->error);
		if (!run->ok)
			close_plugin(run);
		run->sampled_at = clock_boot();
	}
	if (run->tasks & DO_REST && run->state && run->reader->rest)
		run->reader->rest(run->state, run->rest_until, run->wake_fd);
	if (run->tasks & DO_CLOSE)
		close_plugin(run);
}

static void release(void *data)
{
	struct run *run = data;

	step_close(run->reader, &run->state);
	mirror_free(run->mirror);
	close(run->wake_fd);
}

static const struct slow_kind plugin_kind = { N_("plugin"), sizeof(struct run), work, release };

struct isolated *isolated_new(const struct reader_set *set, const struct reader *reader)
{
	struct isolated *plugin = mem_zero(1, sizeof(*plugin));
	struct schema *schema = registry_schema(set, &plugin->problem);

	plugin->reader = reader;
	plugin->running = set->plugins_running;
	plugin->mirror = schema ? mirror_new(schema, reader->name) : NULL;
	return plugin;
}

static bool start_thread(struct isolated *plugin, struct slow_pool *pool, struct error *error)
{
	if (!plugin->mirror) {
		*error = plugin->problem;
		return false;
	}
	plugin->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (plugin->wake_fd < 0)
		return FAIL(error, "%s", strerror(errno));
	plugin->read = slow_new_dedicated(pool, &plugin_kind, plugin->reader->name);
	if (!plugin->read) {
		close(plugin->wake_fd);
		return FAIL(error, _("no thread could be started for it"));
	}
	*(struct run *)slow_prepare(plugin->read) = (struct run){ .reader = plugin->reader,
								  .mirror = plugin->mirror,
								  .wake_fd = plugin->wake_fd };
	plugin->mirror = NULL;
	++*plugin->running;
	return true;
}

static void start(struct isolated *plugin, struct run *run, unsigned tasks)
{
	eventfd_t wakes;

	if (tasks & DO_REST)
		eventfd_read(plugin->wake_fd, &wakes);
	run->tasks = tasks;
	slow_start(plugin->read);
}

/* Ends its rest, and waits for whatever it is doing. NULL if it has not returned in time. */
static struct run *call_back(struct isolated *plugin, int64_t patience)
{
	if (plugin->reader->rest)
		eventfd_write(plugin->wake_fd, 1);
	return slow_await(plugin->read, patience);
}

static bool is_late(struct error *error)
{
	return FAIL(error, _("it has not answered in time"));
}

static bool start_sample(struct isolated *plugin, struct run *run, const struct sample *sample,
			 unsigned tasks, struct error *error)
{
	const struct sample *mirrored = mirror_begin(run->mirror, sample, error);

	if (!mirrored)
		return false;
	plugin->answer_due = true;
	plugin->started_at = clock_boot();
	run->sample = mirrored;
	run->rest_until = plugin->started_at + sample->store->interval;
	start(plugin, run, tasks);
	return true;
}

static bool take_answer(const struct run *run, struct store *store, struct error *error)
{
	if (run->ok)
		mirror_copy_out(run->mirror, store);
	else
		*error = run->error;
	return run->ok;
}

static bool sample_now(struct isolated *plugin, struct run *run, const struct sample *sample,
		       int64_t patience, struct error *error)
{
	if (!start_sample(plugin, run, sample, DO_SAMPLE, error))
		return false;
	if (!slow_await(plugin->read, patience))
		return is_late(error);
	plugin->answer_due = false;
	plugin->lates = 0;
	return take_answer(run, sample->store, error);
}

static bool sample_behind(struct isolated *plugin, struct run *run, const struct sample *sample,
			  struct error *error)
{
	/* The values will be shown for one more interval. */
	bool fresh = clock_boot() + sample->store->interval - plugin->started_at <= FRESH_LIMIT;
	bool ok = fresh ? take_answer(run, sample->store, error) : is_late(error);

	/* It will still be at work when the others rest. */
	return start_sample(plugin, run, sample, DO_SAMPLE | DO_REST, error) && ok;
}

static int64_t patience_of(const struct sample *sample)
{
	int64_t wanted = MAX(sample->demand->patience, sample->store->interval / 2);

	return sample->root->real_proc ? CLAMP(wanted, LEAST_PATIENCE, MOST_PATIENCE)
				       : TREE_PATIENCE;
}

/* Whether it runs behind, and will not be done within `patience` if it takes as long as before. */
static bool is_far_behind(const struct isolated *plugin, int64_t patience)
{
	return plugin->lates == LATES_TO_RUN_BEHIND &&
	       plugin->started_at + plugin->took > clock_boot() + patience;
}

bool isolated_sample(struct isolated *plugin, const struct sample *sample, struct error *error)
{
	int64_t patience = patience_of(sample);

	if (!plugin->read && !start_thread(plugin, sample->store->slow, error))
		return false;
	struct run *run = call_back(plugin, is_far_behind(plugin, patience) ? 0 : patience);

	if (!run)
		return is_late(error);
	if (plugin->answer_due) {
		plugin->answer_due = false;
		plugin->took = run->sampled_at - plugin->started_at;
		plugin->lates =
			plugin->took > patience ? MIN(plugin->lates + 1, LATES_TO_RUN_BEHIND) : 0;
		if (plugin->lates == LATES_TO_RUN_BEHIND)
			return sample_behind(plugin, run, sample, error);
		/* That answer is passed over for a newer one. */
		step_drop_values(sample->store, sample->demand, plugin->reader->name);
	}
	return sample_now(plugin, run, sample, patience, error);
}

void isolated_rest(struct isolated *plugin, int64_t due)
{
	if (!plugin->read || !plugin->reader->rest || plugin->answer_due)
		return;
	struct run *run = slow_prepare(plugin->read);

	if (!run)
		return;
	run->rest_until = due;
	start(plugin, run, DO_REST);
}

/* Returns whether it is closed now. */
static bool close_within(struct isolated *plugin, int64_t patience)
{
	struct run *run = call_back(plugin, patience);

	if (!run)
		return false;
	plugin->answer_due = false;
	start(plugin, run, DO_CLOSE);
	return slow_await(plugin->read, patience) != NULL;
}

void isolated_reset(struct isolated *plugin)
{
	if (plugin->read)
		close_within(plugin, TREE_PATIENCE);
}

void isolated_free(struct isolated *plugin)
{
	if (!plugin)
		return;
	if (plugin->read && close_within(plugin, CLOSING_PATIENCE))
		--*plugin->running;
	if (plugin->mirror)
		mirror_free(plugin->mirror);
	slow_free(plugin->read);
	free(plugin);
}
