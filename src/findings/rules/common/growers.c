#include "findings/rules/common/growers.h"

#include "findings/rules/common/memory.h"

/* One that has not reached a new size for so long is forgotten. */
#define REMEMBERED (600 * NS_PER_SEC)

static double growth_of(const struct grower *grower)
{
	return grower->to - grower->from;
}

/* The process's own entry, or else that of the one which grew least. */
static struct grower *entry_for(struct growers *growers, uint64_t row)
{
	struct grower *least = growers->at;

	for (size_t i = 0; i < COUNT_OF(growers->at); i++) {
		if (growers->at[i].row == row)
			return &growers->at[i];
		if (growth_of(&growers->at[i]) < growth_of(least))
			least = &growers->at[i];
	}
	return least;
}

static void note_rise(struct growers *growers, const struct look *look, struct place task,
		      double rise)
{
	uint64_t row = task.table->rows[task.slot].id;
	struct grower *grower = entry_for(growers, row);
	struct value value = value_of_field(task.table, task.slot, look->field);
	double size = value_number(&value);

	/* A newcomer is always let in, or many small steps would never add up. */
	if (grower->row != row)
		*grower = (struct grower){ row, size - rise, 0,
					   .since = look->clock - look->store->interval };
	if (size > grower->to) {
		grower->to = size;
		grower->until = look->clock;
	}
}

void growers_watch(struct growers *growers, const struct look *look)
{
	const struct table *tasks = look->row.table;

	for (size_t i = 0; i < COUNT_OF(growers->at); i++) {
		struct grower *grower = &growers->at[i];

		if (look->clock - grower->until > REMEMBERED ||
		    (grower->row && table_find(tasks, grower->row) == NONE))
			*grower = (struct grower){ 0 };
	}
	for (size_t i = 0; i < tasks->touched.count; i++) {
		struct place task = { tasks, tasks->touched.at[i] };
		double rise = tasks->rows[task.slot].id ? gauge_rise(task, look->field) : 0;

		if (rise > 0)
			note_rise(growers, look, task, rise);
	}
}

const struct grower *growers_first(const struct growers *growers, const struct look *look,
				   const char *cgroup, struct place *task)
{
	const struct table *tasks = store_table(look->store, "task");
	const struct grower *first = NULL;

	for (size_t i = 0; tasks && i < COUNT_OF(growers->at); i++) {
		const struct grower *grower = &growers->at[i];
		struct place place = { tasks, grower->row ? table_find(tasks, grower->row) : NONE };

		if (place.slot == NONE || !task_is_within(place, cgroup))
			continue;
		if (!first || growth_of(grower) > growth_of(first)) {
			first = grower;
			*task = place;
		}
	}
	return first;
}
