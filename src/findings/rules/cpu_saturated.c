/*
 * Threads queue for the CPUs: for all of them, or for the few that a cpuset or an affinity allows.
 * The length of the queue decides, since CPUs that are merely busy keep nobody waiting.
 */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/hottest.h"
#include "findings/rules/common/programs.h"
#include "findings/rules/common/system.h"
#include "findings/rules/common/task.h"

/* Its thresholds. */
enum { QUEUE, BUSY };

/* A build starts up to this many jobs more than there are CPUs, to keep them all busy. */
enum { SPARE_JOBS = 2 };
/* Percentages of the time spent waiting. */
enum { NOTABLE_WAIT = 20, HARMFUL_WAIT = 80 };

/* The CPUs that have no time to spare, and the threads that want them. */
struct queue {
	double cpus, threads;
	bool everywhere; /* those are all of the machine's */
};

static struct queue queue_of(const struct look *look)
{
	const struct table *cpus = store_table(look->store, "cpu");
	/* One of the runnable threads is the one that counted them. */
	struct queue queue = { .threads = look->value - 1 };

	if (place_number(look->row, "busy.pct") >= look->thresholds[BUSY])
		return (struct queue){ place_number(look->row, "cpus"), queue.threads, true };
	for (uint32_t slot = 0; cpus && (slot = table_next(cpus, slot)) != NONE; slot++) {
		double busy = place_number((struct place){ cpus, slot }, "busy.pct");

		if (busy >= look->thresholds[BUSY])
			queue.cpus++;
		else
			queue.threads -= fmax(busy, 0) / 100;
	}
	queue.threads = round(queue.threads);
	return queue;
}

/*
 * The count of runnable threads is of one instant, at which many timers may have fired together.
 * The pressure, where the kernel has it, is of the whole interval: a mean over the time in which
 * each CPU was busy.
 */
static bool pressure_agrees(struct place system, struct queue queue)
{
	double busy_cpus = place_number(system, "busy.pct") / 100 * place_number(system, "cpus");

	return !(place_number(system, "psi.cpu.pct") < 50 * queue.cpus / fmax(busy_cpus, 1));
}

static bool is_on_full_cpu(struct place task, const void *context)
{
	const struct look *look = context;
	struct place cpu = look_find(look, "cpu", NULL, place_number(task, "cpu"));

	/* Only its main thread's CPU is known, and that thread may be asleep. */
	return place_number(task, "threads") > 1 ||
	       !(place_number(cpu, "busy.pct") < look->thresholds[BUSY]);
}

static void say_queue(struct look *look, struct queue queue)
{
	const char *cpus = queue.cpus == 1 ? look_word(look, N_("1 CPU"))
					   : look_word(look, N_("%.0f CPUs"), queue.cpus);

	if (queue.everywhere) {
		look_say(look, N_("the CPUs are saturated: %.0f threads want %s"),
			 N_("the CPUs were saturated: %.0f threads wanted %s"), queue.threads,
			 cpus);
		return;
	}
	struct place cgroup = cgroup_deepest_with(look, "cpu.pct", 75 * queue.cpus);

	if (place_number(cgroup, "cpu.allowed") <= queue.cpus) {
		look->subject = cgroup_or_container(look, cgroup);
		look_cite(look, cgroup, "cpu.allowed");
		look_say(look, N_("the cpuset of %s is saturated: %.0f threads want %s"),
			 N_("the cpuset of %s was saturated: %.0f threads wanted %s"),
			 look_name(look, look->subject), queue.threads, cpus);
		look_advise(look, N_("Give its cpuset more CPUs, or run fewer threads in it."));
		return;
	}
	look_say(look, N_("%.0f threads queue for %s while other CPUs are idle"),
		 N_("%.0f threads queued for %s while other CPUs were idle"), queue.threads, cpus);
	look_advise(look, N_("See what holds them to those CPUs: taskset -pc PID, or isolcpus."));
}

/*
 * Processes that live for less than an interval show only in their parent, once it has reaped them.
 * Far more than the CPUs can give is from a child that ran for long.
 */
static bool say_whose_children(struct look *look, double least)
{
	struct place parent = look_most(look, "task", "children.pct", NULL, NULL);
	double reaped = place_number(parent, "children.pct");

	if (!(reaped > least && reaped <= 150 * place_number(look->row, "cpus")))
		return false;
	struct place stormy = task_ancestor_with(look, parent, "fork-storm");

	if (stormy.slot != NONE)
		look->cause = look_finding(look, "fork-storm", stormy);
	look->culprit = parent;
	look_cite(look, parent, "children.pct");
	look_say(look, N_("; short-lived children of %s use %.0f%%"),
		 N_("; short-lived children of %s used %.0f%%"), look_name(look, parent), reaped);
	return true;
}

