/* The machine or a cgroup has little memory left that is not taken, or swap is nearly full. */
#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/memory.h"
#include "findings/rules/common/programs.h"
#include "query/memory_holders.h"
#include "query/memory_parts.h"

/* Its thresholds. */
enum { USED, SWAP, BESIDE_SWAP, STALLED };

enum { NAMED = 3 };

/* A program, or a part of memory that no program's size shows. */
struct suspect {
	double bytes;
	struct holder program; /* with no processes for a part */
	enum memory_part part;
};

/* The largest first. */
struct suspects {
	struct suspect at[NAMED + 1];
	size_t count;
	struct place owner; /* the machine, or a cgroup */
};

/* The parts that can be to blame. */
static const char *const advice_for[PART_COUNT] = {
	[PART_SHARED] = N_(
		"Look for large files in tmpfs (df -t tmpfs) and for shared segments (ipcs -m)."),
	[PART_HUGE_PAGES] = N_(
		"Lower vm.nr_hugepages if they are unused, or let the program that they are for use them."),
	[PART_SLAB] = N_("Find the largest of the kernel's caches with slabtop."),
	[PART_PAGE_TABLES] = N_(
		"Sort the tasks by ptsize. Huge pages help where many processes map the same memory."),
	[PART_STACKS] =
		N_("Sort the tasks by threads, and look for cgroups that are never removed."),
	[PART_ZSWAP] = N_("Sort the tasks by swap: their compressed pages are in memory."),
	[PART_ZRAM] = N_("Sort the tasks by swap: their compressed pages are in memory."),
	[PART_ARC] = N_("Lower zfs_arc_min, or zfs_arc_max."),
	[PART_UNACCOUNTED] = N_(
		"Look at drivers, at network buffers (/proc/net/sockstat), and in a virtual machine at the balloon."),
};

static void add_suspect(struct suspects *suspects, struct suspect suspect)
{
	size_t place = suspects->count;

	if (!(suspect.bytes > 0))
		return;
	for (; place && suspects->at[place - 1].bytes < suspect.bytes; place--)
		suspects->at[place] = suspects->at[place - 1];
	suspects->at[place] = suspect;
	suspects->count = MIN(suspects->count + 1, (size_t)NAMED);
}

/* `cgroup` is the owner's path, or NULL. */
static struct suspects largest_programs(const struct look *look, struct place owner,
					const char *cgroup)
{
	struct holder_scope scope = { cgroup, place_number(owner, "mem.anon") };
	struct holder holders[NAMED];
	size_t count = memory_holders(store_table(look->store, "task"), scope, holders, NAMED);
	struct suspects suspects = { .owner = owner };

	for (size_t i = 0; i < count; i++)
		add_suspect(&suspects,
			    (struct suspect){ .bytes = holders[i].bytes, .program = holders[i] });
	return suspects;
}

static struct place largest_process(const struct look *look, const struct holder *holder)
{
	return (struct place){ store_table(look->store, "task"), holder->largest };
}

static void say_program(struct look *look, const struct holder *holder)
{
	struct program program = { .processes = holder->processes,
				   .largest = largest_process(look, holder) };

	look_say(look, "%s %s", NULL, program_name(look, &program),
		 look_word(look, holder_size_format(holder), look_bytes(look, holder->bytes)));
	look_cite(look, program.largest, "rss");
	look_cite(look, program.largest, "pss");
}

static void say_part(struct look *look, struct place owner, const struct suspect *suspect)
{
	double unused = place_number(owner, "mem.huge.free");

	look_say(look, "%s %s", NULL, look_word(look, memory_part_name(suspect->part)),
		 look_bytes(look, suspect->bytes));
	if (memory_part_field(suspect->part))
		look_cite(look, owner, memory_part_field(suspect->part));
	if (suspect->part != PART_HUGE_PAGES || !(unused > 0))
		return;
	look_say(look, N_(" (%s of them unused)"), NULL, look_bytes(look, unused));
	look_cite(look, owner, "mem.huge.free");
}

