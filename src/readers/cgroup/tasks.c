/*
 * Each task's cgroup and container. A task is usually moved just after it starts, or never, and
 * to ask costs as much as all its other files; so on the screen most are asked only now and then.
 */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "readers/cgroup/cgroup.h"

static const struct field_spec cgroup_fields[] = {
	TEXT("cgroup", "CGROUP", 24, N_("The path of its cgroup"), .target = "cgroup",
	     .flags = FIELD_PATH),
};

static const struct field_spec container_fields[] = {
	TEXT("container", "CONTAINER", 12, N_("The name of the container that it runs in")),
};

static const struct group_spec cgroup_group = GROUP("task", "cgroup", cgroup_fields, NULL);
static const struct group_spec container_group = GROUP("task", "container", container_fields, NULL);

enum {
	/* A task that changes is asked in one sample of this many. */
	ACTIVE_SAMPLES = 8,
	/* The same while nothing is sorted or filtered by these fields. */
	UNSOUGHT_SAMPLES = 32,
	/* The sweep is then this much slower. */
	IDLE_SWEEP_FACTOR = 40,
	TASKS_PER_SECOND = 8,
	/* They are read together, since the first read of a sample costs the most. */
	SWEEP_BATCH = 32,
	/* A crowd is first asked over several samples, after its other files have been read. */
	NEWCOMERS_PER_SAMPLE = 2500,
};

void tasks_declare(struct schema *schema)
{
	schema_add_group(schema, cgroup_reader.name, &cgroup_group);
	schema_add_group(schema, cgroup_reader.name, &container_group);
}

void tasks_bind(struct cgroups *cgroups, struct store *store)
{
	cgroups->task_cgroup = group_of(store, &cgroup_group);
	cgroups->task_container = group_of(store, &container_group);
}

bool tasks_wanted(const struct cgroups *cgroups)
{
	return group_wanted(&cgroups->task_cgroup, cgroups->sample) ||
	       group_wanted(&cgroups->task_container, cgroups->sample);
}

static void put(const struct cgroups *cgroups, const struct group_ref *group, uint32_t slot,
		int problem, const char *text)
{
	if (!group_wanted(group, cgroups->sample))
		return;
	if (problem) {
		group_fail(group, slot, problem);
		return;
	}
	group_put(group, slot, 0, NULL);
	group_put_text(group, slot, 0, text);
}

static void put_container(struct cgroups *cgroups, uint32_t slot, const struct container *container)
{
	put(cgroups, &cgroups->task_container, slot, 0,
	    container ? container->names.parts[NAME_OWN] : NULL);
}

/* An engine may leave some hierarchies alone, so a path in a container goes before any other. */
static const struct container *find_container(struct cgroups *cgroups, const char **main)
{
	const struct container *found = containers_around(&cgroups->containers, *main);

	for (int i = 0; !found && i < CONTROLLER_COUNT; i++) {
		const char *path = cgroups->membership.paths[i];

		if (path && !text_path_within(*main, path) &&
		    (found = containers_around(&cgroups->containers, path)))
			*main = path;
	}
	return found;
}

static void read_task(struct cgroups *cgroups, uint32_t slot)
{
	const struct table *table = cgroups->task_cgroup.table;
	uint64_t pid = table_number(table, slot, table->def->key->index);
	int problem = membership_read(&cgroups->membership, cgroups->sample->root, &cgroups->mounts,
				      PATH_OF("%ju", (uintmax_t)pid));
	const char *path = problem ? NULL : membership_main(&cgroups->membership);

	if (path)
		put_container(cgroups, slot, find_container(cgroups, &path));
	else
		put(cgroups, &cgroups->task_container, slot, problem ? problem : EINVAL, NULL);
	put(cgroups, &cgroups->task_cgroup, slot, path ? 0 : problem ? problem : EINVAL, path);
}

static void copy_group(struct cgroups *cgroups, const struct group_ref *group, uint32_t from,
		       uint32_t to)
{
	put(cgroups, group, to, 0, blob_text(table_blob(group->table, from, group->first_field)));
}

/* By sign, the slots of tasks that this sample has read. */
struct witnesses {
	struct map single, confirmed;
};

static bool same_text(const struct group_ref *group, uint32_t a, uint32_t b)
{
	const char *one = blob_text(table_blob(group->table, a, group->first_field));
	const char *other = blob_text(table_blob(group->table, b, group->first_field));

	return one && other ? !strcmp(one, other) : one == other;
}

/*
 * The iterator tells which tasks have moved, and which are in the same cgroups. But a task may move
 * or exit between that and the reading of its file, as new ones often do. So it takes two older
 * ones that agree to speak for the rest.
 */
static void follow_sign(struct cgroups *cgroups, uint32_t slot, uint32_t sign,
			struct witnesses *known)
{
	const struct group_ref *group = group_wanted(&cgroups->task_cgroup, cgroups->sample)
						? &cgroups->task_cgroup
						: &cgroups->task_container;
	uint32_t twin = map_get(&known->confirmed, sign);

	cgroups->task_signs.at[slot] = sign;
	if (twin != NONE) {
		copy_group(cgroups, &cgroups->task_cgroup, twin, slot);
		copy_group(cgroups, &cgroups->task_container, twin, slot);
		return;
	}
	read_task(cgroups, slot);
	if (table_status(group->table, slot, group->index) != STATUS_OK ||
	    group->table->rows[slot].birth == BORN_FROM_ZERO)
		return;
	twin = map_get(&known->single, sign);
	bool agreed = twin != NONE && twin != slot && same_text(group, twin, slot);

