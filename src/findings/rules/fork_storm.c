/* Children too short-lived to show in the Tasks pane use much CPU time. */
#include "findings/rule.h"
#include "findings/rules/common/system.h"
#include "findings/rules/common/task.h"

/* Its thresholds. */
enum { CPU, FORKS };

/* A parent is charged with all of a child's time when it reaps it, however long the child ran. */
static enum verdict judge_storm(struct look *look, struct place parent)
{
	struct place system = system_row(look),
		     children = task_exited_children(look, parent, look->value);
	double forks = place_number(system, "forks:rate"), cpus = place_number(system, "cpus");
	const char *comm = place_text(children, "comm");

	if (isnan(forks))
		return VERDICT_UNKNOWN;
	if (forks < look->thresholds[FORKS] || look->value > 150 * cpus)
		return VERDICT_CLEAR;
	struct place above = look_find(look, "task", NULL, place_number(parent, "ppid"));

	/* A shell that runs make, which runs compilers, is one storm. */
	if (!look_finding(look, "fork-storm", parent) &&
	    task_ancestor_with(look, above, "fork-storm").slot != NONE)
		return VERDICT_CLEAR;
	look->subject = parent;
	look_cite(look, system, "forks:rate");
	/* A build forks at some tens a second. */
	look->severity = forks >= 200 ? SEVERITY_WARNING : SEVERITY_NOTICE;
	look_say(look, N_("short-lived children of %s use %.0f%% CPU"),
		 N_("short-lived children of %s used %.0f%% CPU"), look_name(look, parent),
		 look->value);
	if (comm) {
		look->culprit = children;
		look_say(look, N_(", mostly %s"), NULL, comm);
	}
	look_say(look, N_("; %s forks/s in all"), NULL, look_count(look, forks));
	return VERDICT_FOUND;
}

static enum verdict judge_reaped(struct look *look)
{
	return judge_storm(look, look->row);
}

/* A parent that ignores SIGCHLD is charged with nothing, so only this table has its children. */
static enum verdict judge_exited(struct look *look)
{
	struct place parent = look_find(look, "task", NULL, place_number(look->row, "ppid"));

	/* One child that ends is no storm, whatever else is being forked. */
	if (parent.slot == NONE || !(place_number(look->row, "count") > 1))
		return VERDICT_CLEAR;
	return judge_storm(look, parent);
}

static const struct threshold thresholds[] = {
	[CPU] = { "fork-storm", 20, THRESHOLD_NUMBER,
		  N_("CPU use of one process's short-lived children") },
	[FORKS] = { "fork-storm.forks", 20, THRESHOLD_NUMBER,
		    N_("Forks per second on the whole machine") },
};

static const struct trigger triggers[] = {
	{ .table = "task",
	  .figure = "children.pct",
	  .judge = judge_reaped,
	  .inputs = "task/comm system/forks system/cpus" },
	{ .table = "exited",
	  .figure = "cpu.pct",
	  .judge = judge_exited,
	  .optional = true,
	  .inputs = "exited/ppid exited/comm exited/count" },
};

const struct rule rule_fork_storm = {
	.kind = "fork-storm",
	.advice = N_(
		"Look at the parent's command line, and see whether it is meant to start so many."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = task_say_if_hidden,
};
