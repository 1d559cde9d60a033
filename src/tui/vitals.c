#include "tui/vitals.h"

#include <math.h>

#include "output/cell.h"
#include "query/names.h"

uint32_t vitals_find(struct vitals *vitals, const char *name, struct selector *selector)
{
	uint32_t index = map_get(&vitals->index_of, (uintptr_t)name);
	struct error ignored;

	if (index != NONE) {
		*selector = vitals->selectors.at[index];
	} else if (vitals->system &&
		   names_selector(vitals->system->def, name, false, selector, &ignored)) {
		map_put(&vitals->index_of, (uintptr_t)name, (uint32_t)vitals->selectors.count);
		ARRAY_PUSH(vitals->selectors, *selector);
	} else {
		return NONE;
	}
	return table_next(vitals->system, 0);
}

double vitals_number(struct vitals *vitals, const char *name)
{
	struct selector selector;
	uint32_t slot = vitals_find(vitals, name, &selector);

	if (slot == NONE)
		return NAN;
	struct value value = value_of(vitals->system, slot, &selector);

	return value_number(&value);
}

double vitals_put(struct vitals *vitals, struct buf *out, const char *name)
{
	struct selector selector;
	uint32_t slot = vitals_find(vitals, name, &selector);

	if (slot == NONE) {
		buf_putc(out, '-');
		return NAN;
	}
	struct value value = cell_put(out, vitals->system, slot, &selector, false);

	return value_number(&value);
}

void vitals_free(struct vitals *vitals)
{
	map_free(&vitals->index_of);
	free(vitals->selectors.at);
}
