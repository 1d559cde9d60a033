#include "model/total.h"

uint64_t total_add(struct total *total, const struct group_ref *group, uint32_t slot,
		   uint32_t field, uint32_t element)
{
	uint32_t index = group->first_field + field;
	uint64_t now = table_counter(group->table, slot, index, element), delta;

	if (now == MISSING)
		return 0;
	total->parts++;
	total->sum += now;
	if (!table_delta(group->table, slot, index, element, &delta))
		return 0;
	total->parts_with_delta++;
	total->gained += delta;
	return delta;
}

void total_merge(struct total *total, const struct total *more)
{
	total->sum += more->sum;
	total->gained += more->gained;
	total->parts += more->parts;
	total->parts_with_delta += more->parts_with_delta;
}

uint64_t total_next(const struct total *total, uint64_t old)
{
	if (!total->parts)
		return MISSING;
	return old == MISSING ? total->sum : old + total->gained;
}

void total_put(const struct group_ref *group, uint32_t slot, int64_t time,
	       const struct total *totals)
{
	uint64_t *values = mem_zero(group->field_count, sizeof(*values));

	for (uint32_t i = 0; i < group->field_count; i++)
		values[i] = total_next(&totals[i], group_number(group, slot, i));
	group_put(group, slot, time, values);
	/* With no delta from any part, nothing is known about this interval. */
	for (uint32_t i = 0; i < group->field_count; i++)
		if (!totals[i].parts_with_delta)
			table_set_number(group->table, slot, group->first_field + i, values[i],
					 false);
	free(values);
}
