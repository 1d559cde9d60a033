/*
 * A disk keeps its users waiting: requests queue at it or are slow, writers are held until it has
 * caught up, or a cgroup is held to its limit on it. The kernel counts a process's I/O for all
 * disks together, so the culprit may be using another one.
 */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/programs.h"
#include "findings/rules/common/stuck.h"
#include "findings/rules/common/system.h"
#include "findings/rules/common/task.h"

/* Its thresholds. */
enum { DEPTH, UTIL, AWAIT, SLOW, LIMIT, DIRTY };

static void say_who(struct look *look, bool writes, double bytes)
{
	const char *figure = writes ? "io.write:rate" : "io.read:rate";
	struct place who = look_most(look, "task", figure, NULL, NULL);
	double rate = place_number(who, figure);

	if (!(rate >= bytes / 4) && task_say_whose_children(look, writes, bytes / 4, bytes * 2))
		return;
	if (!(rate >= bytes / 4)) {
		struct place cgroup = cgroup_deepest_with(look, figure, bytes / 4);

		if (cgroup.slot != NONE) {
			rate = place_number(cgroup, figure);
			who = cgroup_or_container(look, cgroup);
		}
	}
	if (!(rate >= bytes / 50))
		return;
	look->culprit = who;
	look_cite(look, who, figure);
	if (writes)
		look_say(look, N_("; %s writes %s/s"), N_("; %s wrote %s/s"), look_name(look, who),
			 look_bytes(look, rate));
	else
		look_say(look, N_("; %s reads %s/s"), N_("; %s read %s/s"), look_name(look, who),
			 look_bytes(look, rate));
}

/* Whether a process is blocked, and is neither of the culprit's program nor its child. */
static bool is_blocked_bystander(struct place task, const void *context)
{
	const struct look *look = context;
	const char *state = place_text(task, "state"), *comm = place_text(task, "comm");
	const char *culprit = place_text(look->culprit, "comm");

	if (!state || *state != 'D' || place_number(task, "kthread") == 1)
		return false;
	if (place_number(task, "ppid") == place_number(look->culprit, "pid"))
		return false;
	return !culprit || !comm || strcmp(comm, culprit) != 0;
}

/* The state does not tell which disk a process waits for. Returns how many programs do. */
static size_t say_who_waits(struct look *look)
{
	if (!(place_number(system_row(look), "threads.blocked") > 0))
		return 0;
	struct programs blocked = programs_rank(look, "threads", is_blocked_bystander, look);

	if (!blocked.count)
		return 0;
	look_cite(look, blocked.first[0].largest, "state");
	look_say(look, N_("; %s is blocked"), N_("; %s was blocked"),
		 program_name(look, &blocked.first[0]));
	return blocked.count;
}

static bool writes_wait_longer(struct place disk)
{
	return !(place_number(disk, "read.time:delta") > place_number(disk, "write.time:delta"));
}

/* The figure for the requests that fill the queue. It is missing if none has completed. */
static const char *await_figure(struct place disk)
{
	bool writes = writes_wait_longer(disk);

	if (place_number(disk, "discard.time:delta") >
	    place_number(disk, writes ? "write.time:delta" : "read.time:delta"))
		return "discard.await";
	return writes ? "write.await" : "read.await";
}

static bool is_of_kind(struct place disk, const char *wanted)
{
	const char *kind = place_text(disk, "kind");

	return kind && !strcmp(kind, wanted);
}

/* A partition's disk has the same requests. */
static bool is_partition(struct place disk)
{
	return is_of_kind(disk, "part");
}

static double traffic(struct place disk)
{
	return place_number(disk, "read.bytes:rate") + place_number(disk, "write.bytes:rate");
}

/* The tables do not say which disk is under a volume, but the two carry the same bytes. */
static bool is_saturated_below(struct place disk, const void *context)
{
	const struct look *look = context;

	return is_of_kind(disk, "disk") && look_finding(look, "disk-saturated", disk) &&
	       fabs(traffic(disk) - traffic(look->row)) < traffic(look->row) / 10;
}

static const struct finding *finding_below(const struct look *look)
{
	if (!is_of_kind(look->row, "virtual"))
		return NULL;
	struct place disk = look_most(look, "disk", "util.pct", is_saturated_below, look);

	return disk.slot == NONE ? NULL : look_finding(look, "disk-saturated", disk);
}

static void say_users(struct look *look)
{
	bool writes = writes_wait_longer(look->row);

	look_cite(look, look->row, "util.pct");
	look_cite(look, look->row, await_figure(look->row));
	say_who(look, writes,
		place_number(look->row, writes ? "write.bytes:rate" : "read.bytes:rate"));
	say_who_waits(look);
	look->cause = finding_below(look);
	if (look->cause)
		return;
	/* Evicted pages are read in again and again, and no faster disk would mend that. */
	if (!writes || place_number(system_row(look), "swap.out:rate") > 0)
		look->cause = look_finding(look, "memory-thrashing", NO_PLACE);
}

