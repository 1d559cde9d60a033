#include "model/freshness.h"

#define WHOLE_LAP (UINT64_C(1) << 32)

void fresh_advance(struct store *store, const struct root *root)
{
	/* A value stays on the screen for one more interval after its last sample. */
	int64_t lap_time = FRESH_LIMIT - store->interval;

	store->turns.first += (uint32_t)store->turns.count;
	if (!root->real_proc || !store->interval || store->interval >= lap_time)
		store->turns.count = WHOLE_LAP;
	else
		store->turns.count =
			(uint64_t)((double)store->interval / (double)lap_time * WHOLE_LAP) + 1;
}

uint32_t fresh_watched(const struct sample *sample, const struct table *table, bool shown)
{
	const struct table_demand *wanted = &sample->demand->tables[table->def->index];

	if (sample->demand->freshness != FRESH_SHOWN)
		return demand_groups(wanted);
	return wanted->compared | (shown ? wanted->groups[REACH_SHOWN] : 0);
}

bool fresh_is_due(const struct sample *sample, const struct group_ref *group, uint32_t slot)
{
	const struct table *table = group->table;

	if (table_status(table, slot, group->index) == STATUS_UNASKED ||
	    fresh_turn(sample->store, slot))
		return true;
	return fresh_watched(sample, table, row_is_shown(sample, table, slot)) >> group->index & 1;
}
