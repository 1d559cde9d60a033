#include "query/peak.h"

#include <math.h>

enum { FRAMES_PER_QUESTION = 256 };

static bool look(void *context, const struct store *store, uint64_t at)
{
	struct peak *peak = context;
	const struct table *table = &store->tables[peak->table->def->index];
	/* A row that has not changed has been looked at before. */
	uint32_t since =
		peak->at == NOWHERE || store->shared_stamp == store->frame ? 0 : store->frame;

	table_for_each(slot, table) {
		if (table->stamps[slot] < since || (peak->row && table->rows[slot].id != peak->row))
			continue;
		struct value value = value_of(table, slot, &peak->figure);
		double number = value_number(&value);

		if (isnan(number) || (peak->at != NOWHERE && number <= peak->value) ||
		    (!peak->row && (!filter_passes(peak->view->scope, table, slot) ||
				    !filter_passes(peak->view->filter, table, slot))))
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
	struct row_choice only = { .whole = peak->row ? 0 : 1U << table };

	peak->at = NOWHERE;
	peak->figure.over = OVER_NOW;
	map_put(&only.ids[table], peak->row, 0);
	tape_review(&(struct playhead){ tape, last }, peak->table->store->schema, first,
		    &(struct playing){ &only, look, peak });
	map_free(&only.ids[table]);
}
