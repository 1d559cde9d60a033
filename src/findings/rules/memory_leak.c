/*
 * A process, a cgroup or the kernel's slabs grow steadily. A rule's memory is small, so it follows
 * only the largest of those that have grown of late, and the fastest of the smaller processes.
 */
#include "base/text.h"
#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/climbs.h"
#include "findings/rules/common/memory.h"
#include "findings/rules/common/programs.h"
#include "findings/rules/common/system.h"
#include "findings/rules/common/task.h"

/* Its thresholds. */
enum { GROWTH, SPAN, START, AHEAD };

/* Less growth than this is no leak yet, whatever the pace. */
#define LEAST_GROWTH (4.0 * (1 << 20))
/* Growth that is far from any limit is a notice, once it has lasted so long and come to so much. */
#define LONG_TIME (3600 * NS_PER_SEC)
#define MUCH_GROWTH (64.0 * (1 << 20))
/* One that has not grown for so long gives its place to any that does. */
#define PATIENCE (900 * NS_PER_SEC)

enum { LARGEST = 16, FASTEST = 8, RISES_KEPT = 1024 };
/* A process that has risen so often, and not fallen, is more than noise. */
enum { RISES_IN_A_ROW = 5 };

struct followed {
	uint64_t row; /* 0 for none */
	int64_t rose_at;
	int64_t began;
	float first;  /* its size then */
	float weight; /* its size; for a cgroup, as a share of its limit */
	bool is_fast; /* it has its place for its pace, and not for its weight */
	struct climbs climbs;
};

/* What the rule remembers. */
struct leaks {
	struct followed tasks[LARGEST + FASTEST], cgroups[12], slab;
	uint8_t rises[RISES_KEPT]; /* in a row, by slot; processes that share one only disturb it */
};

/* The limit that it would reach first. */
struct room {
	double bytes;        /* that are left */
	struct place cgroup; /* no row for the machine's memory */
	const char *field;
};

static int64_t threshold_time(const struct look *look, int which)
{
	return (int64_t)(look->thresholds[which] * NS_PER_SEC);
}

static uint64_t row_id(struct place place)
{
	return place.table->rows[place.slot].id;
}

static struct followed *find_followed(struct followed *all, size_t count, struct place place)
{
	for (size_t i = 0; i < count; i++)
		if (all[i].row == row_id(place))
			return &all[i];
	return NULL;
}

/* What a row has to show for its place. The least gives way. */
typedef double claim_of(const struct look *look, const struct followed *followed);

static bool is_growing(const struct look *look, const struct followed *followed)
{
	return followed->row && look->clock - followed->rose_at < PATIENCE &&
	       table_find(look->row.table, followed->row) != NONE;
}

static double claim_by_weight(const struct look *look, const struct followed *followed)
{
	return is_growing(look, followed) ? followed->weight : 0;
}

/* In bytes a second, since it got its place. */
static double mean_pace(const struct look *look, const struct followed *followed)
{
	return (followed->climbs.size - followed->first) * (double)NS_PER_SEC /
	       (double)MAX(look->clock - followed->began, 1);
}

static double claim_by_pace(const struct look *look, const struct followed *followed)
{
	return is_growing(look, followed) ? mean_pace(look, followed) : 0;
}

/* The place with the least claim, if that is below `least`; or NULL. */
static struct followed *weakest(const struct look *look, struct followed *all, size_t count,
				claim_of *claim, double least)
{
	struct followed *place = NULL;

	for (size_t i = 0; i < count && least > 0; i++) {
		if (claim(look, &all[i]) < least) {
			place = &all[i];
			least = claim(look, place);
		}
	}
	return place;
}

/* Gives the place to the look's row, which has just risen to this size. */
static void follow(const struct look *look, struct followed *place, double size, double weight)
{
	*place = (struct followed){
		.row = row_id(look->row),
		.rose_at = look->clock,
		.began = look->clock - look->store->interval,
		.first = (float)(size - gauge_rise(look->row, look->field)),
		.weight = (float)weight,
	};
	climbs_begin(&place->climbs, threshold_time(look, SPAN), look->clock, size);
}

