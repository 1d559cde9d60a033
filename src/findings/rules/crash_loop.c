/*
 * A program keeps failing, and is started again. The table `exited` has every end. Without BPF,
 * `vanished` has those of the processes that a sample listed or a stakeout caught, and
 * common/beats.h has the rest.
 */
#include <stdio.h>
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/beats.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/system.h"
#include "findings/rules/common/task.h"
#include "os/failures.h"

/* Its thresholds. */
enum { FAILURES, WINDOW };

enum {
	MOST_STREAKS = 32,
	/* A parent with this many other programs ending in one interval is a script at work. */
	VARIED = 3,
	/* Someone at a shell may be trying again, so there the threshold is multiplied by this. */
	PATIENCE = 3,
};

/* Where nothing says how it ended, a slower pace is taken for that of a timer. */
#define SLOWEST_RESTART (20 * NS_PER_SEC)
/* Nobody reads an error and tries again as fast as this. */
#define FASTEST_RETRY (1500 * NS_PER_MS)

/* The processes of one row, which ended in this interval. */
struct ends {
	const char *comm, *container; /* the second may be NULL */
	double ppid, count, failures, signal, status;
	uint64_t service; /* a key for its own cgroup, or 0 */
	enum outcome outcome;
};

/* One program's failures since it last did well. */
struct streak {
	char comm[16], container[64];
	double ppid, signal, status;
	uint64_t service;
	enum outcome outcome;
	double failures; /* 0 in a free one */
	unsigned intervals;
	int64_t began, last;
	bool parents_vary;
};

struct streaks {
	struct streak at[MOST_STREAKS];
	struct beats unlisted;
};

static struct ends ends_of(struct place row)
{
	const char *service = place_text(row, "service");
	struct ends ends = {
		.comm = place_text(row, "comm"),
		.container = place_text(row, "container"),
		.ppid = place_number(row, "ppid"),
		.count = fmax(place_number(row, "count"), 1),
		.signal = place_number(row, "signal"),
		.status = place_number(row, "status"),
		.service = service ? map_text_key(service) : 0,
	};

	if (ends.comm && !isnan(ends.ppid))
		ends.outcome = outcome_of(ends.comm, ends.signal, ends.status);
	ends.failures = ends.outcome == OUTCOME_FINE ? 0 : fmax(place_number(row, "failures"), 1);
	return ends;
}

/* A container's engine or a wrapper may be a new parent each time. */
static bool continues(const struct streak *streak, const struct ends *ends)
{
	if (!streak->failures || strncmp(streak->comm, ends->comm, sizeof(streak->comm) - 1) != 0)
		return false;
	/* Each login has a cgroup of its own. */
	if (ends->outcome == OUTCOME_UNKNOWN && streak->service != ends->service)
		return false;
	return streak->ppid == ends->ppid || (ends->service && streak->service == ends->service) ||
	       (streak->outcome == OUTCOME_CRASH && ends->outcome == OUTCOME_CRASH);
}

/* Its index, or MOST_STREAKS if there is none. */
static size_t find_streak(const struct streaks *streaks, const struct ends *ends)
{
	size_t index = ends->comm ? 0 : MOST_STREAKS;

	while (index < MOST_STREAKS && !continues(&streaks->at[index], ends))
		index++;
	return index;
}

/* In place of the one that has the least to say. */
static struct streak *new_streak(const struct look *look, const struct ends *ends)
{
	struct streak *all = ((struct streaks *)look->memory)->at, *least = all;

	for (struct streak *streak = all; streak < all + MOST_STREAKS; streak++)
		if (streak->intervals < least->intervals ||
		    (streak->intervals == least->intervals && streak->last < least->last))
			least = streak;
	*least = (struct streak){ .ppid = ends->ppid,
				  .began = look->clock - look->store->interval,
				  .last = -1 };
	snprintf(least->comm, sizeof(least->comm), "%s", ends->comm);
	return least;
}

static const char *name_of(const struct look *look, double pid)
{
	return place_text(look_find(look, "task", NULL, pid), "comm");
}

static bool is_script_at_work(const struct look *look, struct place row, const struct ends *ends)
{
	struct map others = { 0 };

	table_for_each(slot, row.table) {
		struct place other = { row.table, slot };
		const char *comm = place_text(other, "comm");

		if (place_number(other, "ppid") == ends->ppid && comm &&
		    strcmp(comm, ends->comm) != 0)
			map_put(&others, map_text_key(comm), 0);
	}
	bool is_varied = others.count >= VARIED;

	map_free(&others);
	return is_varied || program_is_builder(name_of(look, ends->ppid));
}

/* Anything else may well be running one job after another. */
static bool is_supervised(const struct look *look, const struct ends *ends)
{
	return ends->service || program_is_supervisor(name_of(look, ends->ppid));
}

