/* The hypervisor runs other machines while this one has work. */
#include "findings/rule.h"

static enum verdict judge_steal(struct look *look)
{
	struct place cpu = look_most(look, "cpu", "steal.pct", NULL, NULL);

	look->severity = look->value >= 30 ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	look_say(look, N_("the hypervisor takes %.0f%% of the CPU time"),
		 N_("the hypervisor took %.0f%% of the CPU time"), look->value);
	if (cpu.slot != NONE && cpu.table->row_count > 1) {
		look->culprit = cpu;
		look_cite(look, cpu, "steal.pct");
		look_say(look, N_(" (%.0f%% on CPU %.0f)"), NULL, place_number(cpu, "steal.pct"),
			 place_number(cpu, "cpu"));
	}
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	{ "cpu-steal", 10, THRESHOLD_PERCENT,
	  N_("Percent of all CPU time that the hypervisor takes") },
};

static const struct trigger triggers[] = {
	{ .table = "system",
	  .figure = "steal.pct",
	  .judge = judge_steal,
	  .devices = "cpu",
	  .inputs = "cpu/steal.pct" },
};

const struct rule rule_cpu_steal = {
	.kind = "cpu-steal",
	.advice = N_("Check the instance's CPU credits, or move it to another host."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
};
