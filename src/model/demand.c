#include "model/demand.h"

#include <string.h>

#include "model/formula.h"

void demand_field(struct demand *demand, const struct table_def *table, const struct field *field,
		  enum reach reach)
{
	for (uint32_t i = 0; table->computed && i < table->index; i++) {
		enum reach theirs = mask_has(table->busy_inputs, i) ? REACH_BUSY
				    : reach == REACH_ALL            ? REACH_ALL
								    : REACH_LATER;

		demand->tables[i].groups[theirs] |= table->inputs[i];
		if (reach == REACH_SHOWN && mask_has(table->shown_inputs, i))
			demand->tables[i].groups[reach] |= table->inputs[i];
	}
	if (!field->formula) {
		demand->tables[table->index].groups[reach] |= mask_of(field->group);
		return;
	}
	for (size_t i = 0; i < field->formula->steps.count; i++) {
		const struct formula_step *step = &field->formula->steps.at[i];

		if (step->op == FORMULA_INPUT)
			demand->tables[step->table]
				.groups[step->table == table->index ? reach : REACH_ALL] |=
				mask_of(step->input.field->group);
	}
}

void demand_compared(struct demand *demand, const struct table_def *table,
		     const struct field *field)
{
	struct demand own = { 0 };

	demand_field(&own, table, field, REACH_ALL);
	demand->tables[table->index].compared |= own.tables[table->index].groups[REACH_ALL];
	demand_field(demand, table, field, REACH_ALL);
}

void demand_timing(struct demand *demand, const struct selector *figure)
{
	demand->times_gauges |= selector_is_gauge_step(figure);
}

void demand_drop_commands(struct demand *demand, const struct schema *schema)
{
	for (uint32_t i = 0; i < schema->table_count; i++) {
		const struct field *command = schema->tables[i].command;

		if (!command)
			continue;
		demand->tables[i].compared &= ~mask_of(command->group);
		for (int reach = 0; reach < REACH_COUNT; reach++)
			demand->tables[i].groups[reach] &= ~mask_of(command->group);
	}
}

/* Returns whether that is more than was wanted before. */
static bool add_needed(struct demand *demand, const struct group_def *group, enum reach reach)
{
	bool grew = false;

	for (const struct need *need = group->needed; need < group->needed + NEED_LIMIT; need++) {
		if (need->group == NONE)
			continue;
		group_mask *mask = &demand->tables[need->table].groups[reach];

		grew |= !mask_has(*mask, need->group);
		*mask |= mask_of(need->group);
	}
	return grew;
}

static bool complete_table(struct demand *demand, const struct table_def *table)
{
	struct table_demand *wanted = &demand->tables[table->index];
	group_mask always =
		1 | (table->open ? mask_of((size_t)(table->open - table->groups.at)) : 0);
	bool grew = false;

	for (int reach = 0; reach < REACH_COUNT; reach++)
		if (wanted->groups[reach])
			wanted->groups[reach] |= always;
	for (uint32_t i = 0; i < table->groups.count; i++) {
		bool urgent = mask_has(wanted->groups[REACH_ALL] | wanted->groups[REACH_SHOWN], i);

		if (mask_has(demand_groups(wanted), i))
			grew |= add_needed(demand, &table->groups.at[i],
					   urgent ? REACH_ALL : REACH_LATER);
	}
	return grew;
}

void demand_complete(struct demand *demand, const struct schema *schema)
{
	for (bool grew = true; grew;) {
		grew = false;
		for (uint32_t i = 0; i < schema->table_count; i++)
			grew |= complete_table(demand, &schema->tables[i]);
	}
}

group_mask demand_groups(const struct table_demand *demand)
{
	group_mask groups = 0;

	for (int reach = 0; reach < REACH_COUNT; reach++)
		groups |= demand->groups[reach];
	return groups;
}

bool demand_has_pid(const struct demand *demand, uint64_t pid)
{
	for (size_t i = 0; i < demand->pids.count; i++)
		if (demand->pids.at[i] == pid)
			return true;
	return false;
}

bool demand_grew(const struct demand *before, const struct demand *after)
{
	for (int i = 0; i < TABLE_LIMIT; i++) {
		const struct table_demand *old = &before->tables[i], *now = &after->tables[i];
		group_mask had = old->groups[REACH_ALL] | old->groups[REACH_LATER];

		if (now->groups[REACH_ALL] & ~had ||
		    now->groups[REACH_SHOWN] & ~(had | old->groups[REACH_SHOWN]) ||
		    (old->only_pids && !now->only_pids && now->groups[REACH_ALL]))
			return true;
	}
	for (size_t i = 0; i < after->pids.count; i++)
		if (!demand_has_pid(before, after->pids.at[i]))
			return true;
	if (after->profile.serial && after->profile.serial != before->profile.serial)
		return true;
	return before->trace != after->trace || (after->times_gauges && !before->times_gauges);
}

static uint64_t *copy_numbers(const uint64_t *numbers, size_t count)
{
	return count ? memcpy(mem_resize(NULL, count, sizeof(*numbers)), numbers,
			      count * sizeof(*numbers))
		     : NULL;
}

void demand_copy(struct demand *to, const struct demand *from)
{
	demand_free(to);
	*to = *from;
	to->pids.at = copy_numbers(from->pids.at, from->pids.count);
	to->pids.cap = from->pids.count;
	for (int i = 0; i < TABLE_LIMIT; i++) {
		struct table_demand *table = &to->tables[i];

		table->shown.at = copy_numbers(table->shown.at, table->shown.count);
		table->shown.cap = table->shown.count;
	}
}

void demand_free(struct demand *demand)
{
	for (int i = 0; i < TABLE_LIMIT; i++)
		free(demand->tables[i].shown.at);
	free(demand->pids.at);
	memset(demand, 0, sizeof(*demand));
}
