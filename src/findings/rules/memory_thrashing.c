/* The machine, or a cgroup at its limit, evicts pages that it soon has to read again. */
#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/growers.h"
#include "findings/rules/common/memory.h"
#include "findings/rules/common/programs.h"

/* Its thresholds. */
enum { REFAULTS, FULL, STALLED, FAULTS };

#define CRITICAL_STALL 25

/* What the rule remembers. */
struct thrashing {
	struct growers growers;
	double under_limits; /* the refaults in a second of the cgroups found in this frame */
};

static void watch_growth(struct look *look)
{
	struct thrashing *memory = look->memory;

	growers_watch(&memory->growers, look);
}

/* Pages that are mapped come back through faults, and others through reads. */
static void say_who_waits(struct look *look, const char *cgroup, double refaults)
{
	enum { PAGE = 4096 };
	struct programs faulting = programs_rank(look, "faults.major:rate", task_is_within, cgroup);
	struct programs reading = programs_rank(look, "io.read:rate", task_is_within, cgroup);

	/* One fault brings in the pages around it too. */
	if (faulting.count && faulting.first->sum >= refaults / 100) {
		look->culprit = faulting.first->largest;
		look_say(look, N_("; %s takes %s major faults/s"),
			 N_("; %s took %s major faults/s"), program_name(look, faulting.first),
			 look_count(look, faulting.first->sum));
		look_cite(look, look->culprit, "faults.major:rate");
	} else if (reading.count && reading.first->sum >= refaults * PAGE / 4) {
		look->culprit = reading.first->largest;
		look_say(look, N_("; %s reads %s/s"), N_("; %s was reading %s/s"),
			 program_name(look, reading.first), look_bytes(look, reading.first->sum));
		look_cite(look, look->culprit, "io.read:rate");
	}
}

/* The one that waits is often only the victim. */
static void say_who_grew(struct look *look, const char *cgroup, double limit)
{
	const struct thrashing *memory = look->memory;
	struct place task = NO_PLACE;
	const struct grower *grower = growers_first(&memory->growers, look, cgroup, &task);

	if (!grower || !(grower->to - grower->from >= limit / 10))
		return;
	look->culprit = task;
	look_say(look, N_("; %s grew by %s in %s"), NULL, look_name(look, task),
		 look_bytes(look, grower->to - grower->from),
		 look_duration(look, (double)(grower->until - grower->since)));
	look_cite(look, task, "rss");
}

/* `cgroup` is the path of the look's row, or NULL for the machine. */
static void say_the_rest(struct look *look, const char *cgroup, double limit)
{
	double stalled = place_number(look->row, "psi.mem.pct");
	struct place container = look->culprit;

	look->severity = stalled >= CRITICAL_STALL ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	if (stalled >= 1)
		look_say(look, N_(", stalled %.0f%% of the time"), NULL, stalled);
	look_cite(look, look->row, "psi.mem.pct");
	say_who_waits(look, cgroup, fmax(place_number(look->row, "mem.refaults:rate"), 1));
	say_who_grew(look, cgroup, limit);
	if (container.slot != NONE)
		look->culprit = container;
	look->cause = look_finding(look, "memory-low", look->subject);
}

/* mem.used leaves out the very cache that is being fought over. Older recordings lack mem.usage. */
static double memory_charged(struct place cgroup)
{
	double usage = place_number(cgroup, "mem.usage");

	return !isnan(usage)
		       ? usage
		       : fmax(place_number(cgroup, "mem.used"),
			      place_number(cgroup, "mem.anon") + place_number(cgroup, "mem.cache"));
}

/* The lower of its own two limits, which is the one that it runs into. */
static const char *limit_field(struct place cgroup)
{
	const char *most = cgroup_memory_limit_field(cgroup);
	double high = place_number(cgroup, "mem.limit.high");

	return isnan(high) || place_number(cgroup, most) <= high ? most : "mem.limit.high";
}

static enum verdict judge_cgroup(struct look *look)
{
	struct thrashing *memory = look->memory;
	const char *field = limit_field(look->row);
	bool is_high = field != cgroup_memory_limit_field(look->row);
	double limit = place_number(look->row, field), charged = memory_charged(look->row);

	if (!is_high && cgroup_has_no_memory_limit(look->row))
		return VERDICT_CLEAR;
	if (isnan(limit) || isnan(charged))
		return VERDICT_UNKNOWN;
	if (100 * charged < limit * look->thresholds[FULL])
		return VERDICT_CLEAR;
	struct tenants tenants = cgroup_choose_subject(look, "mem.usage");

	memory->under_limits += look->value;
	look_say(look,
		 is_high ? N_("%s is thrashing at its memory.high of %s: %s pages/s read again")
			 : N_("%s is thrashing at its memory limit of %s: %s pages/s read again"),
		 is_high ? N_("%s was thrashing at its memory.high of %s: %s pages/s read again")
			 : N_("%s was thrashing at its memory limit of %s: %s pages/s read again"),
		 look_name(look, look->subject), look_bytes(look, limit),
		 look_count(look, look->value));
	look_cite(look, look->row, field);
	look_cite(look, look->row, "mem.usage");
	say_the_rest(look, place_text(look->row, "path"), limit);
	cgroup_say_whose_limit(look, &tenants);
	return VERDICT_FOUND;
}

/* With nothing left to evict, the kernel puts its tasks to sleep each time that they allocate. */
static enum verdict judge_held_back(struct look *look)
{
	double high = place_number(look->row, "mem.limit.high"),
	       held = cgroup_memory_held(look->row);

