/* Waits form a cycle, so none of them can end. */
#include "findings/rule.h"
#include "findings/rules/common/stuck.h"
#include "findings/rules/common/waiting.h"

/* The cycle's lowest TID speaks for it. Gives the member that came to it last, or else no row. */
static struct place latest_if_first(const struct look *look, double length)
{
	struct place member = look->row, latest = look->row;

	for (uint32_t i = 1; i < length && i < look->row.table->row_count; i++) {
		member = waiting_next(look, member);
		if (!(place_number(member, "tid") > place_number(look->row, "tid")))
			return NO_PLACE;
		if (place_number(member, "time") < place_number(latest, "time"))
			latest = member;
	}
	return latest;
}

static size_t count_held_up_behind(const struct look *look)
{
	size_t count = 0;

	table_for_each(slot, look->row.table) {
		struct place other = { look->row.table, slot };

		count += place_number(other, "last") == place_number(look->row, "last") &&
			 place_has(other, "ending", "deadlock") &&
			 place_number(other, "cycle") == 0 && waiting_is_held_up(other);
	}
	return count;
}

static void say_cycle(struct look *look, const char *object, double length)
{
	struct place member = look->row;

	look_say(look, N_("deadlock: %s waits for %s"), N_("deadlock: %s waited for %s"),
		 waiting_name(look, member), object);
	for (int i = 1; i < length && i < WAITING_STEPS_SAID; i++) {
		member = waiting_next(look, member);
		waiting_say_step(look, member);
	}
	if (length > WAITING_STEPS_SAID)
		look_say(look, N_(", and so on through %.0f threads"), NULL, length);
}

static enum verdict judge_thread(struct look *look)
{
	double length = place_number(look->row, "cycle");
	struct place latest = length > 0 ? latest_if_first(look, length) : NO_PLACE;

	if (!stuck_has_lasted(latest, look->thresholds[0]))
		return VERDICT_CLEAR;
	const char *object = waiting_object(look, look->row);
	struct place awaited = stuck_process(look, look->row, "for");

	look->subject = stuck_process(look, look->row, "pid");
	if (!object || look->subject.slot == NONE)
		return VERDICT_CLEAR;
	look->culprit = awaited.slot == look->subject.slot ? NO_PLACE : awaited;
	look->severity = SEVERITY_CRITICAL;
	look->value = place_number(latest, "time");
	look->lasted = (int64_t)look->value;
	say_cycle(look, object, length);
	waiting_say_more(look, count_held_up_behind(look));
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	{ "deadlock", 2, THRESHOLD_SECONDS, N_("Time for which waits form a cycle") },
};

static const struct trigger triggers[] = {
	{ .table = "waiting",
	  .figure = "time",
	  .judge = judge_thread,
	  .partial = true,
	  .shown_too = true,
	  .inputs = WAITING_INPUTS },
};

const struct rule rule_deadlock = {
	.kind = "deadlock",
	.advice = N_("Unless one of them has set a timeout, it will not end by itself: end one of "
		     "these processes. Then have them take their locks in one order, or read "
		     "their pipes before they wait."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = waiting_say_if_denied,
};
