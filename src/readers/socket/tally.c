#include "readers/socket/tally.h"

enum { ROUNDS_KEPT = 3 };

struct tally_entry *tally_entry(struct tally *tally, uint64_t key)
{
	uint32_t position = map_get(&tally->position_of, key);

	if (position == NONE) {
		position = (uint32_t)tally->entries.count;
		map_put(&tally->position_of, key, position);
		ARRAY_PUSH(tally->entries, (struct tally_entry){ .key = key, .row = NONE });
	}
	return &tally->entries.at[position];
}

uint64_t tally_advance(struct tally_entry *entry, int counter, uint64_t now)
{
	uint64_t before = entry->counters[counter];

	entry->counters[counter] = now;
	return now > before ? now - before : 0;
}

void tally_remove(struct tally *tally, uint64_t key)
{
	uint32_t position = map_get(&tally->position_of, key);

	if (position == NONE)
		return;
	tally->entries.at[position] = tally->entries.at[--tally->entries.count];
	map_put(&tally->position_of, tally->entries.at[position].key, position);
	map_remove(&tally->position_of, key);
}

void tally_sweep(struct tally *tally)
{
	for (size_t i = tally->entries.count; i--;)
		if (tally->round - tally->entries.at[i].seen_in > ROUNDS_KEPT)
			tally_remove(tally, tally->entries.at[i].key);
}

void tally_free(struct tally *tally)
{
	free(tally->entries.at);
	map_free(&tally->position_of);
	*tally = (struct tally){ 0 };
}
