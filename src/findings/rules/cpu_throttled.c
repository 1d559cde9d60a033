/* A cgroup uses up its CPU quota, and waits out the rest of the period. */
#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"

/* Throttled time can exceed wall time, so the share of periods is the measure. */
static enum verdict judge_throttling(struct look *look)
{
	double limit = place_number(look->row, cgroup_cpu_limit_field(look->row));
	struct tenants tenants = cgroup_choose_subject(look, "cpu.pct");

	look->severity = look->value >= 75 ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	look_say(look, N_("%s is throttled in %.0f%% of periods"),
		 N_("%s was throttled in %.0f%% of periods"), look_name(look, look->subject),
		 look->value);
	look_cite(look, look->row, cgroup_cpu_limit_field(look->row));
	look_cite(look, look->row, "cpu.pct");
	if (!isnan(limit))
		look_say(look, N_(" (limit %g CPU)"), NULL, limit);
	cgroup_say_whose_limit(look, &tenants);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	{ "cpu-throttled", 25, THRESHOLD_PERCENT,
	  N_("Percent of periods in which the quota ran out") },
};

static const struct trigger triggers[] = {
	{ .table = "cgroup",
	  .figure = "cpu.throttled.pct",
	  .judge = judge_throttling,
	  .inputs = CGROUP_INPUTS "cgroup/cpu.pct cgroup/cpu.limit container/cpu.pct" },
};

const struct rule rule_cpu_throttled = {
	.kind = "cpu-throttled",
	.advice =
		N_("Raise its CPU quota. If it uses well under the quota, give it fewer threads."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.bursty = true,
};
