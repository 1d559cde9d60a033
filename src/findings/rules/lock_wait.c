/* Processes wait for a file lock that is not handed on, or for a full pipe that is not read. */
#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/stuck.h"
#include "findings/rules/common/waiting.h"

/* Its thresholds. */
enum { TIME, CRITICAL };

/* A recording can claim that a chain never ends. */
enum { LONGEST_CHAIN = 32 };

/* A pipe is full whenever its reader is the slower, and a pager's until someone presses a key. */
static bool is_trouble(struct place thread)
{
	if (!waiting_is_held_up(thread) || place_has(thread, "ending", "deadlock") ||
	    !place_text(thread, "ending"))
		return false;
	return place_has(thread, "kind", "lock") || place_has(thread, "ending", "asleep") ||
	       place_has(thread, "ending", "hidden");
}

static bool has_same_blocker(struct place one, struct place other)
{
	double blocker = place_number(one, "blocker");

	return isnan(blocker)
		       ? isnan(place_number(other, "blocker")) && stuck_share(one, other, "path")
		       : blocker == place_number(other, "blocker");
}

/* The one next to the blocker says most, and then one that waits for a lock. */
static bool comes_before(struct place one, struct place other)
{
	double further = place_number(one, "steps") - place_number(other, "steps");
	double longer = place_number(one, "time") - place_number(other, "time");

	if (further)
		return further < 0;
	if (!stuck_share(one, other, "kind"))
		return place_has(one, "kind", "lock");
	return longer ? longer > 0 : place_number(one, "tid") < place_number(other, "tid");
}

/* All that one process holds up are one finding. Counts them if the look's row is the first. */
static size_t count_if_first(const struct look *look)
{
	size_t count = 0;

	table_for_each(slot, look->row.table) {
		struct place other = { look->row.table, slot };

		if (!has_same_blocker(look->row, other) || !is_trouble(other))
			continue;
		if (comes_before(other, look->row))
			return 0;
		count++;
	}
	return count;
}

/* Whether the whole chain from a pipe has stood still. It may lower the severity. */
static bool weigh_pipe(struct look *look)
{
	struct place link = look->row;

	/* It may be a pager of another user's. */
	if (place_has(link, "ending", "hidden"))
		look->severity = SEVERITY_NOTICE;
	for (int i = 0; i < LONGEST_CHAIN && link.slot != NONE; i++) {
		if (!stuck_has_lasted(link, look->thresholds[TIME]))
			return false;
		/* A relay, a client and a loop that runs commands pause by design. */
		if (place_has(link, "kind", "child") || place_has(link, "kind", "poll") ||
		    place_has(link, "kind", "receive"))
			look->severity = SEVERITY_NOTICE;
		link = waiting_next(look, link);
	}
	return true;
}

/* Whether the holder, or the command that it runs, works or waits for work, or cannot be seen. */
static bool holder_may_serve(const struct look *look)
{
	struct place link = waiting_next(look, look->row);

	for (int i = 0; i < LONGEST_CHAIN && place_has(link, "kind", "child"); i++)
		link = waiting_next(look, link);
	return !place_text(link, "kind") || place_has(link, "kind", "poll") ||
	       place_has(link, "kind", "accept") || place_has(link, "kind", "running") ||
	       place_has(link, "kind", "cpu");
}

/* A program's standby waits for its lock by design, and so do the idle workers of its pool. */
static bool may_be_meant(const struct look *look, size_t count)
{
	struct place holder = stuck_process(look, look->row, "for");
	double parent = place_number(look->subject, "ppid");
	bool are_kin =
		parent == place_number(holder, "ppid") || parent == place_number(look->row, "for");

	return stuck_share(look->subject, holder, "comm") && (count == 1 || are_kin) &&
	       holder_may_serve(look);
}

static void say_how_it_ends(struct look *look, struct place end)
{
	if (place_has(end, "kind", "stopped"))
		look_say(look, N_(", which is stopped"), N_(", which was stopped"));
	else if (place_has(end, "kind", "io"))
		look_say(look, N_(", which is blocked in the kernel"),
			 N_(", which was blocked in the kernel"));
	else if (place_has(end, "kind", "timer"))
		look_say(look, N_(", which sleeps on a timer"), N_(", which slept on a timer"));
	else if (place_has(end, "kind", "terminal"))
		look_say(look, N_(", which waits for its terminal"),
			 N_(", which waited for its terminal"));
	else if (end.slot != NONE && place_has(end, "ending", "asleep"))
		look_say(look, N_(", which is asleep"), N_(", which was asleep"));
	look_cite(look, end, "waits");
}

