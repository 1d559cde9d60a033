#include "query/peak.h"

#include <math.h>

#include "history/window.h"

enum { FRAMES_PER_QUESTION = 256 };

struct search {
	struct peak *peak;
	struct windows *windows;
	uint64_t first;
	bool looks_back; /* the filter does */
};

static bool look(void *context, const struct store *store, uint64_t at)
{
	const struct search *search = context;
	struct peak *peak = search->peak;
	const struct table *table = &store->tables[peak->table->def->index];
	/* A row that has not changed was looked at before, once its rates had fallen to zero. */
	bool all = peak->at == NOWHERE || search->looks_back ||
		   selector_moves_alone(&peak->figure) || store->shared_stamp == store->frame;
	uint32_t since = all ? 0 : store->frame - 1;

	windows_advance(search->windows);
	if (at < search->first)
		return true;
	table_for_each(slot, table) {
		if (table->stamps[slot] < since || (peak->row && table->rows[slot].id != peak->row))
			continue;
		struct value value = value_of(table, slot, &peak->figure);
		double number = value_number(&value);

		if (isnan(number) || (peak->at != NOWHERE && number <= peak->value) ||
		    (!peak->row && (!filter_passes(peak->listed->scope, table, slot) ||
				    !filter_passes(peak->listed->filter, table, slot))))
			continue;
		peak->at = at;
		peak->holder = table->rows[slot].id;
		peak->value = number;
	}
	peak->stopped =
		peak->should_stop && store->frame % FRAMES_PER_QUESTION == 0 && peak->should_stop();
	return !peak->stopped;
}

void peak_find(struct peak *peak, struct tape *tape, uint64_t first, uint64_t last)
{
	uint32_t table = peak->table->def->index;
	struct row_choice only = { .whole = peak->row ? 0 : mask_of(table) };
	struct store *store = store_new(peak->table->store->schema);
	struct playhead no_past = { .tape = NULL, .at = NOWHERE };
	struct search search = { peak, windows_new(store, &no_past, peak->window), first, false };

	peak->at = NOWHERE;
	peak->figure.over = OVER_NOW;
	map_put(&only.ids[table], peak->row, 0);
	if (!peak->row) {
		filter_keep_windows(peak->listed->filter, search.windows, peak->table);
		search.looks_back = filter_moves_alone(peak->listed->filter);
	}
	if (search.looks_back)
		first = tape_move(tape, first, -peak->window);
	tape_play(tape, store, NOWHERE, first, last, &(struct playing){ &only, look, &search });
	windows_free(search.windows);
	store_free(store);
	map_free(&only.ids[table]);
}
