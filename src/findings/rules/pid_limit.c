/* A cgroup, a user or the machine is running out of room for processes and threads. */
#include <string.h>

#include "base/text.h"
#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/programs.h"
#include "findings/rules/common/task.h"

/* Its thresholds. */
enum { SHARE, REFUSALS };

enum {
	/* Units set a limit this small to what they use, so it means nothing until it refuses. */
	LARGEST_FENCE = 4,
	/* Once the PIDs have wrapped around, the kernel gives out none below this. */
	RESERVED_PIDS = 300,
};

static void say_holders(struct look *look, double total, bool (*accept)(struct place, const void *),
			const void *context)
{
	struct programs programs = programs_rank(look, "threads", accept, context);

	if (!programs.count)
		return;
	look->culprit = programs.first[0].largest;
	/* Programs are added up by their effective user, and a moment before the total is read. */
	if (programs.first[0].sum > total)
		return;
	look_say(look, N_("; %s holds %.0f"), N_("; %s held %.0f"),
		 program_name(look, &programs.first[0]), programs.first[0].sum);
	look_cite(look, look->culprit, "threads");
}

static bool is_in_cgroup(struct place task, const void *path)
{
	const char *own = place_text(task, "cgroup");

	return own && path && text_path_within(own, path);
}

static enum verdict say_cgroup(struct look *look, struct place cgroup)
{
	look->subject = cgroup_or_container(look, cgroup);
	look_say(look, N_("%s has %.0f tasks (limit %.0f)"), N_("%s had %.0f tasks (limit %.0f)"),
		 look_name(look, look->subject), place_number(cgroup, "pids"),
		 place_number(cgroup, "pids.limit.own"));
	look_cite(look, cgroup, "pids");
	look_cite(look, cgroup, "pids.limit.own");
	say_holders(look, place_number(cgroup, "pids"), is_in_cgroup, place_text(cgroup, "path"));
	return VERDICT_FOUND;
}

/* The limit that refused may be that of any cgroup above. */
static struct place fullest_from(struct place cgroup)
{
	const char *path = place_text(cgroup, "path");
	struct place fullest = NO_PLACE;

	table_for_each(slot, cgroup.table) {
		struct place other = { cgroup.table, slot };
		const char *above = place_text(other, "path");

		if (path && above && text_path_within(path, above) &&
		    place_number(other, "pids.pct") > fmax(place_number(fullest, "pids.pct"), -1))
			fullest = other;
	}
	return fullest;
}

/* Since Linux 6.11, v2 counts a refusal in each cgroup above the limit too. */
static double refusals_below(struct place cgroup)
{
	const char *path = place_text(cgroup, "path");
	double refusals = 0;

	table_for_each(slot, cgroup.table) {
		struct place child = { cgroup.table, slot };
		const char *parent = place_text(child, "parent");

		if (path && parent && !strcmp(parent, path))
			refusals += fmax(place_number(child, "pids.refused:delta"), 0);
	}
	return refusals;
}

static enum verdict judge_refusals(struct look *look)
{
	struct place limited = fullest_from(look->row);

	if (limited.slot == NONE || look->value <= refusals_below(look->row))
		return VERDICT_CLEAR;
	look->severity = SEVERITY_CRITICAL;
	/* One refusal is harm done, however soon there is room again. */
	look->proven = true;
	say_cgroup(look, limited);
	look_say(look, N_("; new ones are refused"), N_("; new ones were refused"));
	return VERDICT_FOUND;
}

static enum verdict judge_cgroup(struct look *look)
{
	bool refused = place_number(look->row, "pids.refused") > 0;

	if (!refused && place_number(look->row, "pids.limit.own") <= LARGEST_FENCE)
		return VERDICT_CLEAR;
	say_cgroup(look, look->row);
	if (refused && look->value >= 100) {
		look->severity = SEVERITY_CRITICAL;
		look_say(look, N_("; new ones have been refused"), N_("; new ones were refused"));
		look_cite(look, look->row, "pids.refused");
	}
	return VERDICT_FOUND;
}

static bool is_of_user(struct place task, const void *uid)
{
	return place_number(task, "uid") == *(const double *)uid;
}

static enum verdict judge_user(struct look *look)
{
	double uid = place_number(look->row, "uid");

