/*
 * The kernel killed a process for want of memory, just now or before the watching. Its log says
 * most. Without that the cgroups' counters say where, and the machine's counter has the rest.
 */
#include <string.h>

#include "base/text.h"
#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/event.h"
#include "findings/rules/common/system.h"

#define DAY (86400 * NS_PER_SEC)
/* The kernel counts that a limit was hit, writes its report, and only then counts the kill. */
#define REPORT_TIME NS_PER_SEC

struct memory {
	struct event_memory events;
	double told; /* kills that the machine's counter has yet to show */
	/* The row ID of the last cgroup that ran out at its limit with no kill yet, and when. */
	uint64_t exhausted;
	int64_t exhausted_at;
};

/* A cgroup's count includes those below it. A row that has just turned up has only a total. */
static double count_below(struct place cgroup, const char *figure)
{
	const struct field *parent = schema_field(cgroup.table->def, "parent");
	const char *path = place_text(cgroup, "path");
	double count = 0;

	table_for_each(slot, cgroup.table) {
		const char *above = value_text(cgroup.table, slot, parent);
		struct place child = { cgroup.table, slot };

		if (path && above && slot != cgroup.slot && !strcmp(above, path))
			count += fmax(place_number(child, figure), 0);
	}
	return count;
}

static void say_limit(struct look *look, struct place place, const char *field)
{
	double limit = place_number(place, field);

	if (!isnan(limit))
		look_say(look, N_(" (limit %s)"), NULL, look_bytes(look, limit));
	look_cite(look, place, field);
}

static void note_told(const struct look *look)
{
	struct memory *memory = look->memory;

	memory->told += look->value;
}

static bool has_own_kills(struct place cgroup, const void *unused)
{
	(void)unused;
	return place_number(cgroup, "mem.oom_kills:delta") >
	       count_below(cgroup, "mem.oom_kills:delta");
}

/* A cgroup is often removed when its process dies. */
static struct place nearest_cgroup(const struct look *look, const char *path)
{
	char *above = mem_string(path);
	struct place cgroup = look_find(look, "cgroup", above, 0);

	for (char *slash; cgroup.slot == NONE && (slash = strrchr(above, '/'));) {
		*slash = '\0';
		cgroup = look_find(look, "cgroup", *above ? above : "/", 0);
	}
	free(above);
	return cgroup;
}

/* When kills come fast, the log leaves out the cgroup. */
static struct place cgroup_of_victim(const struct look *look)
{
	const char *path = place_text(look->row, "cgroup");

	if (path)
		return nearest_cgroup(look, path);
	return look->undated
		       ? NO_PLACE
		       : look_most(look, "cgroup", "mem.oom_kills:delta", has_own_kills, NULL);
}

static void advise_for_host(struct look *look)
{
	look_advise(look, N_("See in the Memory pane what holds it; limit that, or add memory."));
}

static void say_kill_in_host(struct look *look, const char *victim)
{
	if (look->value == 1)
		look_say(look, N_("%s was killed because the host ran out of memory"), NULL,
			 victim);
	else
		look_say(
			look,
			N_("%.0f processes, last %s, were killed because the host ran out of memory"),
			NULL, look->value, victim);
	say_limit(look, look->subject, "mem.total");
	advise_for_host(look);
}

static void say_kill_in_cgroup(struct look *look, const char *victim, struct place cgroup)
{
	const char *path = place_text(look->row, "cgroup");
	const char *limiter = place_text(look->row, "limit.cgroup");
	bool is_listed = cgroup.slot != NONE && (!path || place_has(cgroup, "path", path));
	const char *where = is_listed ? look_name(look, look->subject)
			    : path    ? path
				      : look_word(look, N_("a cgroup"));

	if (look->value == 1)
		look_say(look, N_("%s in %s was killed for want of memory"), NULL, victim, where);
	else
		look_say(look, N_("%.0f processes, last %s in %s, were killed for want of memory"),
			 NULL, look->value, victim, where);
	if (path)
		say_limit(look, look->row, "limit");
	else
		say_limit(look, cgroup, "mem.limit");
	if (limiter && !place_has(look->row, "cgroup", limiter))
		look_say(look, N_("; the limit is set on %s"), NULL, limiter);
}

static enum verdict judge_logged_kill(struct look *look)
{
	const char *comm = place_text(look->row, "subject");
	struct place system = system_row(look);

	if (!event_is_news(look, "oom-kill") || !comm || system.slot == NONE)
		return VERDICT_CLEAR;
	/* An earlier kill may still have come after the first reading of the counter. */
	if (!look->undated || place_number(look->row, "time") > (double)look->store->now.boot)
		note_told(look);
	if (!look->undated && place_number(system, "log.oom_kills:delta") < look->thresholds[0])
		return VERDICT_CLEAR;
	struct place cgroup = cgroup_of_victim(look), holder = cgroup_or_container(look, cgroup);
	bool in_host = place_has(look->row, "what", "host");
	double pid = place_number(look->row, "pid"), held = place_number(look->row, "rss.anon");
	const char *victim = look_word(look, "%s (%.0f)", comm, pid);

