#include "sampler/sampler.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "model/freshness.h"
#include "model/readings.h"
#include "os/host.h"
#include "os/slow.h"
#include "os/spare_thread.h"
#include "readers/trace/trace.h"
#include "sampler/isolated.h"
#include "sampler/steps.h"

#define SHORTEST_DEADLINE (100 * NS_PER_MS)
#define LONGEST_DEADLINE (2 * NS_PER_SEC)

struct sampler {
	struct reader_set readers;
	void *states[READER_LIMIT]; /* of the built-in readers; NULL while one is closed */
	struct isolated *plugins[READER_LIMIT]; /* of the others that are on */
	struct schema *schema, *own_schema;
	struct store *store;
	struct demand demand;
	group_mask wanted_before[TABLE_LIMIT];
};

bool sampler_attach(struct sampler *sampler, struct error *error)
{
	const struct reader_set *readers = &sampler->readers;
	bool ok = registry_can_trace(readers, error);
	struct root root;

	if (!ok || !root_open(&root, NULL, error))
		return false;
#if HAVE_READER_TRACE
	struct demand demand = { .trace = readers->trace, .list_cgroups = readers->list_cgroups };
	/* If some probes attach, every sample carries the reason why the others did not. */
	locale_t locale = untranslated_begin();
	struct fault fault = { 0 };

	for (size_t i = 0; i < readers->count; i++) {
		if (readers->choices[i].reader != &trace_reader)
			continue;
		sampler->states[i] = trace_reader.open(sampler->store);
		ok = trace_attach(sampler->states[i],
				  &(struct sample){ &root, sampler->store, &demand },
				  &fault.reason);
	}
	untranslated_end(locale);
	if (!ok)
		error_set(error, "%s", fault_reason(&fault));
#endif
	root_close(&root);
	return ok;
}

struct sampler *sampler_with_schema(const struct reader_set *readers, struct schema *schema)
{
	struct sampler *sampler = mem_zero(1, sizeof(*sampler));

	sampler->readers = *readers;
	sampler->schema = schema;
	sampler->store = store_new(sampler->schema);
	sampler->store->frugal = readers->frugal;
	sampler->store->slow = readers->frugal ? NULL : slow_pool_new();
	for (size_t i = readers->count - readers->plugin_count; i < readers->count; i++)
		if (readers->choices[i].on)
			sampler->plugins[i] = isolated_new(readers, readers->choices[i].reader);
	return sampler;
}

struct sampler *sampler_new(const struct reader_set *readers, struct error *error)
{
	struct schema *schema = registry_schema(readers, error);
	struct sampler *sampler = schema ? sampler_with_schema(readers, schema) : NULL;

	if (sampler)
		sampler->own_schema = schema;
	return sampler;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	for (size_t i = 0; i < sampler->readers.count; i++) {
		step_close(sampler->readers.choices[i].reader, &sampler->states[i]);
		isolated_free(sampler->plugins[i]);
	}
	demand_free(&sampler->demand);
	slow_pool_free(sampler->store->slow);
	store_free(sampler->store);
	schema_free(sampler->own_schema);
	free(sampler);
}

const struct store *sampler_store(const struct sampler *sampler)
{
	return sampler->store;
}

uint64_t sampler_last_id(const struct sampler *sampler)
{
	uint64_t last = 0;

	for (uint32_t t = 0; t < sampler->schema->table_count; t++)
		last = MAX(last, sampler->store->tables[t].last_id);
	return last;
}

/* The row of a table that has just one is the same row in every run. */
void sampler_skip_ids(struct sampler *sampler, uint64_t last_id)
{
	for (uint32_t t = 0; t < sampler->schema->table_count; t++)
		if (sampler->schema->tables[t].key)
			sampler->store->tables[t].last_id = last_id;
}

static void discard_reader(struct sampler *sampler, size_t index)
{
	const struct reader_choice *choice = &sampler->readers.choices[index];

	step_close(choice->reader, &sampler->states[index]);
	step_drop_values(sampler->store, &sampler->demand, choice->name);
}

