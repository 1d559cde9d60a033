#include "findings/coverage.h"

#include <string.h>

/* A sample that is less late than this has only been held up by a busy machine. */
#define LEAST_DELAY (2 * NS_PER_SEC)
/* The screen takes its second sample this soon, whatever its pace. */
#define QUICK_START (500 * NS_PER_MS)

static int compare_lengths(const void *first, const void *second)
{
	return COMPARE(((const struct gap *)first)->length, ((const struct gap *)second)->length);
}

static int compare_starts(const void *first, const void *second)
{
	return COMPARE(((const struct gap *)first)->since, ((const struct gap *)second)->since);
}

/* The median of the recent intervals. */
static int64_t pace_of(const struct coverage *coverage)
{
	struct gap sorted[COUNT_OF(coverage->recent)];

	memcpy(sorted, coverage->recent, sizeof(sorted));
	qsort(sorted, coverage->recent_count, sizeof(*sorted), compare_lengths);
	return sorted[(coverage->recent_count - 1) / 2].length;
}

static void judge_interval(const struct coverage *coverage, size_t index, struct holes *holes)
{
	struct gap gap = coverage->recent[index];

	if (gap.length < LEAST_DELAY)
		return;
	int64_t pace = pace_of(coverage);

	if (gap.length - pace >= MAX(pace, LEAST_DELAY))
		ARRAY_PUSH(*holes, gap);
}

/* The last intervals are still waiting for their later neighbours. */
static void judge_waiting(const struct coverage *coverage, struct holes *holes)
{
	size_t count = coverage->recent_count;

	for (size_t i = count - MIN(count, (size_t)COVERAGE_NEIGHBOURS); i < count; i++)
		judge_interval(coverage, i, holes);
}

static void add_interval(struct coverage *coverage, struct gap gap)
{
	if (coverage->recent_count == COUNT_OF(coverage->recent))
		memmove(coverage->recent, coverage->recent + 1,
			--coverage->recent_count * sizeof(gap));
	coverage->recent[coverage->recent_count++] = gap;
	if (coverage->recent_count > COVERAGE_NEIGHBOURS)
		judge_interval(coverage, coverage->recent_count - 1 - COVERAGE_NEIGHBOURS,
			       &coverage->holes);
}

/*
 * The time before this sample that no interval spans: between two runs, or where samples are
 * damaged. Within a run the wall clock is no guide, since it can be set.
 */
static int64_t time_lost(const struct coverage *coverage, const struct store *store)
{
	struct moment before = coverage->until, now = store->now;

	if (store->interval && before.boot >= 0 && now.boot > before.boot)
		return now.boot - before.boot - store->interval;
	if (before.wall >= 0 && now.wall > before.wall)
		return now.wall - before.wall - store->interval;
	return 0;
}

void coverage_add(struct coverage *coverage, const struct store *store)
{
	int64_t interval = store->interval;
	int64_t start = store->now.wall < interval ? TIME_UNKNOWN : store->now.wall - interval;
	int64_t lost = coverage->begun ? time_lost(coverage, store) : 0;

	if (lost >= LEAST_DELAY)
		ARRAY_PUSH(coverage->holes, (struct gap){ coverage->until.wall, lost });
	if (!interval) {
		judge_waiting(coverage, &coverage->holes);
		coverage->recent_count = 0;
	} else if (coverage->watched || interval > QUICK_START) {
		add_interval(coverage, (struct gap){ start, interval });
	}
	if (!coverage->begun)
		coverage->since = start;
	coverage->begun = true;
	coverage->until = store->now;
	coverage->watched += MIN(interval, INT64_MAX - coverage->watched);
}

static bool is_older(const struct coverage *coverage, struct gap hole, int64_t age)
{
	return hole.since < 0 || coverage->until.wall < hole.since ||
	       coverage->until.wall - hole.since - age > hole.length;
}

void coverage_forget(struct coverage *coverage, int64_t age)
{
	struct holes *holes = &coverage->holes;
	size_t kept = 0;

	for (size_t i = 0; i < holes->count; i++)
		if (!is_older(coverage, holes->at[i], age))
			holes->at[kept++] = holes->at[i];
	holes->count = kept;
}

struct holes coverage_holes(const struct coverage *coverage)
{
	struct holes holes = coverage_copy(coverage).holes;

	judge_waiting(coverage, &holes);
	if (holes.count)
		qsort(holes.at, holes.count, sizeof(*holes.at), compare_starts);
	return holes;
}

struct coverage coverage_copy(const struct coverage *coverage)
{
	struct coverage copy = *coverage;

	copy.holes = (struct holes){ 0 };
	for (size_t i = 0; i < coverage->holes.count; i++)
		ARRAY_PUSH(copy.holes, coverage->holes.at[i]);
	return copy;
}

void coverage_free(struct coverage *coverage)
{
	free(coverage->holes.at);
}
