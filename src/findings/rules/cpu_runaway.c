/*
 * One thread, or the kernel's work on interrupts, keeps a CPU to itself. A thread that does so may
 * be looping, or may be compressing a backup: only its owner can tell, so that is a notice.
 */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/hottest.h"
#include "findings/rules/common/task.h"

/* Its thresholds. */
enum { USE, LEAST_TIME, SOFTIRQ };

/* A thread that has been at it since the watching began is given only this long to stop. */
#define FIRST_LOOK (2500 * NS_PER_MS)

enum { SPELLS = 64 };

/* A run of intervals in which one process has had a thread on a CPU throughout. */
struct spell {
	uint64_t row;
	uint64_t program;     /* map_text_key() of its name */
	int64_t began, until; /* on the look's clock */
	bool under_way;
};

/* What the rule remembers from frame to frame. */
struct spells {
	struct spell at[SPELLS];
};

/*
 * One interval that falls short, as when the host takes a CPU away, does not end a spell. No two
 * intervals are quite of one length, hence the half.
 */
static bool goes_on(const struct look *look, const struct spell *spell)
{
	return spell->row && spell->until >= look->clock - look->store->interval * 5 / 2;
}

/* The spell of the look's process, brought up to date. NULL if there are too many. */
static const struct spell *extend_spell(const struct look *look, const char *comm)
{
	struct spells *spells = look->memory;
	uint64_t row = look->row.table->rows[look->row.slot].id;
	struct spell *vacant = NULL;

	for (struct spell *spell = spells->at; spell < spells->at + SPELLS; spell++) {
		if (!goes_on(look, spell)) {
			vacant = spell;
		} else if (spell->row == row) {
			spell->until = look->clock;
			return spell;
		}
	}
	if (vacant)
		*vacant = (struct spell){ row, map_text_key(comm),
					  look->clock - look->store->interval, look->clock,
					  look->watched <= look->store->interval };
	return vacant;
}

/* Of the processes of one program, the one that began first speaks for all. 0 for the others. */
static size_t count_alike(const struct look *look, const struct spell *own)
{
	const struct spells *spells = look->memory;
	size_t count = 0;

	for (const struct spell *spell = spells->at; spell < spells->at + SPELLS; spell++) {
		if (!goes_on(look, spell) || spell->program != own->program)
			continue;
		if (spell->began < own->began || (spell->began == own->began && spell > own))
			return 0;
		count++;
	}
	return count;
}

static bool is_of_process(struct place thread, const void *pid)
{
	return place_number(thread, "pid") == *(const double *)pid;
}

/* The row with the figures of the process's busiest thread, or none if they were not read. */
static struct place busiest_thread(const struct look *look)
{
	double pid = place_number(look->row, "pid");

	if (place_number(look->row, "threads") == 1)
		return look->row;
	return look_most(look, "thread", "cpu.pct", is_of_process, &pid);
}

static bool has_lasted(const struct look *look, const struct spell *spell, struct place thread)
{
	double least = look->thresholds[LEAST_TIME] * NS_PER_SEC;
	int64_t length = spell->until - spell->began;

	if ((double)length >= 0.95 * least)
		return true;
	return spell->under_way &&
	       (length >= FIRST_LOOK || place_number(thread, "cpu.time") >= least);
}

static void say_where(struct look *look, struct place thread)
{
	double user = place_number(thread, "time.user:delta");
	double kernel = place_number(thread, "time.kernel:delta");

	look_cite(look, thread, "time.user:rate");
	look_cite(look, thread, "time.kernel:rate");
	if (kernel > user) {
		look_say(look, N_(", mostly in the kernel"), NULL);
		look_advise(
			look,
			N_("If it is not meant to, see which calls it repeats: strace -c -p PID."));
	} else if (user > kernel) {
		look_say(look, N_(", mostly in its own code"), NULL);
	}
}