/* Takes in the size, and gives the climb that it is in, or NULL. */
static const struct climb *update(const struct look *look, struct followed *followed, double size,
				  double around)
{
	if ((float)size > followed->climbs.size)
		followed->rose_at = look->clock;
	climbs_add(&followed->climbs, look->clock, size, around);
	const struct climb *climb = climbs_longest(&followed->climbs, STEADY_STEPS);

	if (!climb || climb->to - climb->from < LEAST_GROWTH)
		return NULL;
	return 100 * 3600 * climb_pace(climb) >= look->thresholds[GROWTH] * climb->from ? climb
											: NULL;
}

static struct room room_above(const struct look *look, struct place cgroup)
{
	static const char *const limits[] = { "mem.limit.own", "mem.limit.high" };
	struct room room = { memory_available(look), NO_PLACE, NULL };

	for (int depth = 0; cgroup.slot != NONE && depth < CGROUP_DEPTH; depth++) {
		for (size_t i = 0; i < COUNT_OF(limits); i++) {
			double left = place_number(cgroup, limits[i]) - cgroup_memory_held(cgroup);

			if (!isnan(left) && !(room.bytes <= left))
				room = (struct room){ left, cgroup, limits[i] };
		}
		cgroup = cgroup_at(look, place_text(cgroup, "parent"));
	}
	return room;
}

static void say_time_left(struct look *look, struct room room, double seconds)
{
	const char *time = look_duration(look, ceil(seconds) * NS_PER_SEC);

	if (room.cgroup.slot == NONE) {
		look_say(look, N_("; at that pace memory runs out in %s"),
			 N_("; at that pace memory would have run out in %s"), time);
		look_cite(look, system_row(look), "mem.available");
		return;
	}
	look_say(look, N_("; at that pace %s reaches its limit of %s in %s"),
		 N_("; at that pace %s would have reached its limit of %s in %s"),
		 look_name(look, cgroup_or_container(look, room.cgroup)),
		 look_bytes(look, place_number(room.cgroup, room.field)), time);
	look_cite(look, room.cgroup, room.field);
	look_cite(look, room.cgroup, "mem.anon");
}

/* A short climb says little about the distant future, so the limit must be near for its length. */
static enum verdict conclude(struct look *look, const char *name, const struct followed *followed,
			     const struct climb *climb, struct place cgroup)
{
	struct room room = room_above(look, cgroup);
	int64_t length = climb->until - climb->since;
	double pace = climb_pace(climb), seconds = room.bytes < 0 ? 0 : room.bytes / pace;
	bool is_near = seconds * NS_PER_SEC <= look->thresholds[AHEAD] * (double)length;

	if (!is_near && (length < LONG_TIME || climb->to - climb->from < MUCH_GROWTH))
		return VERDICT_CLEAR;
	look->lasted = length;
	look->severity = is_near ? SEVERITY_WARNING : SEVERITY_NOTICE;
	look_say(look, N_("%s has grown steadily for %s, by %s a minute, to %s"),
		 N_("%s grew steadily for %s, by %s a minute, to %s"), name,
		 look_duration(look, (double)length), look_bytes(look, 60 * pace),
		 look_bytes(look, followed->climbs.size));
	if (seconds > 0)
		say_time_left(look, room, seconds);
	return VERDICT_FOUND;
}

/* In ns; NAN if it is not known. The sample's own time serves recordings of any age. */
static double age_of(struct place task)
{
	int64_t now = task.table->store->now.boot;

	return now < 0 ? NAN : (double)now - place_number(task, "start");
}

/*
 * The private memory of the process's cgroup, or else of the machine, less the process's rss. That
 * falls if the rss grows only because a mapped file, or shared memory, is being read through.
 */
static double private_around(const struct look *look)
{
	double of_cgroup =
		place_number(cgroup_at(look, place_text(look->row, "cgroup")), "mem.anon");

	return (isnan(of_cgroup) ? place_number(system_row(look), "mem.anon") : of_cgroup) -
	       look->value;
}