/* What the holder is doing. */
static void say_chain(struct look *look)
{
	struct place link = look->row, next = waiting_next(look, link);

	for (int i = 1; i < WAITING_STEPS_SAID && next.slot != look->row.slot; i++) {
		if (next.slot == NONE && !isnan(place_number(link, "for")) &&
		    place_has(link, "ending", "running"))
			look_say(look, N_(", which is running"), N_(", which was running"));
		if (!waiting_say_step(look, next)) {
			say_how_it_ends(look, next);
			return;
		}
		link = next;
		next = waiting_next(look, link);
	}
}

static const struct finding *find_cause(const struct look *look)
{
	static const char *const kinds[] = { "task-hung", "task-stopped" };
	struct place blocker = stuck_process(look, look->row, "blocker");
	struct place last = stuck_process(look, look->row, "last");
	const struct finding *cause = NULL;

	for (size_t i = 0; !cause && i < COUNT_OF(kinds); i++) {
		if (blocker.slot != NONE)
			cause = look_finding(look, kinds[i], blocker);
		if (!cause && last.slot != NONE)
			cause = look_finding(look, kinds[i], last);
	}
	if (cause)
		return cause;
	/* On cgroup v2, it is the cgroup that is found to be frozen. */
	struct place cgroup = cgroup_at(look, place_text(blocker, "cgroup"));

	return cgroup.slot == NONE
		       ? NULL
		       : look_finding(look, "task-stopped", cgroup_or_container(look, cgroup));
}

static enum verdict judge_thread(struct look *look)
{
	if (!is_trouble(look->row) || !stuck_has_lasted(look->row, look->thresholds[TIME]))
		return VERDICT_CLEAR;
	size_t count = count_if_first(look);
	bool is_pipe = !place_has(look->row, "kind", "lock");

	if (look->value >= look->thresholds[CRITICAL] * NS_PER_SEC)
		look->severity = SEVERITY_CRITICAL;
	if (!count || (is_pipe && !weigh_pipe(look)))
		return VERDICT_CLEAR;
	look->subject = stuck_process(look, look->row, "pid");
	if (look->subject.slot == NONE)
		return VERDICT_CLEAR;
	const char *object = waiting_object(look, look->row);

	look_say(look, N_("%s has waited at least %s for %s"), N_("%s waited at least %s for %s"),
		 waiting_name(look, look->row), look_duration(look, look->value), object);
	say_chain(look);
	waiting_say_more(look, count - 1);
	if (is_pipe) {
		look_advise(look,
			    N_("Find out why the reader does not read: its page shows what it "
			       "waits on. Ending it frees the writer."));
	} else if (may_be_meant(look, count)) {
		look->severity = SEVERITY_NOTICE;
		look_advise(look, N_("A standby, or an idle worker of a pool, waits like this by "
				     "design. If this is neither, see on the holder's page what it "
				     "waits on."));
	}
	look->culprit = stuck_process(look, look->row, "for");
	look->cause = find_cause(look);
	look->lasted = (int64_t)look->value;
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[TIME] = { "lock-wait", 5, THRESHOLD_SECONDS,
		   N_("Time for which a process waits for a file lock or a full pipe") },
	[CRITICAL] = { "lock-wait.critical", 30, THRESHOLD_SECONDS,
		       N_("The time from which it is critical") },
};

static const struct trigger triggers[] = {
	{ .table = "waiting",
	  .figure = "time",
	  .judge = judge_thread,
	  .partial = true,
	  .inputs = WAITING_INPUTS " task/ppid" },
};

const struct rule rule_lock_wait = {
	.kind = "lock-wait",
	.advice = N_(
		"Find out why the holder keeps the lock: its page shows what it waits on. Ending "
		"it frees the lock, but deleting the file does not."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = waiting_say_if_denied,
};
