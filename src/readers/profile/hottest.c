#include <errno.h>
#include <unistd.h>

#include "model/value.h"
#include "readers/profile/profile.h"

/* Percentages of a CPU. With fewer samples than the last, the hottest would be a matter of luck. */
enum { FULL = 90, NOTABLE = 5, FEWEST_SAMPLES = 10 };

enum { FUNCTION, SHARE, STORED };

static const struct field_spec fields[] = {
	[FUNCTION] = TEXT("hottest", "HOTTEST", 24,
			  N_("The function that most of its CPU time was in; needs root"),
			  .flags = STARTS_PROFILE | FIELD_INTERVAL),
	[SHARE] = GAUGE("hottest.pct", "HOTTEST%", UNIT_PCT,
			N_("That function's share of its CPU time, by sampling"),
			.flags = STARTS_PROFILE | FIELD_INTERVAL),
};

static const struct group_spec group = GROUP("task", "hottest", fields, NULL);

struct pids {
	uint64_t *at;
	size_t count, cap;
};

void hottest_declare(struct schema *schema)
{
	schema_add_group(schema, profile_reader.name, &group);
}

void hottest_open(struct hottest *hottest, struct store *store)
{
	hottest->group = group_of(store, &group);
}

static bool reaches(const struct table *table, uint32_t slot, const struct field *field, int least)
{
	struct value value = value_of_field(table, slot, field);

	return value_number(&value) >= least;
}

/* Those that a finding about the CPUs could blame: they fill a CPU, or help to. */
static void add_suspects(struct pids *pids, const struct table *tasks)
{
	const struct table *cpus = store_table_for(tasks->store, TABLE_CPUS);
	const struct field *use = schema_field(tasks->def, "cpu.pct");
	uint64_t own = (uint64_t)getpid();
	int least = FULL;

	table_for_each(slot, cpus)
		if (reaches(cpus, slot, schema_field(cpus->def, "busy.pct"), FULL))
			least = NOTABLE;
	table_for_each(slot, tasks)
		if (reaches(tasks, slot, use, least) && row_key_number(tasks, slot) != own)
			ARRAY_PUSH(*pids, row_key_number(tasks, slot));
}

/* Returns whether any are wanted. The list stays empty if all are. */
static bool choose(struct pids *pids, const struct group_ref *wanted, const struct sample *sample)
{
	const struct table_demand *demand = &sample->demand->tables[wanted->table->def->index];
	bool all = mask_has(demand->groups[REACH_ALL] | demand->groups[REACH_LATER], wanted->index);

	if (all && !demand->only_pids)
		return true;
	for (size_t i = 0; all && i < sample->demand->pids.count; i++)
		ARRAY_PUSH(*pids, sample->demand->pids.at[i]);
	if (mask_has(demand->groups[REACH_BUSY], wanted->index))
		add_suspects(pids, wanted->table);
	for (size_t i = 0; i < demand->shown.count; i++) {
		uint32_t slot = table_find(wanted->table, demand->shown.at[i]);

		if (slot != NONE && mask_has(demand->groups[REACH_SHOWN], wanted->index))
			ARRAY_PUSH(*pids, row_key_number(wanted->table, slot));
	}
	return pids->count;
}

/* By PID, the node with the most samples. */
static void find_hottest(struct map *best, const struct call_tree *tree)
{
	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		const struct node *node = &tree->nodes.at[i];

		if (node->caller == NONE)
			continue;
		uint32_t pid = tree->nodes.at[node->caller].owner, other = map_get(best, pid);

		if (other == NONE || node->own > tree->nodes.at[other].own)
			map_put(best, pid, i);
	}
}

static void put_rows(const struct group_ref *rows, const struct call_tree *tree, int64_t now)
{
	struct map best = { 0 };

	find_hottest(&best, tree);
	table_for_each(slot, rows->table) {
		uint32_t found = map_get(&best, row_key_number(rows->table, slot));
		const struct node *node = found == NONE ? NULL : &tree->nodes.at[found];
		uint64_t all = node ? tree->nodes.at[node->caller].samples : 0;
		bool known = all >= FEWEST_SAMPLES && *node->function->name != '[';
		uint64_t values[STORED] = { [SHARE] = known ? (100 * node->own + all / 2) / all
							    : MISSING };

		group_put(rows, slot, now, values);
		group_put_text(rows, slot, FUNCTION, known ? node->function->name : NULL);
	}
	map_free(&best);
}

/* The whole machine is sampled, since that costs the same for any number of threads. */
static void start(struct hottest *hottest, const struct sample *sample, const struct pids *pids)
{
	struct profile_target target = { PROFILE_MACHINE, .only = pids->at,
					 .only_count = pids->count };
	struct error ignored;

	hottest->profiler = profiler_start(sample, &target, &ignored);
	if (!hottest->profiler)
		hottest->problem = sample->root->own_pids ? EACCES : ENOENT;
}

void hottest_sample(struct hottest *hottest, const struct sample *sample)
{
	bool asked = group_wanted(&hottest->group, sample);
	struct pids pids = { 0 };
	bool any = asked && choose(&pids, &hottest->group, sample);

	if (asked && hottest->profiler) {
		profiler_catch_up(hottest->profiler, sample);
		struct call_tree *tree = profiler_lock(hottest->profiler);

		put_rows(&hottest->group, tree, sample_time(sample));
		call_tree_free(tree);
		profiler_unlock(hottest->profiler);
	} else if (asked && !hottest->problem) {
		put_rows(&hottest->group, &(struct call_tree){ 0 }, sample_time(sample));
	}
	if (!any)
		hottest_close(hottest);
	else if (hottest->profiler)
		profiler_narrow(hottest->profiler, pids.at, pids.count);
	else if (!hottest->problem)
		start(hottest, sample, &pids);
	if (asked && hottest->problem)
		table_for_each(slot, hottest->group.table)
			group_fail(&hottest->group, slot, hottest->problem);
	free(pids.at);
}

void hottest_close(struct hottest *hottest)
{
	profiler_stop(hottest->profiler);
	hottest->profiler = NULL;
}