	if (look->value >= 100)
		look->severity = SEVERITY_CRITICAL;
	look_say(look, N_("user %s has %.0f tasks (limit %.0f)"),
		 N_("user %s had %.0f tasks (limit %.0f)"), look_name(look, look->row),
		 place_number(look->row, "tasks"), place_number(look->row, "limit"));
	look_cite(look, look->row, "tasks");
	look_cite(look, look->row, "limit");
	say_holders(look, place_number(look->row, "tasks"), is_of_user, &uid);
	look_advise(look,
		    N_("Find out why it starts so many. If it needs them all, raise its limit "
		       "with prlimit --nproc or LimitNPROC."));
	return VERDICT_FOUND;
}

/* The share of the PIDs that can be given out which is taken. */
static double share_of_pids(const struct look *look, double threads, double limit)
{
	const struct table *tasks = store_table(look->store, "task");
	double low = 0;

	if (!tasks || limit <= RESERVED_PIDS)
		return look->value;
	table_for_each(slot, tasks)
		low += place_number((struct place){ tasks, slot }, "pid") < RESERVED_PIDS;
	return 100 * (threads - low) / (limit - RESERVED_PIDS);
}

static enum verdict say_machine(struct look *look, double share, const char *used,
				const char *limit, const char *setting)
{
	if (share < look->thresholds[SHARE])
		return VERDICT_CLEAR;
	if (share >= 99)
		look->severity = SEVERITY_CRITICAL;
	look_say(look, N_("the machine has %.0f tasks, %.0f%% of what %s allows (%.0f)"),
		 N_("the machine had %.0f tasks, %.0f%% of what %s allowed (%.0f)"),
		 place_number(look->row, used), fmin(share, 100), setting,
		 place_number(look->row, limit));
	look_cite(look, look->row, used);
	look_cite(look, look->row, limit);
	say_holders(look, place_number(look->row, used), NULL, NULL);
	look_advise(look, N_("Find out why it starts so many. If it needs them all, raise %s."),
		    setting);
	return VERDICT_FOUND;
}

/* Since Linux 6.14 each PID namespace has a pid_max, which other threads do not count against. */
static enum verdict judge_machine(struct look *look)
{
	double seen = place_number(look->row, "threads");
	double limit = place_number(look->row, "threads.limit");
	double most = place_number(look->row, "threads.max");
	double share = 100 * place_number(look->row, "threads.total") / most;

	if (share >= look->thresholds[SHARE])
		return say_machine(look, share, "threads.total", "threads.max",
				   "kernel.threads-max");
	if (limit == most || 100 * (seen + RESERVED_PIDS) / limit < look->thresholds[SHARE])
		return VERDICT_CLEAR;
	return say_machine(look, share_of_pids(look, seen, limit), "threads", "threads.limit",
			   "kernel.pid_max");
}

static const struct threshold thresholds[] = {
	[SHARE] = { "pid-limit", 90, THRESHOLD_PERCENT,
		    N_("Percent of a limit on processes and threads in use") },
	[REFUSALS] = { "pid-limit.refused", 1, THRESHOLD_NUMBER,
		       N_("Forks that a cgroup refuses in one interval") },
};

static const struct trigger triggers[] = {
	{ .table = "nproc",
	  .figure = "pct",
	  .judge = judge_user,
	  .inputs = PROGRAM_INPUTS "task/threads task/uid" },
	{ .table = "system",
	  .figure = "threads.pct",
	  .judge = judge_machine,
	  .partial = true,
	  .inputs = "system/threads.total" },
	{ .table = "cgroup",
	  .figure = "pids.refused:delta",
	  .threshold = REFUSALS,
	  .judge = judge_refusals,
	  .optional = true,
	  .inputs = CGROUP_INPUTS "task/cgroup" },
	{ .table = "cgroup", .figure = "pids.pct", .judge = judge_cgroup, .optional = true },
};

const struct rule rule_pid_limit = {
	.kind = "pid-limit",
	.advice = N_("Find out why it starts so many. If it needs them all, raise pids.max: "
		     "TasksMax for a unit, --pids-limit for a container."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.bursty = true,
	.blind_spot = task_say_if_hidden,
};