/* Those that are small beside the first are left out. */
static void say_suspects(struct look *look, const struct suspects *suspects)
{
	const struct suspect *first = suspects->at;

	for (size_t i = 0; i < suspects->count && first[i].bytes >= first->bytes / 5; i++) {
		look_say(look, i ? ", " : N_("; most is held by "), NULL);
		if (first[i].program.processes)
			say_program(look, &first[i].program);
		else
			say_part(look, suspects->owner, &first[i]);
	}
	if (!suspects->count)
		return;
	if (!first->program.processes) {
		look_advise(look, advice_for[first->part]);
		return;
	}
	look->culprit = largest_process(look, &first->program);
	look->cause = look_finding(look, "memory-leak", look->culprit);
}

static void weigh_harm(struct look *look)
{
	double stalled = place_number(look->row, "psi.mem.pct");

	if (!(stalled >= look->thresholds[STALLED]))
		return;
	look->severity = SEVERITY_CRITICAL;
	look_say(look, N_(", stalled %.0f%% of the time"), NULL, stalled);
	look_cite(look, look->row, "psi.mem.pct");
}

static void conclude(struct look *look, const struct suspects *suspects)
{
	say_suspects(look, suspects);
	if (!look->cause)
		look->cause = look_finding(look, "memory-leak", look->subject);
}

static void say_machines_suspects(struct look *look)
{
	struct suspects suspects = largest_programs(look, look->row, NULL);
	struct memory_parts parts = memory_parts_of(look->row.table);

	/* What ZFS would give up is available. Without all the other parts, the rest means nothing.
	 */
	parts.bytes[PART_ARC] -= memory_available(look) - place_number(look->row, "mem.available");
	if (isnan(parts.bytes[PART_PROGRAMS] + parts.bytes[PART_CACHE] + parts.bytes[PART_SLAB]))
		parts.bytes[PART_UNACCOUNTED] = NAN;
	for (enum memory_part part = 0; part < PART_COUNT; part++)
		if (advice_for[part])
			add_suspect(&suspects,
				    (struct suspect){ .bytes = parts.bytes[part], .part = part });
	conclude(look, &suspects);
}

static double machine_pct_used(const struct look *look)
{
	return 100 - 100 * memory_available(look) / place_number(look->row, "mem.total");
}

static void say_available(struct look *look)
{
	look_say(look, N_("%s of %s available"), NULL, look_bytes(look, memory_available(look)),
		 look_bytes(look, place_number(look->row, "mem.total")));
	look_cite(look, look->row, "mem.available");
	look_cite(look, look->row, "mem.total");
	look_cite(look, look->row, "mem.arc");
}

static enum verdict judge_machine(struct look *look)
{
	double swap_pct = place_number(look->row, "swap.pct");

	if (machine_pct_used(look) < look->thresholds[USED])
		return VERDICT_CLEAR;
	look_say(look, N_("memory is low: "), N_("memory was low: "));
	say_available(look);
	if (swap_pct >= look->thresholds[SWAP]) {
		look_say(look, N_(", swap %.0f%% full"), NULL, swap_pct);
		look_cite(look, look->row, "swap.pct");
	}
	weigh_harm(look);
	say_machines_suspects(look);
	return VERDICT_FOUND;
}

/* Old pages may rest in swap for ever. That it is full matters once more would have to go there. */
static enum verdict judge_swap(struct look *look)
{
	if (isnan(machine_pct_used(look)))
		return VERDICT_UNKNOWN;
	if (machine_pct_used(look) < look->thresholds[BESIDE_SWAP])
		return VERDICT_CLEAR;
	struct programs swapped = programs_rank(look, "swap", NULL, NULL);
	double used = place_number(look->row, "swap.used");

