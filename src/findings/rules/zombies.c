/* A process does not reap its children, each of which keeps a PID. */
#include "findings/rule.h"
#include "findings/rules/common/task.h"

/* One parent's. */
struct brood {
	double ppid;
	size_t count;
	struct place first;
};

struct broods {
	ARRAY(struct brood) list;
	struct map index_of; /* by the parent's PID */
};

/* Those that ended in this interval, or began within a second, may yet be reaped promptly. */
static bool is_left_over(const struct look *look, struct place task, const struct field *state)
{
	const char *letter = value_text(task.table, task.slot, state);

	if (!letter || *letter != 'Z' || place_number(task, "threads") > 1)
		return false;
	if (task.table->rows[task.slot].birth != BORN_EARLIER ||
	    table_change(task.table, task.slot, state->index))
		return false;
	return !(place_number(look->row, "uptime.kernel") - place_number(task, "start") <
		 NS_PER_SEC);
}

static void add(struct broods *broods, struct place zombie)
{
	double ppid = place_number(zombie, "ppid");

	if (!(ppid > 0 && ppid <= INT32_MAX))
		return;
	if (map_get(&broods->index_of, (uint64_t)ppid) == NONE) {
		map_put(&broods->index_of, (uint64_t)ppid, (uint32_t)broods->list.count);
		ARRAY_PUSH(broods->list, (struct brood){ ppid, 0, zombie });
	}
	broods->list.at[map_get(&broods->index_of, (uint64_t)ppid)].count++;
}

static void tell(struct look *look, const struct brood *brood)
{
	struct place parent = look_find(look, "task", NULL, brood->ppid);

	if (parent.slot == NONE)
		return;
	look->subject = parent;
	look->value = (double)brood->count;
	look_say(look, N_("%s does not reap its children: %zu are zombies, such as %s"),
		 N_("%s did not reap its children: %zu were zombies, such as %s"),
		 look_name(look, parent), brood->count, look_name(look, brood->first));
	look_cite(look, brood->first, "state");
	look_cite(look, brood->first, "ppid");
	look->cause = look_finding(look, "task-hung", parent);
	if (!look->cause)
		look->cause = look_finding(look, "task-stopped", parent);
	if (brood->ppid == 1)
		look_advise(look,
			    N_("Run an init that reaps orphans as PID 1, as docker run --init "
			       "does."));
	look_found_one(look);
}

static enum verdict judge_zombies(struct look *look)
{
	const struct table *tasks = store_table(look->store, "task");
	const struct field *state = tasks ? schema_field(tasks->def, "state") : NULL;
	struct broods broods = { 0 };

	if (!state)
		return VERDICT_UNKNOWN;
	table_for_each(slot, tasks)
		if (is_left_over(look, (struct place){ tasks, slot }, state))
			add(&broods, (struct place){ tasks, slot });
	for (size_t i = 0; i < broods.list.count; i++)
		if ((double)broods.list.at[i].count >= look->thresholds[0])
			tell(look, &broods.list.at[i]);
	free(broods.list.at);
	map_free(&broods.index_of);
	return VERDICT_CLEAR;
}

static const struct threshold thresholds[] = {
	{ "zombies", 20, THRESHOLD_NUMBER, N_("Children that one process has left unreaped") },
};

static const struct trigger triggers[] = {
	{ .table = "system",
	  .figure = "tasks.zombie",
	  .judge = judge_zombies,
	  .inputs = "task/state system/uptime.kernel" },
};

const struct rule rule_zombies = {
	.kind = "zombies",
	.advice = N_("Restart the parent, which frees them. A zombie itself cannot be killed."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = task_say_if_hidden,
	.blind_spot_first = true,
};
