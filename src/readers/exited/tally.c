#include "readers/exited/tally.h"

#include <string.h>

void tallies_add(struct tallies *tallies, const struct tally *tally)
{
	uint64_t key = map_bytes_key(&tally->key, sizeof(tally->key));
	uint32_t index = map_get(&tallies->index_of, key);

	if (index == NONE) {
		map_put(&tallies->index_of, key, (uint32_t)tallies->list.count);
		ARRAY_PUSH(tallies->list, *tally);
		return;
	}
	struct tally *sum = &tallies->list.at[index];

	sum->count += tally->count;
	sum->failures += tally->failures;
	if (tally->ending.signal)
		sum->ending.signal = tally->ending.signal;
	if (tally->ending.status)
		sum->ending.status = tally->ending.status;
	sum->times.all += tally->times.all;
	sum->times.user += tally->times.user;
	sum->times.kernel += tally->times.kernel;
	sum->untimed |= tally->untimed;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct tally *)b)->times.all, ((const struct tally *)a)->times.all);
}

/* Of the tallies from `first` on, all but the `kept` largest lose their parent, or their name. */
static void fold(struct tallies *tallies, size_t first, size_t kept)
{
	size_t count = tallies->list.count;

	if (count <= first + kept)
		return;
	qsort(tallies->list.at + first, count - first, sizeof(struct tally), compare_times);
	map_clear(&tallies->index_of);
	tallies->list.count = first + kept;
	for (size_t i = first + kept; i < count; i++) {
		struct tally tally = tallies->list.at[i];

		tally.key.ppid = 0;
		if (++tally.key.kind == TALLY_REST)
			memset(tally.key.comm, 0, sizeof(tally.key.comm));
		tallies_add(tallies, &tally);
	}
}

void tallies_bound(struct tallies *tallies)
{
	fold(tallies, 0, TALLIES_BY_PARENT);
	fold(tallies, TALLIES_BY_PARENT, TALLIES_BY_NAME);
}

void tallies_free(struct tallies *tallies)
{
	free(tallies->list.at);
	map_free(&tallies->index_of);
}
