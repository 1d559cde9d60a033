/*
 * A filesystem grows steadily, and will soon be full. Most jobs end long before that, so on one
 * with much room the forecast may reach only so far beyond the time that the growth was seen for.
 */
#include "findings/rule.h"
#include "findings/rules/common/fs.h"
#include "findings/rules/common/task.h"

/* Its thresholds. */
enum { HORIZON, STEADY, TIGHT, REACH };

/* On one with much room, anything later than this is only a notice. */
#define SOON (300.0 * NS_PER_SEC)

/* One that writes many small files has none open for long. Its count is for all disks together. */
static void say_if_one_writes_as_much(struct look *look, double rate)
{
	struct place task = look_most(look, "task", "io.write:rate", NULL, NULL);
	double written = place_number(task, "io.write:rate");

	if (!place_text(look->row, "disk"))
		return;
	if (!(written >= rate / 2 && written <= rate * 2)) {
		task_say_whose_children(look, true, rate / 2, rate * 2);
		return;
	}
	look->culprit = task;
	look_say(look, N_("; %s writes %s/s"), N_("; %s wrote %s/s"), look_name(look, task),
		 look_bytes(look, written));
	look_cite(look, task, "io.write:rate");
}

static enum verdict judge_growth(struct look *look)
{
	double left = place_number(look->row, "full.in");
	double steady = place_number(look->row, "fill.time");
	double rate = look->value, available = place_number(look->row, "available");
	bool tight = place_number(look->row, "used.pct") >= look->thresholds[TIGHT];

	if (!(left <= look->thresholds[HORIZON] * NS_PER_SEC) ||
	    !(steady >= look->thresholds[STEADY] * NS_PER_SEC))
		return VERDICT_CLEAR;
	if (!tight && left > steady * look->thresholds[REACH])
		return VERDICT_CLEAR;
	look->cause = look_finding(look, "fs-full", look->row);
	if (look->cause && look->cause->severity == SEVERITY_CRITICAL)
		return VERDICT_CLEAR;
	look->severity = tight || left <= SOON ? SEVERITY_WARNING : SEVERITY_NOTICE;
	look->lasted = (int64_t)MIN(steady, (double)look->watched);
	look_say(look, N_("%s will be full in %s (%s free, filling at %s/s)"),
		 N_("%s would have been full in %s (%s free, filling at %s/s)"),
		 look_name(look, look->row), fs_duration(look, left), look_bytes(look, available),
		 look_bytes(look, rate));
	look_cite(look, look->row, "full.in");
	look_cite(look, look->row, "available");
	if (!fs_say_if_growing(look, rate / 10))
		say_if_one_writes_as_much(look, rate);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[HORIZON] = { "fs-filling", 3600, THRESHOLD_SECONDS,
		      N_("Time until a filesystem that grows steadily is full") },
	[STEADY] = { "fs-filling.steady", 2.2, THRESHOLD_SECONDS,
		     N_("Time for which it must have grown steadily") },
	[TIGHT] = { "fs-filling.used", 80, THRESHOLD_PERCENT,
		    N_("Percent in use from which that is enough") },
	[REACH] = { "fs-filling.reach", 100, THRESHOLD_NUMBER,
		    N_("Below that, the most that this time may be over the time of the growth") },
};

static const struct trigger triggers[] = {
	{ .table = "fs",
	  .figure = "fill.rate",
	  .judge = judge_growth,
	  .partial = true,
	  .busy_rows_only = true,
	  .inputs = "fs/used.pct fs/writer task/comm task/io.write" },
};

const struct rule rule_fs_filling = {
	.kind = "fs-filling",
	.advice = N_("Unless the writing ends by itself before then, stop it or make room."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.watch_for = &thresholds[STEADY],
	.blind_spot = fs_say_if_denied,
};
