#include "model/steps.h"

#include <math.h>
#include <string.h>

#define PERIOD NS_PER_SEC

bool steps_are_taken_by(const char *driver)
{
	static const char *const drivers[] = { "bnxt_en", "bnx2x", "bnx2", "tg3" };

	for (size_t i = 0; i < COUNT_OF(drivers); i++)
		if (!strcmp(driver, drivers[i]))
			return true;
	return false;
}

uint64_t steps_spread(struct steps *steps, uint64_t value, int64_t time)
{
	if (!steps->last_read || value == MISSING || value < steps->after) {
		*steps = (struct steps){ value, value, value, time, time };
		return value;
	}
	if (value != steps->after) {
		steps->before = steps->after;
		steps->after = value;
	}
	double periods = (double)MAX(time - steps->last_read, 0) / PERIOD;
	double due = ceil((double)(steps->after - steps->before) * periods);

	if (due >= (double)(steps->after - steps->paid))
		steps->paid = steps->after;
	else
		steps->paid = MAX(steps->paid + (uint64_t)due, steps->before);
	steps->last_read = time;
	return steps->paid;
}

bool steps_have_rate(const struct steps *steps)
{
	return steps->before != steps->after || steps->last_read - steps->first_read >= PERIOD;
}

void steps_put(struct steps *steps, uint32_t count, const struct group_ref *group, uint32_t slot,
	       int64_t time, uint64_t *values)
{
	for (uint32_t i = 0; steps && i < count; i++)
		values[i] = steps_spread(&steps[i], values[i], time);
	group_put(group, slot, time, values);
	for (uint32_t i = 0; steps && i < count; i++)
		if (!steps_have_rate(&steps[i]))
			table_set_number(group->table, slot, group->first_field + i, values[i],
					 false);
}
