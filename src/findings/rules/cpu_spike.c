/*
 * The processes' CPU use rises well above what it has been, and soon falls again. It is raised when
 * it ends, since until then it may as well be new, healthy work.
 */
#include <stdio.h>

#include "findings/rule.h"
#include "findings/rules/common/system.h"
#include "findings/rules/common/task.h"

/* Its thresholds. */
enum { RISE, MACHINE, LONGEST };

/* How slowly the usual level follows the present one. */
#define USUAL_SPAN (5 * NS_PER_SEC)
/* Less CPU time than this, in seconds, is any program starting. */
#define LEAST_EXCESS 0.4

enum { SPIKE_REGULARS = 32, SPIKE_NAME_SIZE = 96 };

/* A process's CPU use, or that of the children it has reaped. */
struct spike_user {
	uint64_t row; /* 0 for none */
	double pct;
};

/* The most that a process, or its children, rose by in one frame. */
struct spike_suspect {
	struct spike_user user;
	double rise, pid;
	uint64_t at;
	char name[SPIKE_NAME_SIZE], children[SPIKE_NAME_SIZE];
};

/* What the rule remembers from frame to frame. */
struct spike {
	int64_t watched;                            /* the time that `usual` is made of */
	double usual;                               /* CPU use of late; 100 is one CPU */
	struct spike_user regulars[SPIKE_REGULARS]; /* the busiest, before the rise */

	/* Of the rise that is under way. */
	int64_t length; /* 0 if there is none */
	int64_t since, until;
	double peak, excess; /* the second in seconds of CPU time */
	struct spike_suspect process, parent;
};

/* What the processes used in one frame. */
struct census {
	double own, reaped; /* of all processes */
	double counted;     /* the part of `reaped` that earlier frames showed */
	struct spike_user busiest[SPIKE_REGULARS];
	struct place process, parent; /* that rose the most */
	double process_rise, parent_rise;
};

static double figure_of(struct place task, const struct field *field)
{
	struct value value = value_of_field(task.table, task.slot, field);

	return fmax(value_number(&value), 0);
}

/* After a sample that was held up, a row's rate can span far less than the interval. */
static double share_of_interval(struct place task, const struct field *field)
{
	const int64_t *elapsed = task.table->groups[field->group].elapsed;
	double span = elapsed ? (double)elapsed[task.slot] : 0;

	return fmin(span / (double)task.table->store->interval, 1);
}

/* The list has the busiest first. */
static void rank(struct spike_user *list, struct spike_user user)
{
	size_t place = SPIKE_REGULARS - 1;

	if (user.pct <= list[place].pct)
		return;
	for (; place && list[place - 1].pct < user.pct; place--)
		list[place] = list[place - 1];
	list[place] = user;
}

static double usual_of(const struct spike *spike, uint64_t row)
{
	for (size_t i = 0; i < SPIKE_REGULARS; i++)
		if (spike->regulars[i].row == row)
			return spike->regulars[i].pct;
	return 0;
}

/* All that a process which has just gone was seen to use, spread over this interval. */
static double past_use(const struct look *look, struct place gone)
{
	double time = fmax(place_number(gone, "cpu.time"), 0) +
		      fmax(place_number(gone, "time.children"), 0);

	return 100 * time / (double)look->store->interval;
}

static void take_census(const struct look *look, struct census *census)
{
	const struct table *tasks = look->row.table;
	const struct field *own = look->field;
	const struct field *children = schema_field(tasks->def, "children.pct");

	for (size_t i = 0; i < tasks->touched.count; i++) {
		struct place task = { tasks, tasks->touched.at[i] };
		uint64_t row = tasks->rows[task.slot].id;
		double pct = row ? figure_of(task, own) : 0;
		double reaped = row ? figure_of(task, children) : 0;

		census->own += pct;
		census->reaped += reaped;
		census->counted += row ? 0 : past_use(look, task);
		rank(census->busiest, (struct spike_user){ row, pct + reaped });
		if (pct <= census->process_rise && reaped <= census->parent_rise)
			continue;
		double usual = usual_of(look->memory, row);
		double rise = pct * share_of_interval(task, own) - usual;

		if (rise > census->process_rise) {
			census->process_rise = rise;
			census->process = task;
		}
		if (reaped - usual > census->parent_rise) {
			census->parent_rise = reaped - usual;
			census->parent = task;
		}
	}
}

/*
 * What began and ended between two samples shows only in its parent, along with the whole past of
 * any other child that was reaped. That past is taken off. The machine's own count also bounds what
 * can have been of late, but says little in a PID namespace, since it includes the others' work.
 */
static double unseen_use(const struct look *look, const struct census *census)
{
	struct place system = system_row(look);
	double busy = place_number(system, "busy.pct") - fmax(place_number(system, "steal.pct"), 0);

	return fmin(fmax(census->reaped - census->counted, 0),
		    fmax(busy * place_number(system, "cpus") - census->own, 0));
}

static void suspect(struct look *look, struct spike_suspect *known, struct place task, double rise,
		    const char *figure)
{
	if (!task.table || rise <= known->rise)
		return;
	const char *children = place_text(task_exited_children(look, task, rise), "comm");

	*known = (struct spike_suspect){
		.user = { task.table->rows[task.slot].id, place_number(task, figure) },
		.rise = rise,
		.pid = place_number(task, "pid"),
		.at = look->at,
	};
	snprintf(known->name, sizeof(known->name), "%s", look_name(look, task));
	snprintf(known->children, sizeof(known->children), "%s", children ? children : "");
}