static enum verdict judge_queue(struct look *look)
{
	double util = place_number(look->row, "util.pct");
	double await = place_number(look->row, await_figure(look->row));

	if (is_partition(look->row) || util < look->thresholds[UTIL])
		return VERDICT_CLEAR;
	/* A fast disk works best with a deep queue. A missing time clears nothing. */
	if (await < look->thresholds[AWAIT] * NS_PER_SEC)
		return VERDICT_CLEAR;
	if (isnan(util))
		return VERDICT_UNKNOWN;
	look->severity = await >= 100.0 * NS_PER_MS ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	look_say(look, N_("%s is saturated: %.0f requests queued"),
		 N_("%s was saturated: %.0f requests queued"), look_name(look, look->row),
		 look->value);
	if (!isnan(await))
		look_say(look, N_(", %.*f ms each"), NULL, await < 10.0 * NS_PER_MS,
			 await / NS_PER_MS);
	say_users(look);
	return VERDICT_FOUND;
}

/* A program that waits for each request before it makes the next builds no queue. */
static enum verdict judge_slowness(struct look *look)
{
	double await = place_number(look->row, await_figure(look->row));
	double depth = place_number(look->row, "queue.depth");
	double slow = look->thresholds[SLOW] * NS_PER_SEC;

	/* A request that takes longer than the interval completes in only some of them. */
	if (isnan(await) && look_open_finding(look))
		return VERDICT_UNKNOWN;
	if (is_partition(look->row) || !(await >= slow) || depth >= look->thresholds[DEPTH])
		return VERDICT_CLEAR;
	look->severity = await >= 10 * slow ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	look_say(look, N_("%s is slow: a request takes %.0f ms"),
		 N_("%s was slow: a request took %.0f ms"), look_name(look, look->row),
		 await / NS_PER_MS);
	if (!isnan(depth))
		look_say(look, N_(", with only %.1f queued"), NULL, depth);
	look_cite(look, look->row, "queue.depth");
	look_advise(
		look,
		N_("Check the device: its SMART data, the kernel's log, or a cloud volume's quota."));
	say_users(look);
	return VERDICT_FOUND;
}

/* The cache that waits to be written, or is being written. */
static double unwritten(struct place system)
{
	return place_number(system, "mem.dirty") + place_number(system, "mem.writeback");
}

static bool are_writers_held(const struct look *look)
{
	struct place system = system_row(look);

	return 100 * unwritten(system) >=
		       look->thresholds[DIRTY] * place_number(system, "mem.dirty.limit") &&
	       place_number(system, "threads.blocked") > 0;
}

static bool is_whole_disk(struct place disk, const void *context)
{
	(void)context;
	return !is_partition(disk);
}

/* Any long copy is held to the speed of its disk, which does harm only if others are held too. */
static enum verdict judge_writeback(struct look *look)
{
	struct place system = system_row(look);

	if (!are_writers_held(look) ||
	    look_most(look, "disk", "write.time:delta", is_whole_disk, NULL).slot != look->row.slot)
		return VERDICT_CLEAR;
	look_say(look, N_("writers are held until %s catches up: %s waits to be written, at %s/s"),
		 N_("writers were held until %s caught up: %s waited to be written, at %s/s"),
		 look_name(look, look->row), look_bytes(look, unwritten(system)),
		 look_bytes(look, look->value));
	look_cite(look, system, "mem.dirty");
	look_cite(look, system, "mem.writeback");
	look_cite(look, system, "mem.dirty.limit");
	look_advise(look, N_("Slow the heavy writer with io.max, or have it write with O_DIRECT."));
	say_who(look, true, look->value);
	size_t blocked = say_who_waits(look);
	/* If it is not known which process writes, one of the blocked will be that. */
	bool others_wait = blocked > (place_text(look->culprit, "comm") ? 0 : 1);

	look->severity = others_wait ? SEVERITY_WARNING : SEVERITY_NOTICE;
	return VERDICT_FOUND;
}

static void say_limits(struct look *look)
{
	static const struct {
		const char *figure, *words;
		bool bytes;
	} limits[] = {
		{ "io.read.limit", N_("reading %s/s"), true },
		{ "io.write.limit", N_("writing %s/s"), true },
		{ "io.read.ops.limit", N_("%s reads/s"), false },
		{ "io.write.ops.limit", N_("%s writes/s"), false },
	};
	const char *separator = ": ";

	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		double limit = place_number(look->row, limits[i].figure);

		if (isnan(limit))
			continue;
		look_cite(look, look->row, limits[i].figure);
		look_say(look, "%s", NULL, separator);
		look_say(look, limits[i].words, NULL,
			 limits[i].bytes ? look_bytes(look, limit) : look_count(look, limit));
		separator = ", ";
	}
}

