#include "model/roster.h"

struct roster *roster_new(void)
{
	return mem_zero(1, sizeof(struct roster));
}

void roster_delete(struct roster *roster)
{
	if (roster)
		roster_free(roster);
	free(roster);
}

uint64_t roster_identity(const char *name)
{
	return map_text_key(name);
}

uint32_t roster_claim(struct roster *roster, struct table *table, uint64_t identity)
{
	uint32_t slot = map_get(&roster->slot_of, identity);

	if (slot == NONE) {
		slot = row_add(table, BORN_UNSEEN);
		map_put(&roster->slot_of, identity, slot);
		ARRAY_RESERVE(roster->entries, (size_t)slot + 1);
	} else if (roster->entries.at[slot].claimed_in == table->store->frame) {
		return NONE;
	}
	roster->entries.at[slot] = (struct roster_entry){ identity, table->store->frame };
	return slot;
}

void roster_drop_unclaimed(struct roster *roster, struct table *table)
{
	table_for_each(slot, table) {
		if (roster->entries.at[slot].claimed_in == table->store->frame)
			continue;
		map_remove(&roster->slot_of, roster->entries.at[slot].identity);
		table_remove(table, slot);
	}
}

void roster_free(struct roster *roster)
{
	map_free(&roster->slot_of);
	free(roster->entries.at);
}