/* A burst within a longer incident says nothing new. */
static bool is_told_already(const struct look *look, struct place task)
{
	struct place parent = task_ancestor_with(look, task, "fork-storm");
	const struct finding *others[] = {
		/* A process that has gone may well have been one of a storm. */
		task.slot == NONE || parent.slot != NONE ? look_finding(look, "fork-storm", parent)
							 : NULL,
		task.slot == NONE ? NULL : look_finding(look, "cpu-runaway", task),
		look_finding(look, "cpu-saturated", NO_PLACE),
	};

	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (others[i] && others[i]->confirmed)
			return true;
	return false;
}

static void report(struct look *look, const struct spike *spike)
{
	/* A process that was seen at work is a better answer than its parent. */
	bool by_children = spike->parent.rise > 4 * spike->process.rise;
	const struct spike_suspect *culprit = by_children ? &spike->parent : &spike->process;
	double seconds = (double)spike->length / NS_PER_SEC;
	double pct = by_children ? culprit->rise : culprit->user.pct;
	char key[64], subject[64], figure[96];
	struct place task = { look->row.table, table_find(look->row.table, culprit->user.row) };

	if (!culprit->user.row || is_told_already(look, task))
		return;
	if (by_children && *culprit->children)
		look_say(look, N_("%s under %s spiked to %.0f%% CPU for %.1f s"), NULL,
			 culprit->children, culprit->name, pct, seconds);
	else if (by_children)
		look_say(look, N_("children of %s spiked to %.0f%% CPU for %.1f s"), NULL,
			 culprit->name, pct, seconds);
	else
		look_say(look, N_("%s spiked to %.0f%% CPU for %.1f s"), NULL, culprit->name, pct,
			 seconds);
	look_say(look, N_("; all processes went from %.0f%% to %.0f%%"), NULL, spike->usual,
		 spike->peak);
	snprintf(key, sizeof(key), "%s/%.0f", look->rule->kind, culprit->pid);
	snprintf(subject, sizeof(subject), "task.%.0f", culprit->pid);
	struct evidence evidence = {
		.sentence = look->then.data,
		.figure = by_children ? "children.pct" : "cpu.pct",
		.value = pct,
		.weight = spike->excess,
		.table = look->row.table->def->index,
		.row = culprit->user.row,
		.at = culprit->at,
	};

	snprintf(figure, sizeof(figure), "%s.%s", subject, evidence.figure);
	citations_add(&look->cited, figure, value_real(pct));
	look_add_event(look, &(struct finding){ .severity = SEVERITY_NOTICE,
						.state = STATE_ENDED,
						.key = key,
						.subject = subject,
						.since = spike->since,
						.until = spike->until,
						.duration = spike->length,
						.worst = evidence });
}

static void follow_rise(struct look *look, const struct census *census, double unseen)
{
	struct spike *spike = look->memory;
	const struct store *store = look->store;
	double level = census->own + unseen;

	if (!spike->length)
		spike->since = MAX(store->now.wall - store->interval, TIME_UNKNOWN);
	spike->until = store->now.wall;
	spike->length += store->interval;
	spike->peak = fmax(spike->peak, level);
	spike->excess += (level - spike->usual) / 100 * (double)store->interval / NS_PER_SEC;
	suspect(look, &spike->process, census->process, census->process_rise, "cpu.pct");
	suspect(look, &spike->parent, census->parent, fmin(census->parent_rise, unseen),
		"children.pct");
}

static void follow_calm(struct spike *spike, const struct census *census, double level,
			int64_t interval)
{
	int64_t watched = MIN(spike->watched + interval, USUAL_SPAN);
	double usual =
		spike->usual + (level - spike->usual) * fmin((double)interval / (double)watched, 1);

	*spike = (struct spike){ .watched = watched, .usual = usual };
	for (size_t i = 0; i < SPIKE_REGULARS; i++)
		spike->regulars[i] = census->busiest[i];
}

static void watch(struct look *look)
{
	struct spike *spike = look->memory;
	const double *thresholds = look->thresholds;
	int64_t interval = look->store->interval;
	struct census census = { 0 };

	if (!interval || !look->row.table->row_count) {
		*spike = (struct spike){ 0 };
		return;
	}
	take_census(look, &census);
	double unseen = census.reaped > 0 ? unseen_use(look, &census) : 0;
	double level = census.own + unseen;
	double cpus = place_number(system_row(look), "cpus");
	double rise = fmax(fmax(thresholds[RISE], spike->usual / 2), thresholds[MACHINE] * cpus);

	if (spike->watched && level >= spike->usual + (spike->length ? rise / 2 : rise)) {
		follow_rise(look, &census, unseen);
		if ((double)spike->length <= thresholds[LONGEST] * NS_PER_SEC)
			return;
		/* It is the new usual. */
		spike->usual += 100 * spike->excess * NS_PER_SEC / (double)spike->length;
	} else if (spike->excess >= LEAST_EXCESS) {
		report(look, spike);
	}
	follow_calm(spike, &census, level, interval);
}

static const struct threshold thresholds[] = {
	[RISE] = { "cpu-spike", 50, THRESHOLD_NUMBER, N_("Rise in the CPU use of all processes") },
	[MACHINE] = { "cpu-spike.machine", 10, THRESHOLD_PERCENT,
		      N_("That rise, in percent of all CPUs") },
	[LONGEST] = { "cpu-spike.longest", 10, THRESHOLD_SECONDS,
		      N_("The longest that a spike lasts") },
};

static const struct trigger triggers[] = {
	{ .table = "task",
	  .figure = "cpu.pct",
	  .watch = watch,
	  .inputs = "task/comm task/children.pct system/busy.pct system/cpus" },
};

const struct rule rule_cpu_spike = {
	.kind = "cpu-spike",
	.advice = N_(
		"If it comes back, see what starts it: the times may match a timer or a cron job."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.event = true,
	.memory_size = sizeof(struct spike),
	.blind_spot = task_say_if_hidden,
};
