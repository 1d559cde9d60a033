/* A process is stopped, held by a debugger or frozen. That may be meant, unless another waits. */
#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/stuck.h"
#include "findings/rules/common/task.h"

/* A pool of workers is stopped, traced or frozen as a whole. */
static bool is_stopped_with(const struct look *look, struct place other)
{
	if (stuck_reason_is(look->row, "frozen"))
		return stuck_share(look->row, other, "freezer");
	if (stuck_reason_is(look->row, "traced"))
		return place_number(look->row, "tracer") == place_number(other, "tracer");
	return stuck_share(look->row, other, "comm") &&
	       place_number(look->row, "ppid") == place_number(other, "ppid");
}

static void say_traced(struct look *look)
{
	look->culprit = stuck_process(look, look->row, "tracer");
	if (look->culprit.slot == NONE)
		look_say(look, N_("%s is stopped by a debugger"),
			 N_("%s was stopped by a debugger"), look_name(look, look->subject));
	else
		look_say(look, N_("%s is stopped by its tracer %s"),
			 N_("%s was stopped by its tracer %s"), look_name(look, look->subject),
			 look_name(look, look->culprit));
	look_cite(look, look->row, "tracer");
	look_advise(look, N_("Have the debugger continue it, or end the debugger."));
}

static void advise_thawing(struct look *look)
{
	look_advise(look, N_("Unless that is meant, thaw it, as with docker unpause or systemctl "
			     "thaw."));
}

static enum verdict judge_thread(struct look *look)
{
	if (stuck_reason_is(look->row, "blocked") ||
	    !stuck_has_lasted(look->row, look->thresholds[0]))
		return VERDICT_CLEAR;
	size_t count = stuck_count_if_first(look, is_stopped_with);
	const char *freezer = place_text(look->row, "freezer");

	if (!count)
		return VERDICT_CLEAR;
	look->subject = stuck_process(look, look->row, "pid");
	if (look->subject.slot == NONE)
		return VERDICT_CLEAR;
	look->severity = SEVERITY_NOTICE;
	look->lasted = (int64_t)look->value;
	if (stuck_reason_is(look->row, "traced")) {
		say_traced(look);
	} else if (freezer) {
		look_say(look, N_("%s is frozen in the cgroup %s"),
			 N_("%s was frozen in the cgroup %s"), look_name(look, look->subject),
			 freezer);
		advise_thawing(look);
	} else {
		look_say(look, N_("%s is stopped by a signal"), N_("%s was stopped by a signal"),
			 look_name(look, look->subject));
	}
	if (count > 1)
		look_say(look, N_(", with %zu more"), NULL, count - 1);
	look_cite(look, look->row, "reason");
	stuck_say_waiter(look);
	return VERDICT_FOUND;
}

/* On cgroup v2 a frozen task looks asleep, and only its cgroup tells. */
static enum verdict judge_cgroup(struct look *look)
{
	const char *parent = place_text(look->row, "parent");

	if (parent && place_number(look_find(look, "cgroup", parent, NAN), "frozen") == 1)
		return VERDICT_CLEAR;
	look->subject = cgroup_or_container(look, look->row);
	look->severity = SEVERITY_NOTICE;
	look_say(look, N_("%s is frozen"), N_("%s was frozen"), look_name(look, look->subject));
	advise_thawing(look);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	{ "task-stopped", 2, THRESHOLD_SECONDS, N_("Time for which a process is stopped") },
};

static const struct trigger triggers[] = {
	{ .table = "stuck",
	  .figure = "time",
	  .judge = judge_thread,
	  .partial = true,
	  .inputs = "task/comm" },
	{ .table = "cgroup",
	  .figure = "frozen",
	  .judge = judge_cgroup,
	  .partial = true,
	  .optional = true,
	  .inputs = CGROUP_INPUTS "cgroup/parent" },
};

const struct rule rule_task_stopped = {
	.kind = "task-stopped",
	.advice = N_("Unless that is meant, continue it with kill -CONT, or with fg in its shell."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = task_say_if_hidden,
};