	map_put(agreed ? &known->confirmed : &known->single, sign, slot);
}

static void follow_renames(struct cgroups *cgroups)
{
	const struct group_ref *group = &cgroups->task_cgroup;

	table_for_each(slot, group->table) {
		const char *path = blob_text(table_blob(group->table, slot, group->first_field));

		if (path)
			put_container(cgroups, slot, containers_around(&cgroups->containers, path));
	}
}

static void read_by_id(struct cgroups *cgroups, const uint64_t *ids, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t slot = table_find(cgroups->task_cgroup.table, ids[i]);

		if (slot != NONE)
			read_task(cgroups, slot);
	}
}

static void sweep(struct cgroups *cgroups, bool sought, struct witnesses *known)
{
	const struct table *table = cgroups->task_cgroup.table;
	double pace = (double)table->slot_count * NS_PER_SEC / SWEEP_INTERVAL;

	cgroups->task_credit += (sought ? pace : MIN(pace / IDLE_SWEEP_FACTOR, TASKS_PER_SECOND)) *
				(double)MIN(table->store->interval, SWEEP_INTERVAL) / NS_PER_SEC;
	if (!sought && cgroups->task_credit < SWEEP_BATCH &&
	    !store_gives_turn(table->store, 0, UNSOUGHT_SAMPLES))
		return;
	while (cgroups->task_credit >= 1 && table->slot_count) {
		cgroups->task_credit--;
		cgroups->task_cursor = (cgroups->task_cursor + 1) % table->slot_count;
		uint32_t sign = store_task_signs(table->store, cgroups->task_cursor).cgroups;

		/* A sign does not show that a cgroup was renamed. */
		if (table->rows[cgroups->task_cursor].id && sign)
			follow_sign(cgroups, cgroups->task_cursor, sign, known);
		else if (table->rows[cgroups->task_cursor].id)
			read_task(cgroups, cgroups->task_cursor);
	}
}

/* Each row's status in the group, or NULL if nobody wants it. */
static const uint8_t *statuses_if_wanted(const struct cgroups *cgroups,
					 const struct group_ref *group)
{
	return group_wanted(group, cgroups->sample) ? group->table->groups[group->index].status
						    : NULL;
}

static void read_due(struct cgroups *cgroups, bool all, struct witnesses *known)
{
	struct store *store = cgroups->sample->store;
	const struct table *table = cgroups->task_cgroup.table;
	const uint8_t *paths = statuses_if_wanted(cgroups, &cgroups->task_cgroup);
	const uint8_t *names = statuses_if_wanted(cgroups, &cgroups->task_container);
	uint32_t period = cgroups->tasks_sought ? ACTIVE_SAMPLES : UNSOUGHT_SAMPLES;
	uint32_t first_reads = 0;

	while (cgroups->task_signs.count < store->task_signs.count)
		ARRAY_PUSH(cgroups->task_signs, 0);
	for (uint32_t slot = 0; slot < table->slot_count; slot++) {
		bool changed = table->stamps[slot] == store->frame;
		bool lacking = (paths && paths[slot] == STATUS_UNASKED) ||
			       (names && names[slot] == STATUS_UNASKED);
		uint32_t sign = store_task_signs(store, slot).cgroups;
		uint32_t before =
			slot < cgroups->task_signs.count ? cgroups->task_signs.at[slot] : 0;

		if (!(all || changed || lacking || sign != before) || !table->rows[slot].id)
			continue;
		if (sign && cgroups->sample->demand->freshness != FRESH_EXACT) {
			if (all || lacking || sign != before)
				follow_sign(cgroups, slot, sign, known);
			continue;
		}
		if (before)
			cgroups->task_signs.at[slot] = 0;
		if (table->rows[slot].birth == BORN_FROM_ZERO)
			ARRAY_PUSH(cgroups->newborn, table->rows[slot].id);
		if (all || (lacking && first_reads++ < NEWCOMERS_PER_SAMPLE) ||
		    (changed && store_gives_turn(store, slot, period)))
			read_task(cgroups, slot);
	}
	store->provisional |= first_reads > NEWCOMERS_PER_SAMPLE;
}

void tasks_sample(struct cgroups *cgroups)
{
	const struct sample *sample = cgroups->sample;
	const struct group_ref *group = &cgroups->task_cgroup;
	const struct table *table = group->table;
	const struct table_demand *demand = &sample->demand->tables[table->def->index];
	bool sought = demand->groups[REACH_ALL] &
		      (1U << group->index | 1U << cgroups->task_container.index);
	bool all = sample->demand->freshness != FRESH_SHOWN || !sample->root->real_proc ||
		   (sought && !cgroups->tasks_sought);

	cgroups->tasks_sought = sought;
	/* Where there are no containers, their column is not drawn. */
	if (!all && (demand->groups[REACH_SHOWN] >> group->index & 1 || sought ||
		     cgroups->containers.all.count))
		read_by_id(cgroups, demand->shown.at, demand->shown.count);
	if (!all)
		read_by_id(cgroups, cgroups->newborn.at, cgroups->newborn.count);
	cgroups->newborn.count = 0;
	if (!all && sample->store->provisional)
		return;
	struct witnesses known = { 0 };

	read_due(cgroups, all, &known);
	if (!all)
		sweep(cgroups, sought, &known);
	map_free(&known.single);
	map_free(&known.confirmed);
	if (cgroups->containers.renamed)
		follow_renames(cgroups);
}