static void begin_frame(struct sampler *sampler, const struct root *root)
{
	struct store *store = sampler->store;
	struct moment now = host_now(root);
	struct host before = store->host;
	bool timed = now.boot != TIME_UNKNOWN && store->now.boot != TIME_UNKNOWN;

	/* A boot ID changes only with the tree. */
	if (!root->real_proc)
		host_identify(root, &store->host);
	bool rebooted = *before.boot_id && *store->host.boot_id &&
			strcmp(before.boot_id, store->host.boot_id) != 0;

	store_begin_frame(
		store, now,
		timed && !rebooted && now.boot > store->now.boot ? now.boot - store->now.boot : 0);
	fresh_advance(store, root);
	if (root->real_proc && fresh_common_turn(store))
		host_identify(root, &store->host);
	if (memcmp(&before, &store->host, sizeof(before)) != 0)
		store->host_stamp = store->frame;
	for (size_t i = 0; rebooted && i < sampler->readers.count; i++) {
		if (sampler->plugins[i])
			isolated_reset(sampler->plugins[i]);
		discard_reader(sampler, i);
	}
}

/* To a reader, a file that cannot be opened is one that is not there. Its other values stand. */
static void note_shortage(const struct sample *sample, const char *reader)
{
	int problem = root_take_shortage(sample->root);
	struct fault fault = { 0 };

	if (!problem)
		return;
	snprintf(fault.reader, sizeof(fault.reader), "%s", reader);
	error_set(&fault.reason, "%s",
		  problem == EMFILE ? N_("too many open files; raise the limit with ulimit -n")
				    : N_("the system has too many open files; see fs.file-max"));
	ARRAY_PUSH(sample->store->faults, fault);
}

static void run_reader(struct sampler *sampler, size_t index, const struct sample *sample)
{
	const struct reader_choice *choice = &sampler->readers.choices[index];
	struct isolated *plugin = sampler->plugins[index];
	struct fault fault = { 0 };

	root_take_shortage(sample->root);
	if (choice->on) {
		if (plugin ? isolated_sample(plugin, sample, &fault.reason)
			   : step_sample(choice->reader, &sampler->states[index], sample,
					 &fault.reason)) {
			note_shortage(sample, choice->name);
			return;
		}
		discard_reader(sampler, index);
	} else {
		error_set(&fault.reason, "%s", registry_reason_off(choice));
	}
	snprintf(fault.reader, sizeof(fault.reader), "%s", choice->name);
	ARRAY_PUSH(sampler->store->faults, fault);
}

/* How long a slow read may block. A first sample may be the only one, so it waits longer. */
static int64_t slow_deadline(const struct sampler *sampler)
{
	const struct store *store = sampler->store;
	int64_t deadline = store->frame == 1 ? sampler->demand.patience : store->interval / 8;

	return CLAMP(deadline, SHORTEST_DEADLINE, LONGEST_DEADLINE);
}

void sampler_take(struct sampler *sampler, const struct root *root, const struct demand *demand)
{
	struct sample sample = { root, sampler->store, &sampler->demand };

	demand_copy(&sampler->demand, demand);
	sampler->demand.scrape = sampler->readers.scrape;
	if (!demand->trace_chosen)
		sampler->demand.trace = sampler->readers.trace;
	sampler->demand.no_bpf = sampler->readers.no_bpf;
	sampler->demand.list_cgroups = sampler->readers.list_cgroups;
	demand_complete(&sampler->demand, sampler->schema);
	begin_frame(sampler, root);
	readings_begin(&sample);
	step_clear_unwanted(sampler->store, &sampler->demand, sampler->wanted_before);
	if (sampler->store->slow)
		slow_pool_set_limits(sampler->store->slow, slow_deadline(sampler), FRESH_LIMIT / 2);
	/* Whatever a reader says goes into recordings and the stream. */
	locale_t locale = untranslated_begin();

	for (size_t i = 0; i < sampler->readers.count; i++)
		run_reader(sampler, i, &sample);
	untranslated_end(locale);
	readings_finish(&sample);
	if (sample_slow_pool(&sample))
		spare_thread_keep();
}

void sampler_rest(struct sampler *sampler, int64_t due, int wake_fd)
{
	/* Plugins go first, since they rest on their own threads. */
	for (size_t i = 0; i < sampler->readers.count; i++)
		if (sampler->plugins[i])
			isolated_rest(sampler->plugins[i], due);
	for (size_t i = 0; i < sampler->readers.count; i++)
		if (sampler->states[i] && sampler->readers.choices[i].reader->rest)
			sampler->readers.choices[i].reader->rest(sampler->states[i], due, wake_fd);
}

void sampler_capture(const struct reader_set *readers, struct capture *capture)
{
	host_capture(capture);
	for (size_t i = 0; i < readers->count; i++)
		if (readers->choices[i].on && readers->choices[i].reader->capture)
			readers->choices[i].reader->capture(capture);
}
