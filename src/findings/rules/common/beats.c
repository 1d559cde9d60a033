#include "findings/rules/common/beats.h"

#include <fnmatch.h>
#include <signal.h>

#include "base/text.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/event.h"
#include "os/failures.h"

static const struct {
	const char *table, *figure;
	/* Where nothing says that it failed, a slower pace is taken for that of a timer. */
	int64_t slowest;
} traces[] = {
	[TRACE_CRASH] = { "event", "count", 60 * NS_PER_SEC },
	[TRACE_SERVICE] = { "remade", "runs", 8 * NS_PER_SEC },
	/* A timer's containers are new ones each time. Docker pauses for up to a minute. */
	[TRACE_CONTAINER] = { "remade", "runs", 70 * NS_PER_SEC },
	[TRACE_CGROUP] = { "cgroup", "cpu.time", 8 * NS_PER_SEC },
	[TRACE_REAPED] = { "task", "children.faults", 8 * NS_PER_SEC },
};

static int64_t pace_of(const struct beat *beat)
{
	if (beat->intervals < 2)
		return traces[beat->trace].slowest;
	return (beat->last - beat->first) / (beat->intervals - 1);
}

/* Samples can make a pause look longer by one interval. */
static bool goes_on(const struct look *look, const struct beat *beat)
{
	return beat->intervals &&
	       look->clock - beat->last <= 2 * pace_of(beat) + look->store->interval;
}

static struct beat *find_beat(struct beats *beats, const struct look *look, enum trace trace,
			      uint64_t key)
{
	for (struct beat *beat = beats->at; beat < beats->at + COUNT_OF(beats->at); beat++)
		if (beat->trace == trace && beat->key == key && goes_on(look, beat))
			return beat;
	return NULL;
}

/* In place of the one that has been silent for longest. */
static struct beat *new_beat(struct beats *beats, const struct look *look, enum trace trace,
			     uint64_t key)
{
	struct beat *oldest = beats->at;

	for (struct beat *beat = beats->at; beat < beats->at + COUNT_OF(beats->at); beat++)
		if (beat->last < oldest->last)
			oldest = beat;
	*oldest = (struct beat){ trace, key, .began = look->clock - look->store->interval,
				 .first = look->clock };
	return oldest;
}

/* Runs that samples mostly list are for `vanished`, which knows their names. */
static void count(struct beat *beat, const struct look *look, double unlisted_runs)
{
	beat->row = look->row.table->rows[look->row.slot].id;
	beat->intervals += beat->last != look->clock;
	beat->unlisted += beat->last != look->clock && unlisted_runs > 0;
	beat->runs += unlisted_runs;
	beat->last = look->clock;
	if (2 * beat->unlisted < beat->intervals)
		*beat = (struct beat){ 0 };
}

void beats_note_event(struct beats *beats, const struct look *look)
{
	const char *comm = place_text(look->row, "subject");

	if (!comm || !place_has(look->row, "kind", "crash") ||
	    outcome_of(comm, SIGSEGV, NAN) != OUTCOME_CRASH)
		return;
	uint64_t key = map_text_key(comm);
	struct beat *beat = find_beat(beats, look, TRACE_CRASH, key);

	count(beat ? beat : new_beat(beats, look, TRACE_CRASH, key), look, look->value);
}

void beats_note_remade(struct beats *beats, const struct look *look)
{
	enum trace trace = place_text(look->row, "runtime") ? TRACE_CONTAINER : TRACE_SERVICE;
	uint64_t key = look->row.table->rows[look->row.slot].id;
	struct beat *beat = find_beat(beats, look, trace, key);

	count(beat ? beat : new_beat(beats, look, trace, key), look, look->value);
}

/* Any other cgroup, such as a slice, may be there for one short job after another. */
static bool is_service(const struct look *look, const char *path)
{
	return !fnmatch("*.service", path, 0) ||
	       cgroup_or_container(look, look->row).table != look->row.table;
}

/* On cgroup v1, a process can be in it for the CPU's controller and not for that of `pids`. */
static bool has_listed_process(const struct look *look, const char *path)
{
	const struct table *tasks = store_table(look->store, "task");

	if (!tasks)
		return false;
	table_for_each(slot, tasks) {
		const char *own = place_text((struct place){ tasks, slot }, "cgroup");

		if (own && text_path_within(own, path))
			return true;
	}
	return false;
}

