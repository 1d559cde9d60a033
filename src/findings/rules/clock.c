/* The time of day was set, or whatever kept it right has stopped doing so. */
#include "findings/rule.h"

static enum verdict judge_step(struct look *look)
{
	double step = place_number(look->row, "clock.step");

	if (isnan(step) || fabs(step) < look->thresholds[0] * NS_PER_SEC)
		return VERDICT_CLEAR;
	/* Where nothing steers the clock, setting it is the only way to keep it right. */
	if (step > 0 || place_number(look->row, "clock.steered") != 1)
		look->severity = SEVERITY_NOTICE;
	look_say(look,
		 step > 0 ? N_("the clock was set forward by %s")
			  : N_("the clock was set back by %s"),
		 NULL, look_duration(look, fabs(step)));
	look_cite(look, look->row, "clock.step");
	look_advise(look,
		    N_("See in the NTP daemon's log why; times on either side do not compare."));
	return VERDICT_FOUND;
}

/* Many guests and boards never run NTP, and are meant not to. */
static enum verdict judge_sync(struct look *look)
{
	const struct finding *open = look_open_finding(look);

	/* Setting the clock unsynchronises it until the daemon's next poll. */
	if (place_number(look->row, "clock.synced") != 0 || (open && open->state == STATE_ENDED))
		return VERDICT_CLEAR;
	look->severity = SEVERITY_NOTICE;
	look_say(look, N_("the clock is not synchronised, though NTP has steered it since boot"),
		 N_("the clock was not synchronised, though NTP had steered it since boot"));
	look_cite(look, look->row, "clock.synced");
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	{ "clock", 1, THRESHOLD_SECONDS, N_("The smallest step of the clock that is told") },
};

static const struct trigger triggers[] = {
	{ .table = "system",
	  .figure = "clock.steps:delta",
	  .judge = judge_step,
	  .event = true,
	  .partial = true },
	{ .table = "system", .figure = "clock.steered", .judge = judge_sync, .partial = true },
};

const struct rule rule_clock = {
	.kind = "clock",
	.advice = N_("Check that the NTP daemon runs and reaches its servers."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
};