	/* The kernel may kill a process twice as it kills a whole cgroup. */
	if (look->value < place_number(look->row, "count"))
		return VERDICT_CLEAR;
	look->value = 1;
	look->subject = in_host || holder.slot == NONE ? system : holder;
	look->culprit = in_host ? holder : NO_PLACE;
	event_add_up(look);
	event_set_severity(look, SEVERITY_CRITICAL);
	if (in_host)
		say_kill_in_host(look, victim);
	else
		say_kill_in_cgroup(look, victim, cgroup);
	if (!isnan(held))
		look_say(look, N_("; %s held %s"), NULL, comm, look_bytes(look, held));
	look_cite(look, look->row, "rss.anon");
	look_cite(look, look->row, "text");
	return VERDICT_FOUND;
}

static bool log_may_lack_kills(const struct look *look)
{
	return !log_is_read(look) || place_number(system_row(look), "log.lost:delta") > 0;
}

/* The nearest cgroup, from the look's row upwards, in which memory ran out at a limit. */
static struct place exhausted_above(const struct look *look, const char *ooms)
{
	struct place cgroup = look->row;

	for (int depth = 0; cgroup.slot != NONE && depth < CGROUP_DEPTH; depth++) {
		if (place_number(cgroup, ooms) > count_below(cgroup, ooms))
			return cgroup;
		cgroup = cgroup_at(look, place_text(cgroup, "parent"));
	}
	return NO_PLACE;
}

static void watch_limits(struct look *look)
{
	const struct table *cgroups = look->row.table;
	struct memory *memory = look->memory;

	for (size_t i = 0; i < cgroups->touched.count; i++) {
		struct place cgroup = { cgroups, cgroups->touched.at[i] };
		uint64_t id = cgroups->rows[cgroup.slot].id;
		double hits = id ? place_number(cgroup, "mem.ooms:delta") : 0;

		if (hits > 0 && hits > count_below(cgroup, "mem.ooms:delta") &&
		    place_number(cgroup, "mem.oom_kills:delta") == 0) {
			memory->exhausted = id;
			memory->exhausted_at = look->store->now.boot;
		}
	}
}

/* As exhausted_above(), for a hit just before this interval. That explains only one kill. */
static struct place take_exhausted_before(const struct look *look)
{
	struct memory *memory = look->memory;
	const struct store *store = look->store;
	struct place cgroup = { look->row.table, table_find(look->row.table, memory->exhausted) };
	const char *limiter = place_text(cgroup, "path"), *path = place_text(look->row, "path");

	if (!limiter || !path || !text_path_within(path, limiter) ||
	    store->now.boot - store->interval - memory->exhausted_at > REPORT_TIME)
		return NO_PLACE;
	memory->exhausted = 0;
	return cgroup;
}

/* Limits may be out of sight above the root of a namespace. The kernel's root has no such count. */
static bool no_limit_was_ever_hit(const struct look *look)
{
	return !isnan(place_number(look->row, "mem.ooms")) &&
	       isnan(place_number(cgroup_at(look, "/"), "mem.ooms")) &&
	       exhausted_above(look, "mem.ooms").slot == NONE;
}

/*
 * A kill is counted in the victim's cgroup even if it was the host that ran out, so a limit is
 * named only where it was hit. v1 does not say, but the host stalls before it runs out.
 */
static void say_counted_limit(struct look *look)
{
	const char *ooms = look->undated ? "mem.ooms" : "mem.ooms:delta";
	const char *stalls = look->undated ? "mem.stalls" : "mem.stalls:delta";
	bool host_was_short = place_number(system_row(look), stalls) > 0;
	struct place exhausted = exhausted_above(look, ooms);

	if (exhausted.slot == NONE && !look->undated && !host_was_short) {
		exhausted = take_exhausted_before(look);
		ooms = exhausted.slot == NONE ? ooms : "mem.ooms";
	}
	if (exhausted.slot != NONE) {
		say_limit(look, exhausted, cgroup_memory_limit_field(exhausted));
		look_cite(look, exhausted, ooms);
	} else if (host_was_short && no_limit_was_ever_hit(look)) {
		look_say(look, N_("; it was the host that ran out"), NULL);
		look_cite(look, look->row, "mem.ooms");
		advise_for_host(look);
	} else if (!host_was_short && isnan(place_number(look->row, ooms))) {
		say_limit(look, look->row, "mem.limit");
	} else {
		look_advise(look, N_("Find the victim in the kernel's log, which may need root."));
	}
}

static enum verdict judge_kills(struct look *look)
{
	look->cgroup = place_text(look->row, "path");
	look->value -= count_below(look->row, "mem.oom_kills:delta");
	/* A parent that was read just before the kill learns of it a frame after its child. */
	if (look->value <= 0 || !look->cgroup || look_found_below(look, look->cgroup))
		return VERDICT_CLEAR;
	look->subject = cgroup_or_container(look, look->row);
	look->severity = SEVERITY_CRITICAL;
	note_told(look);
	event_add_up(look);
	if (look->value == 1)
		look_say(look, N_("a process in %s was killed for want of memory"), NULL,
			 look_name(look, look->subject));
	else
		look_say(look, N_("%.0f processes in %s were killed for want of memory"), NULL,
			 look->value, look_name(look, look->subject));
	say_counted_limit(look);
	return VERDICT_FOUND;
}