static bool counts(const struct look *look, struct place row, const struct ends *ends)
{
	if (ends->outcome == OUTCOME_FINE || ends->outcome == OUTCOME_CRASH)
		return ends->outcome == OUTCOME_CRASH;
	if (ends->failures < ends->count || is_script_at_work(look, row, ends))
		return false;
	if (program_is_doorkeeper(name_of(look, ends->ppid)))
		return false;
	return ends->outcome == OUTCOME_ERROR || is_supervised(look, ends);
}

static void note(const struct look *look, struct place row)
{
	struct ends ends = ends_of(row);
	struct streaks *streaks = look->memory;
	size_t index = find_streak(streaks, &ends);

	if (!counts(look, row, &ends)) {
		if (index < MOST_STREAKS)
			streaks->at[index] = (struct streak){ 0 };
		return;
	}
	/* Of a pool's workers, a few may crash while the rest do well. */
	if (2 * ends.failures < ends.count)
		return;
	struct streak *streak =
		index < MOST_STREAKS ? &streaks->at[index] : new_streak(look, &ends);

	streak->parents_vary |= streak->ppid != ends.ppid;
	streak->intervals += streak->last != look->clock;
	streak->failures += ends.failures;
	streak->last = look->clock;
	streak->ppid = ends.ppid;
	streak->signal = ends.signal;
	streak->status = ends.status;
	streak->service = ends.service;
	streak->outcome = ends.outcome;
	snprintf(streak->container, sizeof(streak->container), "%s",
		 ends.container ? ends.container : "");
}

static int64_t pace_of(const struct streak *streak)
{
	return (streak->last - streak->began) / MAX(streak->intervals - 1, 1U);
}

/* A streak ends when it is too slow to reach the threshold within the window. */
static void note_ends(struct look *look)
{
	struct streaks *streaks = look->memory;
	double longest_pause =
		look->thresholds[WINDOW] * NS_PER_SEC / fmax(look->thresholds[FAILURES] - 1, 1);

	for (size_t i = 0; i < MOST_STREAKS; i++)
		if (streaks->at[i].failures &&
		    (double)(look->clock - streaks->at[i].last) > longest_pause)
			streaks->at[i] = (struct streak){ 0 };
	if (!store_table(look->store, "task"))
		return;
	table_for_each(slot, look->row.table)
		note(look, (struct place){ look->row.table, slot });
}

static bool may_be_typed(const struct look *look, const struct streak *streak)
{
	return streak->outcome == OUTCOME_ERROR && pace_of(streak) > FASTEST_RETRY &&
	       program_is_shell(name_of(look, streak->ppid));
}

/* Many that fail at once, as when a pool is killed, have not been started again. */
static bool is_loop(const struct look *look, const struct streak *streak)
{
	if (streak->failures < look->thresholds[FAILURES] || streak->intervals < 2)
		return false;
	if (streak->failures < PATIENCE * look->thresholds[FAILURES] && may_be_typed(look, streak))
		return false;
	if (streak->outcome == OUTCOME_UNKNOWN && pace_of(streak) > SLOWEST_RESTART)
		return false;
	return look->clock - streak->last <= 2 * pace_of(streak);
}

static void say_how(struct look *look, const struct streak *streak, struct place parent)
{
	bool is_nameless = *streak->container && program_is_container_start(streak->comm);
	const char *comm = is_nameless ? streak->container : streak->comm;
	const char *signal = failure_signal_name(streak->signal);
	const char *span = look_duration(look, (double)(streak->last - streak->began));

	if (signal) {
		look_say(look, N_("%s keeps dying of %s (%.0f times in %s)"),
			 N_("%s kept dying of %s (%.0f times in %s)"), comm, signal,
			 streak->failures, span);
	} else if (streak->outcome == OUTCOME_ERROR) {
		look_say(look, N_("%s keeps failing with status %.0f (%.0f times in %s)"),
			 N_("%s kept failing with status %.0f (%.0f times in %s)"), comm,
			 streak->status, streak->failures, span);
	} else {
		look_say(look, N_("%s keeps ending (%.0f times in %s; only BPF would show how)"),
			 N_("%s kept ending (%.0f times in %s; only BPF would have shown how)"),
			 comm, streak->failures, span);
	}
	if (*streak->container && !is_nameless)
		look_say(look, N_(" in the container %s"), NULL, streak->container);
	if (parent.slot != NONE)
		look_say(look, N_("; %s starts it again"), N_("; %s started it again"),
			 look_name(look, parent));
}

/* A shell that gets the status 1 may be polling, and an end of unknown cause may be a job done. */
static enum severity severity_of(const struct streak *streak, struct place parent)
{
	if (streak->outcome == OUTCOME_CRASH)
		return SEVERITY_CRITICAL;
	if (streak->outcome == OUTCOME_UNKNOWN)
		return streak->service ? SEVERITY_WARNING : SEVERITY_NOTICE;
	return streak->status == 1 && program_is_shell(place_text(parent, "comm"))
		       ? SEVERITY_NOTICE
		       : SEVERITY_WARNING;
}

