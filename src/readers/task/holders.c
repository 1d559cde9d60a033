#include "readers/task/holders.h"

#include <math.h>

#include "base/text.h"

/* Where memory-low is raised by default: the shares that are left of memory, and of swap. */
#define LITTLE_LEFT 0.1
#define LITTLE_LEFT_WITHOUT_SWAP 0.3
/* A program with a smaller share of what is short is not among its largest holders. */
#define NOTABLE 0.02
/* The kernel walks every resident page for a PSS. It is asked for so many bytes of them. */
#define PSS_BUDGET (16.0 * (1 << 30))

/* The machine, or a cgroup. */
struct shortage {
	const char *cgroup; /* NULL for the machine */
	double size;
};

struct shortages {
	struct shortage *at;
	size_t count, cap;
};

struct program {
	size_t processes;
	double rss, smallest_shortage;
	enum holder_detail detail;
};

static double number(const struct table *table, uint32_t slot, const struct field *field)
{
	struct value value = value_of_field(table, slot, field);

	return value_number(&value);
}

static double machine_number(const struct table *system, const char *name)
{
	return number(system, table_next(system, 0), schema_field(system->def, name));
}

/* Whoever asks how the machine pages looks for causes: a screen, a recording, the findings. */
static bool is_of_interest(const struct sample *sample, const struct table *system)
{
	group_mask wanted = demand_groups(&sample->demand->tables[system->def->index]);

	return system->row_count &&
	       mask_has(wanted, schema_field(system->def, "mem.stalls")->group);
}

static double share_left(const struct table *system)
{
	double spare_arc =
		machine_number(system, "mem.arc") - machine_number(system, "mem.arc.min");

	return (machine_number(system, "mem.available") + fmax(spare_arc, 0)) /
	       machine_number(system, "mem.total");
}

static bool is_swap_short(const struct table *system)
{
	return machine_number(system, "swap.pct") >= 100 * (1 - LITTLE_LEFT) &&
	       share_left(system) <= LITTLE_LEFT_WITHOUT_SWAP;
}

static void find_short_cgroups(struct shortages *shortages, const struct table *cgroups)
{
	const struct field *limit = schema_field(cgroups->def, "mem.limit.own");
	const struct field *anon = schema_field(cgroups->def, "mem.anon");
	const struct field *shmem = schema_field(cgroups->def, "mem.shmem");

	table_for_each(slot, cgroups) {
		if (table_number(cgroups, slot, limit->index) == MISSING)
			continue;
		struct shortage shortage = { value_text(cgroups, slot, cgroups->def->key),
					     number(cgroups, slot, limit) };
		double held = number(cgroups, slot, anon) + number(cgroups, slot, shmem);

		if (shortage.cgroup && held >= shortage.size * (1 - LITTLE_LEFT))
			ARRAY_PUSH(*shortages, shortage);
	}
}

/* The size of the smallest that a process of this cgroup has a part in, or INFINITY. */
static double smallest_around(const struct shortages *shortages, const char *cgroup)
{
	double smallest = INFINITY;

	for (size_t i = 0; i < shortages->count; i++) {
		const struct shortage *shortage = &shortages->at[i];

		if (!shortage->cgroup || (cgroup && text_path_within(cgroup, shortage->cgroup)))
			smallest = fmin(smallest, shortage->size);
	}
	return smallest;
}

/* A lone process shares nothing with itself, but what it has for itself bounds the others. */
static enum holder_detail detail_for(const struct program *program, double *budget)
{
	if (program->rss < NOTABLE * program->smallest_shortage)
		return HOLDER_NOTHING;
	if (program->processes == 1 || program->rss > *budget)
		return HOLDER_STATUS;
	*budget -= program->rss;
	return HOLDER_STATUS_AND_PSS;
}

static void plan_by_program(struct holder_plan *plan, const struct table *tasks,
			    const struct shortages *shortages)
{
	const struct field *rss = schema_field(tasks->def, "rss");
	const struct field *cgroup = schema_field(tasks->def, "cgroup");
	struct program *programs = mem_zero(tasks->slot_count + 1, sizeof(*programs));
	struct map first_slot_of = { 0 }, program_of = { 0 };
	double budget = PSS_BUDGET;

	table_for_each(slot, tasks) {
		const char *name = value_text(tasks, slot, tasks->def->label);
		double shortage = smallest_around(shortages, value_text(tasks, slot, cgroup));

		if (!name || isinf(shortage) || !(number(tasks, slot, rss) > 0))
			continue;
		uint32_t first = MIN(map_get(&first_slot_of, map_text_key(name)), slot);
		struct program *program = &programs[first];

		map_put(&first_slot_of, map_text_key(name), first);
		map_put(&program_of, slot, first);
		program->smallest_shortage = program->processes++
						     ? fmin(program->smallest_shortage, shortage)
						     : shortage;
		program->rss += number(tasks, slot, rss);
	}
	table_for_each(slot, tasks) {
		uint32_t first = map_get(&program_of, slot);

		if (first == slot)
			programs[first].detail = detail_for(&programs[first], &budget);
		if (first != NONE)
			plan->at[slot] = MAX(plan->at[slot], (uint8_t)programs[first].detail);
	}
	map_free(&first_slot_of);
	map_free(&program_of);
	free(programs);
}

void holders_plan(struct holder_plan *plan, const struct sample *sample)
{
	const struct table *system = store_table(sample->store, "system");
	const struct table *cgroups = store_table(sample->store, "cgroup");
	const struct table *tasks = store_table(sample->store, "task");
	struct shortages shortages = { 0 };

	plan->count = 0;
	if (!is_of_interest(sample, system))
		return;
	bool swap_is_short = is_swap_short(system);

	if (swap_is_short || share_left(system) <= LITTLE_LEFT)
		ARRAY_PUSH(shortages,
			   (struct shortage){ NULL, machine_number(system, "mem.total") });
	if (cgroups)
		find_short_cgroups(&shortages, cgroups);
	if (!shortages.count)
		return;
	/* Any process may hold swap, however small its rss. */
	while (plan->count < tasks->slot_count)
		ARRAY_PUSH(*plan, swap_is_short ? HOLDER_STATUS : HOLDER_NOTHING);
	plan_by_program(plan, tasks, &shortages);
	free(shortages.at);
}