static bool is_first_reading(struct place row, const struct field *field)
{
	const struct change *change = table_change(row.table, row.slot, field->index);

	return row.table->rows[row.slot].birth == BORN_UNSEEN ||
	       (change && change->old.number == MISSING);
}

/* Whether the log has a kill of the last day in this cgroup, or one that it does not place. */
static bool is_in_log(const struct look *look, const char *cgroup)
{
	const struct table *events = store_table(look->store, "event");

	if (!events || !cgroup)
		return false;
	table_for_each(slot, events) {
		struct place event = { events, slot };
		const char *path = place_text(event, "cgroup");
		double age = (double)look->store->now.boot - place_number(event, "time");

		if (place_has(event, "kind", "oom-kill") && age <= (double)DAY &&
		    (!path || text_path_within(path, cgroup)))
			return true;
	}
	return false;
}

/*
 * People come to look after the kill, and the kernel keeps only a count. A slice keeps those of
 * every service that it ever had, so only a container or a cgroup with a limit is worth naming.
 */
static enum verdict judge_earlier_kills(struct look *look)
{
	if (!is_first_reading(look->row, look->field))
		return VERDICT_CLEAR;
	look->value -= count_below(look->row, "mem.oom_kills");
	look->subject = cgroup_or_container(look, look->row);
	bool worth_naming = look->subject.table != look->row.table ||
			    !isnan(place_number(look->row, cgroup_memory_limit_field(look->row)));

	if (look->value <= 0 || look_open_finding(look) || !worth_naming)
		return VERDICT_CLEAR;
	if (is_in_log(look, place_text(look->row, "path")))
		return VERDICT_CLEAR;
	look->severity = SEVERITY_NOTICE;
	look->undated = true;
	if (look->value == 1)
		look_say(look, N_("a process in %s was killed for want of memory earlier"), NULL,
			 look_name(look, look->subject));
	else
		look_say(look, N_("%.0f processes in %s were killed for want of memory earlier"),
			 NULL, look->value, look_name(look, look->subject));
	say_counted_limit(look);
	return VERDICT_FOUND;
}

static void say_kills_somewhere(struct look *look)
{
	if (look->value == 1)
		look_say(look, N_("a process on the host was killed for want of memory"), NULL);
	else
		look_say(look, N_("%.0f processes on the host were killed for want of memory"),
			 NULL, look->value);
	look_advise(look, N_("Find the victim in the kernel's log, which may need root."));
}

/* That counter is read before the others, so it shows a kill no sooner than they do. */
static enum verdict judge_other_kills(struct look *look)
{
	struct memory *memory = look->memory;
	double told = fmin(memory->told, look->value);

	memory->told -= told;
	look->value -= told;
	if (look->value <= 0 || look->value < look->thresholds[0])
		return VERDICT_CLEAR;
	look->severity = SEVERITY_CRITICAL;
	event_add_up(look);
	say_kills_somewhere(look);
	return VERDICT_FOUND;
}

/* The count has no date, so it is news only on a machine that was booted within a day. */
static enum verdict judge_kills_since_boot(struct look *look)
{
	if (!is_first_reading(look->row, look->field) || look->store->now.boot > DAY)
		return VERDICT_CLEAR;
	if (look_kind_is_open(look))
		return VERDICT_CLEAR;
	look->severity = SEVERITY_NOTICE;
	look->undated = true;
	say_kills_somewhere(look);
	look_say(look, N_(" since it booted"), NULL);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	{ "oom-kill", 1, THRESHOLD_NUMBER, N_("Processes killed in one interval") },
};

static const struct trigger triggers[] = {
	{ EVENT_TRIGGER, .judge = judge_logged_kill, .optional = true,
	  .inputs = EVENT_INPUTS CGROUP_INPUTS "system/mem.total" },
	{ .table = "cgroup",
	  .figure = "mem.ooms:delta",
	  .watch = watch_limits,
	  .applies = log_may_lack_kills,
	  .optional = true },
	{ .table = "cgroup",
	  .figure = "mem.oom_kills:delta",
	  .judge = judge_kills,
	  .applies = log_may_lack_kills,
	  .inputs = CGROUP_INPUTS "cgroup/mem.limit cgroup/mem.ooms system/mem.stalls" },
	{ .table = "cgroup",
	  .figure = "mem.oom_kills",
	  .judge = judge_earlier_kills,
	  .optional = true },
	{ .table = "system",
	  .figure = "mem.oom_kills:delta",
	  .judge = judge_other_kills,
	  .partial = true,
	  .optional = true },
	{ .table = "system",
	  .figure = "mem.oom_kills",
	  .judge = judge_kills_since_boot,
	  .optional = true },
};

const struct rule rule_oom_kill = {
	.kind = "oom-kill",
	.advice = N_("Raise the limit, or find out why the program needed so much."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.event = true,
	.lasting_harm = true,
	.memory_size = sizeof(struct memory),
};
