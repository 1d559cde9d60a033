/* Which reads a sample can do without. drilltop(1) says, under FRESHNESS, what that makes late. */
#include "os/process.h"
#include "readers/procfs/task_scan.h"

enum {
	PRIO_OF_NICE_0 = 20,
	/* What can be put off is read in one sample of this many. */
	PATIENCE = 4,
};

/*
 * The rough RSS can hide a few pages, so statm is read as well while the kernel reclaims any, and
 * once in each sweep.
 */
bool spare_statm(const struct scan *scan, uint32_t slot, bool look)
{
	return !scan->iterating && scan->sweeping &&
	       (!look || (!scan->sweep.reclaiming && !sweep_covers(&scan->sweep, slot)));
}

static bool may_skim(const struct scan *scan, const struct process *process)
{
	return !scan->iterating && scan->table->row_count > FEW &&
	       !scan->thread_groups[REACH_ALL] &&
	       !(scan->task_groups[REACH_ALL] & ~TASK_OWN & ~BIT(TASK_STAT)) &&
	       process->state == 'S';
}

/*
 * One system call, at a tenth of the cost of stat. Reclaim shows in vmstat, and a process that has
 * been woken is among the runnable. That leaves other changes to its memory, as when a file that
 * it maps is cut; the freezer of cgroup v1; and a priority that it inherits through a lock.
 */
bool spare_is_as_it_was(const struct scan *scan, uint32_t slot)
{
	const struct process *process = &scan->processes.at[slot];
	int nice;

	return (!process->ppid || map_get(&scan->slot_of, (uint64_t)process->ppid) != NONE) &&
	       process_nice_if_fair(process->pid, &nice) && nice + PRIO_OF_NICE_0 == process->prio;
}

bool spare_sweep(const struct scan *scan, uint32_t slot)
{
	return sweep_may_skim(&scan->sweep, slot) && may_skim(scan, &scan->processes.at[slot]) &&
	       spare_is_as_it_was(scan, slot);
}

/* Its files are open only if the last sample looked at it too. */
bool spare_may_doze(const struct scan *scan, uint32_t slot)
{
	const struct process *process = &scan->processes.at[slot];

	return scan->groups_at_rest && scan_is_shown(scan, slot) &&
	       process->ran_in != scan_frame(scan) && process->keep_open &&
	       !scan->sweep.reclaiming && !sweep_covers(&scan->sweep, slot) &&
	       !store_gives_turn(scan->table->store, slot, PATIENCE) && may_skim(scan, process);
}

/*
 * Most processes that run only wake, find little to do and sleep again, in every interval. Some
 * groups of such a one wait for its turn, unless the screen draws them, sorts or filters by them.
 */
uint32_t spare_groups(const struct scan *scan, uint32_t slot, uint32_t rough_rss)
{
	const struct process *process = &scan->processes.at[slot];
	uint32_t groups = TASK_PATIENT & process->held & ~scan->task_groups[REACH_ALL];

	if (!scan->groups_at_rest || !process->keep_open || process->state != 'S' ||
	    process->busy_until >= scan_frame(scan) ||
	    store_gives_turn(scan->table->store, slot, PATIENCE) ||
	    task_was_reshaped(&scan->context, slot))
		return 0;
	if (scan_is_shown(scan, slot))
		groups &= ~scan->task_groups[REACH_SHOWN];
	if (process->retitles)
		groups &= ~BIT(TASK_CMDLINE);
	if (process->rough_rss != rough_rss || scan->sweep.reclaiming)
		groups &= ~BIT(TASK_MEMORY);
	return process->record ? groups & ~TASK_RECORDED : groups;
}