/* Returns how often the look's process has risen since it last fell. */
static int count_rise(const struct look *look, double rise)
{
	uint8_t *rises = &((struct leaks *)look->memory)->rises[look->row.slot % RISES_KEPT];

	if (rise != 0)
		*rises = rise > 0 ? (uint8_t)MIN(*rises + 1, RISES_IN_A_ROW) : 0;
	return *rises;
}

/* A pace must be twice another's to take its place, or like ones would keep ousting each other. */
static void offer_place(const struct look *look)
{
	struct followed *tasks = ((struct leaks *)look->memory)->tasks;
	double rise = gauge_rise(look->row, look->field);
	bool keeps_rising = count_rise(look, rise) == RISES_IN_A_ROW;

	if (rise <= 0 || look->value < LEAST_GROWTH)
		return;
	if (!(age_of(look->row) >= (double)threshold_time(look, START)))
		return;
	struct followed *place = weakest(look, tasks, LARGEST, claim_by_weight, look->value);
	double pace = rise * NS_PER_SEC / (double)MAX(look->store->interval, 1);

	if (!place && keeps_rising)
		place = weakest(look, tasks + LARGEST, FASTEST, claim_by_pace, pace / 2);
	if (!place)
		return;
	follow(look, place, look->value, look->value);
	place->is_fast = place >= tasks + LARGEST;
}

static enum verdict judge_task(struct look *look)
{
	struct leaks *leaks = look->memory;
	struct followed *followed = find_followed(leaks->tasks, COUNT_OF(leaks->tasks), look->row);

	if (!followed) {
		offer_place(look);
		return VERDICT_CLEAR;
	}
	bool step_ends = climbs_step_ends(&followed->climbs, look->clock);
	const struct climb *climb =
		update(look, followed, look->value, step_ends ? private_around(look) : NAN);

	followed->weight = (float)look->value;
	if (!climb || !(climb->around_from - private_around(look) < (climb->to - climb->from) / 2))
		return VERDICT_CLEAR;
	return conclude(look, look_name(look, look->row), followed, climb,
			cgroup_at(look, place_text(look->row, "cgroup")));
}

/* In bytes a second. A fast process gets its place late, so its steps cannot be waited for. */
static double pace_so_far(const struct look *look, const struct followed *followed)
{
	const struct climb *climb = climbs_longest(&followed->climbs, STEADY_STEPS - 2);

	return climb ? climb_pace(climb) : followed->is_fast ? mean_pace(look, followed) : 0;
}

/* Whether one of these, within the look's cgroup, has half of that pace. Its steps may lag. */
static bool is_explained_by(const struct look *look, const char *table, const struct followed *all,
			    size_t count, double pace)
{
	const struct table *rows = store_table(look->store, table);
	const char *path = place_text(look->row, "path");

	for (size_t i = 0; rows && path && i < count; i++) {
		struct place place = { rows, all[i].row ? table_find(rows, all[i].row) : NONE };
		const char *own = place_text(place, rows == look->row.table ? "path" : "cgroup");
		bool is_itself = rows == look->row.table && place.slot == look->row.slot;

		if (own && !is_itself && text_path_within(own, path) &&
		    pace_so_far(look, &all[i]) >= pace / 2)
			return true;
	}
	return false;
}

struct newcomers {
	const char *cgroup;
	double oldest;
};

static bool is_newcomer(struct place task, const void *context)
{
	const struct newcomers *newcomers = context;

	return task_is_within(task, newcomers->cgroup) && age_of(task) < newcomers->oldest;
}

/* Whether the growth is that of programs which started during the climb, or just before it. */
static bool is_starting_up(const struct look *look, const struct climb *climb)
{
	struct newcomers newcomers = { place_text(look->row, "path"),
				       (double)(look->clock - climb->since) +
					       (double)threshold_time(look, START) };

	return programs_rank(look, "rss", is_newcomer, &newcomers).sum >=
	       (climb->to - climb->from) / 2;
}

static bool has_cgroup_grown(const struct look *look)
{
	return gauge_rise(look->row, look->field) +
		       gauge_rise(look->row, schema_field(look->row.table->def, "mem.shmem")) >
	       0;
}