	look_say(look, N_("swap is nearly full (%s of %s), with memory at "),
		 N_("swap was nearly full (%s of %s), with memory at "), look_bytes(look, used),
		 look_bytes(look, place_number(look->row, "swap.total")));
	look_cite(look, look->row, "swap.used");
	look_cite(look, look->row, "swap.total");
	say_available(look);
	weigh_harm(look);
	look_advise(look, N_("Add swap or memory, or restart the program that holds the swap."));
	/* The rest is of tmpfs, which no process is charged with. */
	if (!swapped.count || swapped.first->sum < used / 10) {
		say_machines_suspects(look);
		return VERDICT_FOUND;
	}
	look->culprit = swapped.first->largest;
	/* Children share their parent's pages in swap too, so their sum may be too much. */
	look_say(look,
		 swapped.first->processes == 1 ? N_("; %s has %s in swap")
					       : N_("; %s has up to %s in swap"),
		 swapped.first->processes == 1 ? N_("; %s had %s in swap")
					       : N_("; %s had up to %s in swap"),
		 program_name(look, swapped.first),
		 look_bytes(look, fmin(swapped.first->sum, used)));
	look_cite(look, look->culprit, "swap");
	return VERDICT_FOUND;
}

/* The trigger's figure has the cache that is in use, which may well fill the limit. */
static enum verdict judge_cgroup(struct look *look)
{
	double limit = place_number(look->row, "mem.limit.own"),
	       held = cgroup_memory_held(look->row);

	if (cgroup_has_no_memory_limit(look->row))
		return VERDICT_CLEAR;
	if (isnan(limit) || isnan(held))
		return VERDICT_UNKNOWN;
	if (100 * held < limit * look->thresholds[USED])
		return VERDICT_CLEAR;
	struct tenants tenants = cgroup_choose_subject(look, "mem.used");
	struct suspects suspects = largest_programs(look, look->row, place_text(look->row, "path"));

	look_say(look, N_("%s is near its memory limit: %s of %s taken, not counting cache"),
		 N_("%s was near its memory limit: %s of %s taken, not counting cache"),
		 look_name(look, look->subject), look_bytes(look, held), look_bytes(look, limit));
	look_cite(look, look->row, "mem.anon");
	look_cite(look, look->row, "mem.shmem");
	look_cite(look, look->row, "mem.limit.own");
	weigh_harm(look);
	look_advise(
		look,
		N_("Raise its memory limit, or make its largest program use less, before the kernel kills one."));
	add_suspect(&suspects, (struct suspect){ .bytes = place_number(look->row, "mem.shmem"),
						 .part = PART_SHARED });
	conclude(look, &suspects);
	cgroup_say_whose_limit(look, &tenants);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[USED] = { "memory-low", 90, THRESHOLD_PERCENT,
		   N_("Percent of the memory or its limit that is taken") },
	[SWAP] = { "memory-low.swap", 90, THRESHOLD_PERCENT, N_("Percent of swap that is taken") },
	[BESIDE_SWAP] = { "memory-low.beside", 70, THRESHOLD_PERCENT,
			  N_("Percent of memory taken, from which full swap counts") },
	[STALLED] = { "memory-low.stalled", 10, THRESHOLD_PERCENT,
		      N_("Percent of the time stalled, from which it is critical") },
};

/* readers/task/holders.h adds what tells shared pages apart, if mem.stalls is asked for. */
#define HOLDER_INPUTS PROGRAM_INPUTS "task/rss system/mem.stalls "
#define MACHINE_INPUTS HOLDER_INPUTS MACHINE_MEMORY_INPUTS "system/mem.zram system/psi.mem.pct"

static const struct trigger triggers[] = {
	{ .table = "system",
	  .figure = "mem.pct",
	  .judge = judge_machine,
	  .inputs = MACHINE_INPUTS },
	{ .table = "system",
	  .figure = "swap.pct",
	  .threshold = SWAP,
	  .judge = judge_swap,
	  .inputs = MACHINE_INPUTS,
	  .optional = true },
	{ .table = "cgroup",
	  .figure = "mem.own.pct",
	  .judge = judge_cgroup,
	  .inputs = HOLDER_INPUTS CGROUP_INPUTS CGROUP_MEMORY_INPUTS
	  "cgroup/psi.mem.pct container/mem.used" },
};

const struct rule rule_memory_low = {
	.kind = "memory-low",
	.advice = N_(
		"Make the largest program use less, or add memory, before the kernel kills one."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
};