void beats_note_cgroup(struct beats *beats, const struct look *look)
{
	const char *path = place_text(look->row, "path");

	if (!path)
		return;
	uint64_t key = map_text_key(path);
	struct beat *beat = find_beat(beats, look, TRACE_CGROUP, key);
	bool is_empty = place_number(look->row, "pids") == 0 && is_service(look, path) &&
			!has_listed_process(look, path);

	if (!beat && is_empty)
		beat = new_beat(beats, look, TRACE_CGROUP, key);
	if (!beat)
		return;
	/* What the last sample listed has used some of the time. */
	bool was_empty = beat->was_empty || !beat->intervals;

	beat->was_empty = is_empty;
	count(beat, look, is_empty && was_empty);
}

static uint64_t sum_of_children(struct place parent)
{
	double pid = place_number(parent, "pid");
	uint64_t sum = 0;

	table_for_each(slot, parent.table) {
		struct place task = { parent.table, slot };

		if (place_number(task, "ppid") == pid)
			sum += parent.table->rows[slot].id;
	}
	return sum;
}

/* If it has the same children as the last time, the one that it reaped came and went unlisted. */
void beats_note_parent(struct beats *beats, const struct look *look)
{
	if (!program_only_supervises(place_text(look->row, "comm")))
		return;
	uint64_t key = look->row.table->rows[look->row.slot].id;
	uint64_t children = sum_of_children(look->row);
	struct beat *beat = find_beat(beats, look, TRACE_REAPED, key);
	bool unlisted = !beat || beat->children == children;

	if (!beat)
		beat = new_beat(beats, look, TRACE_REAPED, key);
	beat->children = children;
	count(beat, look, unlisted);
}

static bool is_loop(const struct look *look, const struct beat *beat, double least)
{
	return beat->unlisted >= fmax(least, 2) && goes_on(look, beat) &&
	       pace_of(beat) <= traces[beat->trace].slowest;
}

static void say(struct look *look, const struct beat *beat, struct place row)
{
	const char *span = look_duration(look, (double)(beat->last - beat->began));

	if (beat->trace == TRACE_CRASH) {
		look->culprit = row;
		look_say(look, N_("%s keeps crashing (%.0f times in %s, says the kernel's log)"),
			 N_("%s kept crashing (%.0f times in %s, said the kernel's log)"),
			 place_text(row, "subject"), beat->runs, span);
		return;
	}
	look->severity = SEVERITY_NOTICE;
	look->subject = beat->trace == TRACE_CGROUP ? cgroup_or_container(look, row) : row;
	if (beat->trace != TRACE_REAPED)
		look_say(look, N_("%s keeps being started again"),
			 N_("%s kept being started again"), look_name(look, look->subject));
	else
		look_say(look, N_("%s keeps starting a program again"),
			 N_("%s kept starting a program again"), look_name(look, row));
	look_say(look, N_(" (at least %.0f times in %s); how it ends cannot be seen without BPF"),
		 N_(" (at least %.0f times in %s); how it ended could not be seen without BPF"),
		 beat->runs, span);
}

/* Says whether there was any. */
static bool tell_of(enum trace trace, const struct beats *beats, struct look *look, double least)
{
	bool told = false;

	for (const struct beat *beat = beats->at; beat < beats->at + COUNT_OF(beats->at); beat++) {
		if (beat->trace != trace || !is_loop(look, beat, least))
			continue;
		const struct table *table = store_table(look->store, traces[trace].table);
		struct place row = { table, table ? table_find(table, beat->row) : NONE };

		if (row.slot == NONE)
			continue;
		look->figure = "failures";
		look->value = beat->runs;
		look->lasted = look->clock - beat->began;
		look->proven = told = true;
		say(look, beat, row);
		look_cite(look, row, traces[trace].figure);
		look_found_one(look);
	}
	return told;
}

/* One loop can leave several traces, and nothing ties them together. The most telling is used. */
void beats_tell(const struct beats *beats, struct look *look, double least)
{
	if (tell_of(TRACE_CRASH, beats, look, least))
		return;
	bool told = tell_of(TRACE_SERVICE, beats, look, least);

	told |= tell_of(TRACE_CONTAINER, beats, look, least);
	if (!told && !tell_of(TRACE_CGROUP, beats, look, least))
		tell_of(TRACE_REAPED, beats, look, least);
}
