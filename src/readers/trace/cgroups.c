#include "readers/trace/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "model/freshness.h"
#include "readers/cgroup/mounts.h"

struct row_sum {
	struct trace_histogram runq;
	uint64_t key; /* 0 if it is in no hierarchy that is traced */
};

struct traced_cgroups {
	struct mounts mounts;
	const struct hierarchy *hierarchies[2]; /* v2, and cpuacct on v1; each may be NULL */
	struct dump now, before;
	struct map before_of, slot_of; /* by key */
	ARRAY(struct row_sum) rows;    /* by slot */
	uint64_t last_id;
	struct buf path;
};

struct traced_cgroups *traced_cgroups_open(const struct tracer *tracer,
					   struct trace_settings *settings)
{
	struct traced_cgroups *cgroups = mem_zero(1, sizeof(*cgroups));
	struct mounts *mounts = &cgroups->mounts;

	mounts_find(mounts, tracer->sample->root, tracer->sample->demand->list_cgroups);
	uint32_t v2 = mounts_index(mounts, CONTROLLER_V2);
	uint32_t v1 = mounts_index(mounts, CONTROLLER_CPUACCT);

	settings->cgroup_v2 = v2 != NONE;
	settings->cgroup_v1 = v1 != NONE && v1 != v2;
	cgroups->hierarchies[0] = settings->cgroup_v2 ? &mounts->at[v2] : NULL;
	cgroups->hierarchies[1] = settings->cgroup_v1 ? &mounts->at[v1] : NULL;
	return cgroups;
}

/* As for its CPU time, v1 speaks for a cgroup that is in both. */
static uint64_t key_of(struct traced_cgroups *cgroups, const char *path)
{
	for (int v1 = 1; path && v1 >= 0; v1--) {
		const struct hierarchy *hierarchy = cgroups->hierarchies[v1];
		struct stat status;

		if (hierarchy && hierarchy_path(hierarchy, path, ".", &cgroups->path) &&
		    !fstatat(hierarchy->dir.fd, cgroups->path.data, &status, 0))
			return TRACE_CGROUP_KEY(status.st_ino, (unsigned)v1);
	}
	return 0;
}

static void match_rows(struct traced_cgroups *cgroups, const struct table *table)
{
	ARRAY_RESERVE(cgroups->rows, table->slot_count);
	map_clear(&cgroups->slot_of);
	table_for_each(slot, table) {
		struct row_sum *row = &cgroups->rows.at[slot];
		bool is_new = table->rows[slot].id > cgroups->last_id;

		if (is_new)
			*row = (struct row_sum){ 0 };
		/* A cgroup can come and go in one hierarchy and keep its row. */
		if (is_new || fresh_turn(table->store, slot))
			row->key = key_of(cgroups, row_key_text(table, slot));
		if (row->key)
			map_put(&cgroups->slot_of, row->key, slot);
	}
	cgroups->last_id = table->last_id;
}

/* Returns whether there was any gain. */
static bool add_gain(struct traced_cgroups *cgroups, uint64_t key, const struct trace_cgroup *entry)
{
	const struct trace_cgroup *before = cgroups->before.values;
	uint32_t index = map_get(&cgroups->before_of, key);
	struct trace_histogram gain = entry->runq;

	if (index != NONE) {
		gain.sum -= before[index].runq.sum;
		for (size_t i = 0; i < TRACE_BUCKETS; i++)
			gain.counts[i] -= before[index].runq.counts[i];
	}
	if (!gain.sum && !trace_histogram_count(&gain))
		return false;
	for (size_t i = 0; i < MIN(entry->depth, TRACE_CGROUP_DEPTH); i++) {
		uint32_t slot = map_get(&cgroups->slot_of, entry->line[i]);

		if (slot != NONE)
			trace_histogram_add(&cgroups->rows.at[slot].runq, &gain);
	}
	return true;
}

bool traced_cgroups_sample(struct traced_cgroups *cgroups, const struct tracer *tracer,
			   struct error *error)
{
	const struct group_ref *group = &tracer->groups[TRACE_CGROUP_RUNQ];
	struct dump now = cgroups->before;
	struct map kept = { 0 };

	cgroups->before = cgroups->now;
	cgroups->now = now;
	if (!tracer_dump(tracer, "cgroups", sizeof(struct trace_cgroup), &cgroups->now, error))
		return false;
	const struct trace_cgroup *each = cgroups->now.values;

	match_rows(cgroups, group->table);
	for (uint32_t i = 0; i < cgroups->now.count; i++) {
		uint64_t key = cgroups->now.keys[i];

		if (add_gain(cgroups, key, &each[i]) || map_get(&cgroups->slot_of, key) != NONE)
			map_put(&kept, key, i);
		else
			tracer_delete(tracer, "cgroups", key);
	}
	map_free(&cgroups->before_of);
	cgroups->before_of = kept;
	table_for_each(slot, group->table) {
		if (cgroups->rows.at[slot].key)
			tracer_put_histogram(group, slot, &cgroups->rows.at[slot].runq, true);
		else
			group_fail(group, slot, EOPNOTSUPP);
	}
	return true;
}

void traced_cgroups_close(struct traced_cgroups *cgroups)
{
	if (!cgroups)
		return;
	mounts_free(&cgroups->mounts);
	dump_free(&cgroups->now);
	dump_free(&cgroups->before);
	map_free(&cgroups->before_of);
	map_free(&cgroups->slot_of);
	buf_free(&cgroups->path);
	free(cgroups->rows.at);
	free(cgroups);
}