	if (!(100 * held >= high * look->thresholds[FULL]))
		return VERDICT_CLEAR;
	struct tenants tenants = cgroup_choose_subject(look, "mem.usage");

	look_say(look, N_("%s is held back by its memory.high of %s: %s taken, not counting cache"),
		 N_("%s was held back by its memory.high of %s: %s taken, not counting cache"),
		 look_name(look, look->subject), look_bytes(look, high), look_bytes(look, held));
	look_cite(look, look->row, "mem.limit.high");
	look_cite(look, look->row, "mem.anon");
	look_cite(look, look->row, "mem.shmem");
	look_advise(look,
		    N_("Raise its memory.high (MemoryHigh in systemd), or make it use less."));
	say_the_rest(look, place_text(look->row, "path"), high);
	cgroup_say_whose_limit(look, &tenants);
	return VERDICT_FOUND;
}

/* The machine's refaults and stalls include those at cgroups' limits. These two counts do not. */
static double machine_evictions(struct place system)
{
	return place_number(system, "mem.reclaimed:rate") + place_number(system, "mem.stalls:rate");
}

/* A backup reads old pages again too, but nothing waits for them. Some kernels keep no pressures.
 */
static bool machine_suffers(const struct look *look)
{
	double stalled = place_number(look->row, "psi.mem.pct");

	return isnan(stalled)
		       ? place_number(look->row, "faults.major:rate") >= look->thresholds[FAULTS]
		       : stalled >= look->thresholds[STALLED];
}

static void say_swapping(struct look *look)
{
	double in = place_number(look->row, "swap.in:rate"),
	       out = place_number(look->row, "swap.out:rate");

	if (!(in > 0))
		return;
	look_say(look, N_(", swapping %s/s in and %s/s out"), NULL, look_bytes(look, in),
		 look_bytes(look, out));
	look_cite(look, look->row, "swap.in:rate");
	look_cite(look, look->row, "swap.out:rate");
}

/* Before Linux 5.9 the pages that come back from swap are no refaults, but they are faults. */
static enum verdict judge_machine(struct look *look)
{
	const struct thrashing *memory = look->memory;
	double refaults = place_number(look->row, "mem.refaults:rate");
	double pages = fmax(refaults, place_number(look->row, "faults.major:rate"));

	if (isnan(machine_evictions(look->row)))
		return VERDICT_UNKNOWN;
	if (machine_evictions(look->row) == 0 || !machine_suffers(look))
		return VERDICT_CLEAR;
	if (pages - memory->under_limits < fmax(look->thresholds[REFAULTS], pages / 4))
		return VERDICT_CLEAR;
	look_say(look, N_("the machine is thrashing: %s pages/s read again"),
		 N_("the machine was thrashing: %s pages/s read again"), look_count(look, pages));
	look_cite(look, look->row, "mem.refaults:rate");
	look_cite(look, look->row, "faults.major:rate");
	look_cite(look, look->row, "mem.reclaimed:rate");
	say_swapping(look);
	look_advise(
		look,
		N_("Stop or shrink a large program, or add memory: what is in use does not fit."));
	say_the_rest(look, NULL, place_number(look->row, "mem.total"));
	return VERDICT_FOUND;
}

static bool forget_last_frame(const struct look *look)
{
	((struct thrashing *)look->memory)->under_limits = 0;
	return true;
}

static const struct threshold thresholds[] = {
	[REFAULTS] = { "memory-thrashing", 250, THRESHOLD_NUMBER,
		       N_("Evicted pages read again, per second") },
	[FULL] = { "memory-thrashing.full", 80, THRESHOLD_PERCENT,
		   N_("Percent of the memory limit in use") },
	[STALLED] = { "memory-thrashing.stalled", 10, THRESHOLD_PERCENT,
		      N_("Percent of the time stalled, for the machine or memory.high") },
	[FAULTS] = { "memory-thrashing.faults", 500, THRESHOLD_NUMBER,
		     N_("The machine's major faults per second") },
};

#define WHO_INPUTS PROGRAM_INPUTS "task/faults.major task/io.read "
#define LIMIT_INPUTS \
	WHO_INPUTS CGROUP_INPUTS CGROUP_MEMORY_INPUTS \
		"cgroup/mem.usage cgroup/mem.limit.high cgroup/psi.mem.pct container/mem.usage"
#define MACHINE_INPUTS WHO_INPUTS "system/mem.total system/psi.mem.pct"

/* The cgroups come before the machine, whose figures include theirs. */
static const struct trigger triggers[] = {
	{ .table = "task", .figure = "rss", .watch = watch_growth, .optional = true },
	{ .table = "cgroup",
	  .figure = "mem.refaults:rate",
	  .applies = forget_last_frame,
	  .judge = judge_cgroup,
	  .inputs = LIMIT_INPUTS },
	{ .table = "cgroup",
	  .figure = "psi.mem.pct",
	  .threshold = STALLED,
	  .judge = judge_held_back,
	  .inputs = LIMIT_INPUTS,
	  .optional = true },
	{ .table = "system",
	  .figure = "mem.refaults:rate",
	  .judge = judge_machine,
	  .inputs = MACHINE_INPUTS },
	{ .table = "system",
	  .figure = "faults.major:rate",
	  .threshold = FAULTS,
	  .judge = judge_machine,
	  .inputs = MACHINE_INPUTS,
	  .optional = true },
};

const struct rule rule_memory_thrashing = {
	.kind = "memory-thrashing",
	.advice = N_("Raise its memory limit, or shrink the data that it works on."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.memory_size = sizeof(struct thrashing),
};
