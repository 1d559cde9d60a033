#include "findings/rules/common/memory.h"

#include "base/text.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/system.h"

double memory_available(const struct look *look)
{
	struct place system = system_row(look);
	double spare_arc = place_number(system, "mem.arc") - place_number(system, "mem.arc.min");

	return place_number(system, "mem.available") + fmax(spare_arc, 0);
}

double cgroup_memory_held(struct place cgroup)
{
	return place_number(cgroup, "mem.anon") + fmax(place_number(cgroup, "mem.shmem"), 0);
}

bool cgroup_has_no_memory_limit(struct place cgroup)
{
	struct value limit =
		value_of_field(cgroup.table, cgroup.slot,
			       schema_field(cgroup.table->def, cgroup_memory_limit_field(cgroup)));

	return limit.type == VALUE_MISSING && limit.why == STATUS_OK;
}

bool task_is_within(struct place task, const void *path)
{
	const char *own = path ? place_text(task, "cgroup") : NULL;

	return !path || (own && text_path_within(own, path));
}

double gauge_rise(struct place place, const struct field *field)
{
	if (!field || field->formula)
		return 0;
	const struct change *change = table_change(place.table, place.slot, field->index);
	bool is_new = place.table->rows[place.slot].birth == BORN_FROM_ZERO;
	uint64_t now = table_number(place.table, place.slot, field->index);
	uint64_t before = is_new ? 0 : change ? change->old.number : MISSING;

	if (now == MISSING || before == MISSING)
		return 0;
	return ((double)now - (double)before) * (double)MAX(field->spec.scale, 1U);
}