static void say_users(struct look *look, const struct programs *users, struct queue queue)
{
	size_t named = 0;
	double least = fmax(users->sum, 50 * queue.cpus) / 10;

	/* Where those in sight fill the CPUs, what was reaped ran before this interval. */
	if (users->sum < 50 * queue.cpus && say_whose_children(look, fmax(users->sum, least)))
		return;
	for (; named < users->count && users->first[named].sum >= least; named++) {
		const struct program *program = &users->first[named];

		look_cite(look, program->largest, "cpu.pct");
		if (named)
			look_say(look, ", %s %.0f%%", NULL, program_name(look, program),
				 program->sum);
		else
			look_say(look, N_("; %s uses %.0f%%"), N_("; %s used %.0f%%"),
				 program_name(look, program), program->sum);
	}
	if (named)
		look->culprit = users->first[0].largest;
	/* They may be in another PID namespace, or too short-lived, or the time be interrupts. */
	if (users->sum < 25 * queue.cpus)
		look_say(look, N_("; the processes in sight account for little of it"),
			 N_("; the processes in sight accounted for little of it"));
}

/* Whether a thread waits, and is no part of the culprit's work. A niced one has agreed to wait. */
static bool is_bystander(struct place thread, const void *context)
{
	const struct look *look = context;
	const char *culprit = place_text(look->culprit, "comm");

	if (!culprit || look->cause || !(place_number(thread, "wait.pct") >= NOTABLE_WAIT))
		return false;
	struct place task = look_find(look, "task", NULL, place_number(thread, "pid"));
	const char *own = place_text(task, "comm");

	if (place_number(task, "nice") > 0 ||
	    place_number(task, "ppid") == place_number(look->culprit, "pid"))
		return false;
	return own && strcmp(own, culprit) != 0;
}

/* Returns the percentage of its time that the one whom it names waits, or 0. */
static double say_who_waits(struct look *look)
{
	struct place thread = look_most(look, "thread", "wait.pct", is_bystander, look);
	double waits = fmin(place_number(thread, "wait.pct"), 100);

	if (thread.slot == NONE)
		return 0;
	look_cite(look, thread, "wait.pct");
	look_say(look, N_("; %s waits for a CPU %.0f%% of the time"),
		 N_("; %s waited for a CPU %.0f%% of the time"),
		 look_name(look, look_find(look, "task", NULL, place_number(thread, "pid"))),
		 waits);
	return waits;
}

/*
 * Where five threads share a CPU, each waits for four fifths of the time. A finding keeps its
 * highest severity, so one instant is not enough, unless there has been no other.
 */
static bool stays_very_long(const struct look *look, struct queue queue)
{
	int64_t *last_seen = look->memory, before = look->clock - look->store->interval;
	bool again = *last_seen == before || look->watched == look->store->interval;

	if (100 * (1 - queue.cpus / queue.threads) < HARMFUL_WAIT)
		return false;
	*last_seen = look->clock;
	return again;
}

static enum severity severity_of(const struct look *look, struct queue queue, double waits)
{
	/* Niced work gives way to all else. */
	if (2 * place_number(look->row, "nice.pct") > place_number(look->row, "busy.pct"))
		return SEVERITY_NOTICE;
	if (queue.threads <= queue.cpus + SPARE_JOBS)
		return SEVERITY_NOTICE;
	return waits >= HARMFUL_WAIT || stays_very_long(look, queue) ? SEVERITY_CRITICAL
								     : SEVERITY_WARNING;
}

static enum verdict judge_queue(struct look *look)
{
	if (isnan(place_number(look->row, "busy.pct")))
		return VERDICT_UNKNOWN;
	/* This spares a look at each CPU, on a machine with nothing to do. */
	if (look->value - 1 < look->thresholds[QUEUE])
		return VERDICT_CLEAR;
	struct queue queue = queue_of(look);
	bool is_long = queue.threads >= look->thresholds[QUEUE] * queue.cpus &&
		       queue.threads > queue.cpus + 1;

	if (!(queue.cpus >= 1) || !is_long || !pressure_agrees(look->row, queue))
		return VERDICT_CLEAR;
	struct programs users =
		programs_rank(look, "cpu.pct", queue.everywhere ? NULL : is_on_full_cpu, look);

	look_cite(look, look->row, "cpus");
	look_cite(look, look->row, "busy.pct");
	look_cite(look, look->row, "psi.cpu.pct");
	say_queue(look, queue);
	say_users(look, &users, queue);
	look->severity = severity_of(look, queue, say_who_waits(look));
	hottest_say(look, look->culprit);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[QUEUE] = { "cpu-saturated", 2, THRESHOLD_NUMBER,
		    N_("Runnable threads for each busy CPU") },
	[BUSY] = { "cpu-saturated.busy", 90, THRESHOLD_PERCENT,
		   N_("Percent of the time that such a CPU is busy") },
};

static const struct trigger triggers[] = {
	{ .table = "system",
	  .figure = "threads.runnable",
	  .judge = judge_queue,
	  .inputs = CGROUP_INPUTS PROGRAM_INPUTS
	  "system/busy.pct system/psi.cpu.pct cpu/busy.pct task/cpu.pct task/children.pct "
	  "cgroup/cpu.pct cgroup/cpu.allowed thread/wait.pct" },
};

const struct rule rule_cpu_saturated = {
	.kind = "cpu-saturated",
	.advice =
		N_("Stop or renice what uses the CPUs, if it is not meant to; otherwise add CPUs."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.memory_size = sizeof(int64_t), /* when the queue was last very long */
};
