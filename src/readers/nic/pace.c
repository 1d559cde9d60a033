#include "readers/nic/pace.h"

#include <string.h>

/* A read holds a lock that all network configuration needs: at most one part in SHARE of time. */
enum { SHARE = 50 };
#define ALWAYS_AFFORDABLE (5 * NS_PER_MS)
#define LONGEST_REST (60 * NS_PER_SEC)

bool pace_allows(const struct pace *pace, const struct sample *sample)
{
	return !pace->backed_off || sample->demand->freshness == FRESH_EXACT ||
	       sample_time(sample) >= pace->rest_until;
}

bool pace_is_suspect(const struct pace *pace)
{
	return pace->costs[0] > ALWAYS_AFFORDABLE;
}

void pace_note(struct pace *pace, const struct sample *sample, int64_t cost)
{
	bool second_in_a_row = pace->frame + 1 == sample->store->frame;

	memmove(&pace->costs[1], pace->costs, sizeof(pace->costs) - sizeof(*pace->costs));
	pace->costs[0] = cost;
	pace->frame = sample->store->frame;
	/* One read may have waited for that lock or for a CPU, so the quickest is what counts. */
	for (size_t i = 0; i < COUNT_OF(pace->costs); i++)
		cost = MIN(cost, pace->costs[i]);
	pace->backed_off = cost > ALWAYS_AFFORDABLE && cost * SHARE > sample->store->interval &&
			   sample->demand->freshness != FRESH_EXACT;
	if (pace->backed_off && second_in_a_row)
		pace->rest_until = sample_time(sample) + MIN(2 * cost * SHARE, LONGEST_REST);
}