static void say_thread(struct look *look, struct place thread, size_t alike)
{
	const char *name = look_name(look, look->row), *own = place_text(thread, "comm");

	if (thread.table != look->row.table) {
		look->culprit = thread;
		name = look_word(look, N_("thread %s (%.0f) of %s"), own ? own : "?",
				 place_number(thread, "tid"), name);
	}
	look_cite(look, thread, "cpu.pct");
	look_say(look, N_("%s keeps a CPU to itself: %.0f%%"),
		 N_("%s kept a CPU to itself: %.0f%%"), name, place_number(thread, "cpu.pct"));
	say_where(look, thread);
	if (alike > 1)
		look_say(look, N_("; processes of that name that do so: %zu"),
			 N_("; processes of that name that did so: %zu"), alike);
}

static enum verdict judge_process(struct look *look)
{
	const char *comm = place_text(look->row, "comm");
	struct place thread = busiest_thread(look);

	if (!comm)
		return VERDICT_UNKNOWN;
	/* Its time is soft interrupts, for which the CPU gets a finding. */
	if (place_number(look->row, "kthread") == 1 &&
	    !strncmp(comm, "ksoftirqd/", strlen("ksoftirqd/")))
		return VERDICT_CLEAR;
	if (place_number(thread, "cpu.pct") < look->thresholds[USE])
		return VERDICT_CLEAR;
	const struct spell *spell = extend_spell(look, comm);

	if (!spell || thread.slot == NONE)
		return VERDICT_UNKNOWN;
	size_t alike = count_alike(look, spell);

	if (!alike || !has_lasted(look, spell, thread))
		return VERDICT_CLEAR;
	bool real_time =
		place_number(thread, thread.table == look->row.table ? "prio" : "sched.prio") < 0;

	look->lasted = spell->until - spell->began;
	/* Nothing else on its CPU can take a turn from it. */
	look->severity = real_time ? SEVERITY_WARNING : SEVERITY_NOTICE;
	say_thread(look, thread, alike);
	if (real_time)
		look_say(look, N_("; it has a real-time priority"),
			 N_("; it had a real-time priority"));
	hottest_say(look, look->row);
	return VERDICT_FOUND;
}

static enum verdict judge_softirq(struct look *look)
{
	double packets = place_number(look->row, "softnet.processed:rate");

	look_say(look, N_("CPU %.0f spends %.0f%% of its time in soft interrupts"),
		 N_("CPU %.0f spent %.0f%% of its time in soft interrupts"),
		 place_number(look->row, "cpu"), look->value);
	look_cite(look, look->row, "softnet.processed:rate");
	look->cause = look_finding(look, "queue-skew", NO_PLACE);
	if (packets >= 1000) {
		look_say(look, N_(", for %s packets/s"), NULL, look_count(look, packets));
		look_advise(look,
			    N_("Spread the packets over more CPUs, with more queues or with RPS."));
	} else {
		look_advise(look, N_("See which kind rises on that CPU in /proc/softirqs."));
	}
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[USE] = { "cpu-runaway", 95, THRESHOLD_NUMBER, N_("CPU use of one thread") },
	[LEAST_TIME] = { "cpu-runaway.for", 10, THRESHOLD_SECONDS,
			 N_("How long the thread keeps that up") },
	[SOFTIRQ] = { "cpu-runaway.softirq", 80, THRESHOLD_PERCENT,
		      N_("Percent of one CPU's time in soft interrupts") },
};

static const struct trigger triggers[] = {
	{ .table = "task",
	  .figure = "cpu.pct",
	  .judge = judge_process,
	  .inputs = "task/comm task/threads thread/cpu.pct thread/comm" },
	{ .table = "cpu",
	  .figure = "softirq.pct",
	  .threshold = SOFTIRQ,
	  .judge = judge_softirq,
	  .optional = true,
	  .inputs = "cpu/softnet.processed" },
};

const struct rule rule_cpu_runaway = {
	.kind = "cpu-runaway",
	.advice = N_("If it is not meant to, see where it loops: drilltop profile PID."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.memory_size = sizeof(struct spells),
	.blind_spot = task_say_if_hidden,
};