/* For what no one process shows: many workers that each grow a little, or files in tmpfs. */
static enum verdict judge_cgroup(struct look *look)
{
	struct leaks *leaks = look->memory;
	struct followed *followed =
		find_followed(leaks->cgroups, COUNT_OF(leaks->cgroups), look->row);

	if (!followed && !has_cgroup_grown(look))
		return VERDICT_CLEAR;
	double size = cgroup_memory_held(look->row),
	       weight = size / place_number(look->row, "mem.ceiling");

	if (!followed) {
		followed = weakest(look, leaks->cgroups, COUNT_OF(leaks->cgroups), claim_by_weight,
				   weight);
		if (followed)
			follow(look, followed, size, weight);
		return VERDICT_CLEAR;
	}
	const struct climb *climb = update(look, followed, size, NAN);

	followed->weight = (float)fmax(weight, 0);
	if (!climb ||
	    is_explained_by(look, "task", leaks->tasks, COUNT_OF(leaks->tasks), climb_pace(climb)))
		return VERDICT_CLEAR;
	if (is_explained_by(look, "cgroup", leaks->cgroups, COUNT_OF(leaks->cgroups),
			    climb_pace(climb)) ||
	    is_starting_up(look, climb))
		return VERDICT_CLEAR;
	look->subject = cgroup_or_container(look, look->row);
	look_cite(look, look->row, "mem.shmem");
	look_advise(
		look,
		N_("Compare its programs' sizes and its tmpfs over time, and restart it before it reaches the limit."));
	return conclude(look, look_name(look, look->subject), followed, climb, look->row);
}

/* The caches of inodes and the ARC grow until memory is wanted, and then give it back. */
static enum verdict judge_slab(struct look *look)
{
	struct followed *slab = &((struct leaks *)look->memory)->slab;
	double size = look->value - place_number(look->row, "mem.kmalloc.reclaimable");
	double arc = fmax(place_number(look->row, "mem.arc"), 0);

	if (isnan(size))
		return VERDICT_UNKNOWN;
	if (!slab->row)
		follow(look, slab, size, 1);
	const struct climb *climb = update(look, slab, size, arc);

	if (!climb || arc - climb->around_from >= climb->to - climb->from)
		return VERDICT_CLEAR;
	look_cite(look, look->row, "mem.kmalloc.reclaimable");
	look_advise(look, N_("Find the growing one of the kernel's caches with slabtop."));
	return conclude(look, look_word(look, N_("the kernel's unreclaimable slab")), slab, climb,
			NO_PLACE);
}

static const struct threshold thresholds[] = {
	[GROWTH] = { "memory-leak", 10, THRESHOLD_PERCENT,
		     N_("Percent of its size by which it grows in an hour") },
	[SPAN] = { "memory-leak.span", 30, THRESHOLD_SECONDS,
		   N_("How long it must be watched growing") },
	[START] = { "memory-leak.start", 120, THRESHOLD_SECONDS,
		    N_("How long a program may take to start up") },
	[AHEAD] = { "memory-leak.ahead", 20, THRESHOLD_NUMBER,
		    N_("The time until the limit, over the time that it has grown") },
};

#define INPUTS \
	PROGRAM_INPUTS MACHINE_MEMORY_INPUTS CGROUP_INPUTS CGROUP_MEMORY_INPUTS \
		"cgroup/mem.limit.high task/start task/rss"

static const struct trigger triggers[] = {
	{ .table = "task",
	  .figure = "rss",
	  .judge = judge_task,
	  .inputs = INPUTS,
	  .partial = true },
	{ .table = "cgroup",
	  .figure = "mem.anon",
	  .judge = judge_cgroup,
	  .inputs = INPUTS,
	  .partial = true,
	  .optional = true },
	{ .table = "system",
	  .figure = "mem.kmalloc.total",
	  .judge = judge_slab,
	  .inputs = INPUTS,
	  .partial = true },
};

const struct rule rule_memory_leak = {
	.kind = "memory-leak",
	.advice = N_("Take a heap profile of it, and restart it before it reaches the limit."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.memory_size = sizeof(struct leaks),
	.blind_spot = task_say_if_hidden,
	.watch_for = &thresholds[SPAN],
};
