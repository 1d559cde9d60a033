#include "readers/procfs/task_sweep.h"

#include <math.h>
#include <string.h>

#include "base/scan.h"

/* A lap leaves a margin for the sample in which it ends. */
#define LAP_TIME (29 * NS_PER_SEC)
#define FULL_SWEEP_GAP (5 * NS_PER_SEC)

/* A single sample proves nothing: threads wake and sleep between the two counts. */
enum { STARVED_SAMPLES = 3 };

/* Pages taken from the LRU lists, for the machine or for a cgroup, and pages swapped out. */
static uint64_t count_reclaimed(struct sweep *sweep, const struct root *root, struct buf *text)
{
	/* They are in the file's first half. This is how much the lines before them may grow. */
	enum { MARGIN = 256 };
	uint64_t total = 0, pages;
	size_t end = 0;
	int found = 0;

	root_read_start(root, "proc/vmstat", text,
			sweep->counts_end ? sweep->counts_end : SIZE_MAX);
	for (char *cursor = text->data, *line; (line = scan_line(&cursor));) {
		if (*line != 'p' ||
		    (strncmp(line, "pgsteal_", 8) != 0 && strncmp(line, "pswpout ", 8) != 0))
			continue;
		end = (size_t)(cursor - text->data);
		found++;
		if (scan_word(&line) && scan_uint(&line, &pages))
			total += pages;
	}
	sweep->counts_end = found && found >= sweep->counts_found ? end + MARGIN : 0;
	sweep->counts_found = found;
	return total;
}

void sweep_plan(struct sweep *sweep, const struct sample *sample, uint32_t slot_count,
		struct buf *text)
{
	const struct store *store = sample->store;
	uint64_t reclaimed = count_reclaimed(sweep, sample->root, text);
	double share = MIN(1, (double)store->interval / LAP_TIME);

	sweep->reclaiming = store->interval && reclaimed != sweep->reclaimed;
	sweep->reclaim_seen |= sweep->reclaiming && !sweep->unhurried;
	sweep->reclaimed = reclaimed;
	if (!store->interval)
		sweep->full_at = store->now.boot;
	if ((sweep->reclaim_seen || sweep->starved_samples >= STARVED_SAMPLES) &&
	    store->now.boot - sweep->full_at >= FULL_SWEEP_GAP) {
		share = 1;
		sweep->full_at = store->now.boot;
		sweep->reclaim_seen = false;
		sweep->starved_samples = 0;
	}
	double end = sweep->position + share * slot_count;

	sweep->slot_count = slot_count;
	sweep->first = (uint32_t)sweep->position;
	sweep->count = share < 1 ? (uint32_t)end - sweep->first : slot_count;
	sweep->lap += end >= slot_count;
	sweep->position = slot_count ? fmod(end, slot_count) : 0;
}

void sweep_note_runnable(struct sweep *sweep, uint64_t by_kernel, uint64_t known)
{
	sweep->starved_samples = by_kernel > known ? sweep->starved_samples + 1 : 0;
}

void sweep_note_balance(struct sweep *sweep, bool balanced)
{
	sweep->unbalanced_samples =
		balanced ? 0 : MIN(sweep->unbalanced_samples + 1, STARVED_SAMPLES);
	sweep->none_waits =
		balanced || (sweep->none_waits && sweep->unbalanced_samples < STARVED_SAMPLES);
}