/* Its rows last for one interval, so in between there is none to cite. */
static void cite_ends(struct look *look, const struct streak *streak, const char *table)
{
	const struct table *rows = store_table(look->store, table);

	for (uint32_t slot = rows ? table_next(rows, 0) : NONE; slot != NONE;
	     slot = table_next(rows, slot + 1)) {
		struct place row = { rows, slot };
		struct ends ends = ends_of(row);

		if (!ends.comm || !continues(streak, &ends))
			continue;
		look->culprit = row;
		look_cite(look, row, "failures");
		look_cite(look, row, "signal");
		look_cite(look, row, "status");
		return;
	}
}

static void tell(struct look *look, const struct streak *streak)
{
	struct place parent = look_find(look, "task", NULL, streak->ppid);

	if (parent.slot != NONE && !streak->parents_vary)
		look->subject = parent;
	look->figure = "failures";
	look->value = streak->failures;
	look->severity = severity_of(streak, parent);
	look->lasted = look->clock - streak->began;
	look->proven = true;
	say_how(look, streak, parent);
	cite_ends(look, streak, "exited");
	cite_ends(look, streak, "vanished");
	look_found_one(look);
}

static bool lacks_bpf(const struct look *look)
{
	const struct table *exited = store_table(look->store, "exited");

	return !exited || !schema_field(exited->def, "failures") ||
	       isnan(place_number(system_row(look), "exits"));
}

static struct beats *beats_of(const struct look *look)
{
	return &((struct streaks *)look->memory)->unlisted;
}

static enum verdict note_event(struct look *look)
{
	beats_note_event(beats_of(look), look);
	return VERDICT_CLEAR;
}

/* Whether the run that the look's row has just counted is in a streak that is long enough to tell.
 */
static bool is_told_as_streak(const struct look *look)
{
	const struct streak *all = ((const struct streaks *)look->memory)->at;
	const char *path = place_text(look->row, "path");

	for (const struct streak *streak = all; path && streak < all + MOST_STREAKS; streak++)
		if (streak->service == map_text_key(path) &&
		    streak->failures >= look->thresholds[FAILURES] &&
		    look->clock - streak->last <= 2 * look->store->interval)
			return true;
	return false;
}

static enum verdict note_remade(struct look *look)
{
	if (!is_told_as_streak(look))
		beats_note_remade(beats_of(look), look);
	return VERDICT_CLEAR;
}

static enum verdict note_cgroup(struct look *look)
{
	beats_note_cgroup(beats_of(look), look);
	return VERDICT_CLEAR;
}

static enum verdict note_parent(struct look *look)
{
	beats_note_parent(beats_of(look), look);
	return VERDICT_CLEAR;
}

/* A loop that samples list leaves the other traces too, and must not be told twice. */
static enum verdict judge_streaks(struct look *look)
{
	const struct streaks *streaks = look->memory;
	bool told = false;

	for (size_t i = 0; i < MOST_STREAKS; i++) {
		if (!is_loop(look, &streaks->at[i]))
			continue;
		tell(look, &streaks->at[i]);
		told = true;
	}
	if (!told)
		beats_tell(beats_of(look), look, look->thresholds[FAILURES]);
	return VERDICT_CLEAR;
}

static void say_if_sampled(struct look *look)
{
	if (lacks_bpf(look))
		look_say(look, N_("without BPF, a process that ends between two samples is missed"),
			 NULL);
}

static const struct threshold thresholds[] = {
	[FAILURES] = { "crash-loop", 3, THRESHOLD_NUMBER, N_("Failures of one program in a row") },
	[WINDOW] = { "crash-loop.within", 300, THRESHOLD_SECONDS,
		     N_("The time within which they happen") },
};

#define WITHOUT_BPF .applies = lacks_bpf, .partial = true, .optional = true

static const struct trigger triggers[] = {
	{ .table = "exited",
	  .figure = "failures",
	  .watch = note_ends,
	  .optional = true,
	  .inputs = "system/exits task/comm" },
	{ .table = "vanished",
	  .figure = "ppid",
	  .watch = note_ends,
	  .inputs = "task/cgroup task/container" },
	{ .table = "event", .figure = "count:delta", .judge = note_event, WITHOUT_BPF },
	{ .table = "remade", .figure = "runs:delta", .judge = note_remade, WITHOUT_BPF },
	{ .table = "cgroup",
	  .figure = "cpu.time:delta",
	  .judge = note_cgroup,
	  WITHOUT_BPF,
	  .inputs = CGROUP_INPUTS "cgroup/pids" },
	{ .table = "task", .figure = "children.faults:delta", .judge = note_parent, WITHOUT_BPF },
	/* The uptime changes the machine's row in every frame, so this is judged in each. */
	{ .table = "system",
	  .figure = "tasks",
	  .judge = judge_streaks,
	  .partial = true,
	  .inputs = "system/uptime" },
};

const struct rule rule_crash_loop = {
	.kind = "crash-loop",
	.advice = N_("Read the program's log for the reason, and stop the restarts until it is "
		     "mended."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.memory_size = sizeof(struct streaks),
	.blind_spot = say_if_sampled,
};