static enum verdict judge_limit(struct look *look)
{
	struct tenants tenants = cgroup_choose_subject(look, "io.layers:rate");

	look_say(look, N_("%s is held to its I/O limit"), N_("%s was held to its I/O limit"),
		 look_name(look, look->subject));
	say_limits(look);
	cgroup_say_whose_limit(look, &tenants);
	look_advise(look, N_("Raise its io.max, if it is meant to go faster."));
	return VERDICT_FOUND;
}

/* Where the function is hidden, as another user's is, it may be any. */
static bool may_wait_for_disk(struct place thread)
{
	static const char *const parts[] = { "bio",  "dio",    "direct_IO",  "folio",
					     "page", "buffer", "io_schedule" };
	const char *wchan = place_text(thread, "wchan");

	for (size_t i = 0; wchan && i < COUNT_OF(parts); i++)
		if (strstr(wchan, parts[i]))
			return true;
	return !wchan;
}

/* A request that a limit holds back has not reached its disk, and so does not keep that busy. */
static bool only_a_limit_explains_waits(const struct look *look)
{
	if (!(place_number(system_row(look), "threads.blocked") > 0))
		return false;
	struct place busiest = look_most(look, "disk", "util.pct", NULL, NULL);

	return !(place_number(busiest, "util.pct") >= look->thresholds[UTIL]) &&
	       !look_finding(look, "fs-hung", NO_PLACE);
}

/* The kernel counts a request when it is made, which for a large one can be before the samples. */
static enum verdict judge_held_thread(struct look *look)
{
	struct place thread = look->row, process = stuck_process(look, thread, "pid");
	struct place cgroup = cgroup_at(look, place_text(process, "cgroup"));

	if (place_number(thread, "earlier") != 1 || !stuck_reason_is(thread, "blocked") ||
	    !may_wait_for_disk(thread) || isnan(place_number(cgroup, "io.limit.pct")))
		return VERDICT_CLEAR;
	look->row = look->subject = cgroup;
	judge_limit(look);
	look->row = thread;
	look->culprit = process;
	look_say(look, N_("; %s is blocked"), N_("; %s was blocked"), look_name(look, process));
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[DEPTH] = { "disk-saturated", 8, THRESHOLD_NUMBER,
		    N_("Mean number of requests under way") },
	[UTIL] = { "disk-saturated.util", 80, THRESHOLD_PERCENT,
		   N_("Percent of the time that the disk is busy") },
	[AWAIT] = { "disk-saturated.await", 0.002, THRESHOLD_SECONDS,
		    N_("Mean time that a request takes") },
	[SLOW] = { "disk-saturated.slow", 0.1, THRESHOLD_SECONDS,
		   N_("That time, from which a short queue is enough") },
	[LIMIT] = { "disk-saturated.limit", 90, THRESHOLD_PERCENT,
		    N_("Percent of a cgroup's I/O limit that it uses") },
	[DIRTY] = { "disk-saturated.dirty", 75, THRESHOLD_PERCENT,
		    N_("Percent of the kernel's limit on unwritten cache") },
};

static const struct trigger triggers[] = {
	{ .table = "disk",
	  .figure = "queue.depth",
	  .judge = judge_queue,
	  .devices = "disk",
	  .inputs = CGROUP_INPUTS PROGRAM_INPUTS
	  "disk/util.pct task/io.write cgroup/io.write system/threads.blocked" },
	{ .table = "disk",
	  .figure = "util.pct",
	  .threshold = UTIL,
	  .judge = judge_slowness,
	  .optional = true },
	{ .table = "disk",
	  .figure = "write.bytes:rate",
	  .judge = judge_writeback,
	  .applies = are_writers_held,
	  .partial = true,
	  .optional = true,
	  .inputs = "system/mem.dirty system/mem.writeback system/mem.dirty.limit" },
	{ .table = "cgroup",
	  .figure = "io.limit.pct",
	  .threshold = LIMIT,
	  .judge = judge_limit,
	  .optional = true,
	  .inputs = "container/io.layers" },
	{ .table = "stuck",
	  .figure = "time",
	  .judge = judge_held_thread,
	  .applies = only_a_limit_explains_waits,
	  .partial = true,
	  .optional = true,
	  .inputs = "task/cgroup" },
};

const struct rule rule_disk_saturated = {
	.kind = "disk-saturated",
	.advice = N_("Slow or stop what uses the disk most, or move it to another disk."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
};
