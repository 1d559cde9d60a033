#include "query/view.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum { PICK_MOST = 10 };

struct ordering {
	const struct view *view;
	const struct table *table;
};

static double key_of(const struct view *view, const struct table *table, uint32_t slot)
{
	if (!view->sort.by.field)
		return 0;
	struct value value = value_of(table, slot, &view->sort.by);
	double number = value.type == VALUE_TEXT ? 0 : value_number(&value);

	/* What rounds to 0.0 but did something still goes before what did nothing. */
	if (view->coarse && view->sort.by.field->spec.unit == UNIT_PCT && number > 0)
		return MAX(round(number * 10), 0.5);
	return number;
}

static int compare_field(const struct table *table, const struct field *field, uint32_t a,
			 uint32_t b)
{
	if (field->spec.kind != KIND_TEXT)
		return COMPARE(table_number(table, a, field->index),
			       table_number(table, b, field->index));
	const char *left = blob_text(table_blob(table, a, field->index));
	const char *right = blob_text(table_blob(table, b, field->index));

	return text_compare(left ? left : "", right ? right : "");
}

static int compare_equals(const struct table *table, bool by_precedence, uint32_t a, uint32_t b)
{
	int order = 0;

	/* Idle disks must not sink below a screenful of idle loop devices. */
	if (by_precedence && table->def->precedence)
		order = compare_field(table, table->def->precedence, a, b);
	if (!order && table->def->key)
		order = compare_field(table, table->def->key, a, b);
	return order ? order : COMPARE(table->rows[a].id, table->rows[b].id);
}

static int compare_slots(const void *a, const void *b, void *table)
{
	return compare_equals(table, true, *(const uint32_t *)a, *(const uint32_t *)b);
}

void view_sort_by_key(const struct table *table, uint32_t *slots, size_t count)
{
	qsort_r(slots, count, sizeof(*slots), compare_slots, (void *)table);
}

/* Missing values go last in either direction, and equals go by their keys. */
static int compare_entries(const void *first, const void *second, void *context)
{
	const struct ordering *ordering = context;
	const struct sort *sort = &ordering->view->sort;
	const struct table *table = ordering->table;
	const struct view_entry *a = first, *b = second;
	int order = COMPARE(a->key, b->key);

	if (!isnan(a->key) != !isnan(b->key))
		return isnan(a->key) ? 1 : -1;
	if (sort->by.field && sort->by.field->spec.kind == KIND_TEXT)
		order = compare_field(table, sort->by.field, a->slot, b->slot);
	if (order)
		return sort->descending ? -order : order;
	return compare_equals(table, ordering->view->coarse, a->slot, b->slot);
}

/* Merges from the back, finding each place by bisection, since few rows move among many. */
static void merge_changed(struct view *view, struct ordering *ordering)
{
	size_t kept = view->sorted.count;

	ARRAY_RESERVE(view->sorted, kept + view->changed.count);
	view->sorted.count += view->changed.count;
	for (size_t left = view->changed.count; left > 0; left--) {
		const struct view_entry *entry = &view->changed.at[left - 1];
		size_t low = 0, high = kept;

		while (low < high) {
			size_t middle = low + (high - low) / 2;

			if (compare_entries(&view->sorted.at[middle], entry, ordering) < 0)
				low = middle + 1;
			else
				high = middle;
		}
		memmove(&view->sorted.at[low + left], &view->sorted.at[low],
			(kept - low) * sizeof(*entry));
		kept = low;
		view->sorted.at[kept + left - 1] = *entry;
	}
}

/* Where most rows change and few are wanted, picking those beats sorting all. */
static bool is_worth_picking(const struct view *view, const struct table *table)
{
	return view->only_first && view->only_first <= PICK_MOST && !view->tree &&
	       table->touched.count > table->row_count / 2;
}

static void pick_first(struct view *view, struct ordering *ordering)
{
	struct view_entry *at = view->changed.at;
	size_t kept = 0;

	for (size_t i = 0; i < view->changed.count; i++) {
		struct view_entry entry = at[i];
		size_t place = kept;

		for (; place && compare_entries(&entry, &at[place - 1], ordering) < 0; place--)
			at[place] = at[place - 1];
		at[place] = entry;
		kept = MIN(kept + 1, view->only_first);
	}
	view->changed.count = kept;
}

static void note_window(void *found, const struct selector *selector)
{
	*(bool *)found |= selector->over != OVER_NOW;
}

/* Such a figure moves while its row stands still, as old samples leave the window. */
static bool looks_back(const struct view *view)
{
	bool found = view->sort.by.over != OVER_NOW;

	filter_each_figure(view->filter, note_window, &found);
	return found;
}

/* Leaves in `sorted` the rows that have not changed since a frame; with 0, none. */
static void keep_unchanged(struct view *view, const uint32_t *stamps, uint32_t since)
{
	struct view_entry *at = view->sorted.at;
	size_t kept = 0;

	for (size_t i = 0, count = since ? view->sorted.count : 0; i < count; i++)
		if (stamps[at[i].slot] < since)
			at[kept++] = at[i];
	view->sorted.count = kept;
}

/* The first slot from `slot` on that has changed since a frame, or `slot_count`. */
static uint32_t next_changed(const struct table *table, uint32_t slot, uint32_t since)
{
	while (slot < table->slot_count && table->stamps[slot] < since)
		slot++;
	return slot;
}

void view_update(struct view *view, const struct table *table)
{
	struct ordering ordering = { view, table };
	const struct field *parent = view->tree ? names_reference(table->def, table->def) : NULL;
	bool picking = is_worth_picking(view, table);
	bool afresh = table->store->shared_stamp >= view->frame || looks_back(view) || picking ||
		      view->picked;
	/* What changed in the view's own frame had a rate then, which may be zero now. */
	uint32_t since = afresh ? 0 : view->frame;

	if (view->frame == table->store->frame)
		return;
	keep_unchanged(view, table->stamps, since);
	view->changed.count = 0;
	for (uint32_t slot = 0; (slot = next_changed(table, slot, since)) < table->slot_count;
	     slot++)
		if (table->rows[slot].id && filter_passes(view->scope, table, slot) &&
		    filter_passes(view->filter, table, slot))
			ARRAY_PUSH(view->changed,
				   (struct view_entry){ key_of(view, table, slot), slot });
	view->picked = picking;
	if (picking)
		pick_first(view, &ordering);
	else if (view->changed.count)
		qsort_r(view->changed.at, view->changed.count, sizeof(*view->changed.at),
			compare_entries, &ordering);
	merge_changed(view, &ordering);

	ARRAY_RESERVE(view->slots, view->sorted.count);
	view->slots.count = view->sorted.count;
	for (size_t i = 0; i < view->sorted.count; i++)
		view->slots.at[i] = view->sorted.at[i].slot;
	view->branches.count = 0;
	if (parent && table->def->key)
		view_make_tree(view, table, parent);
	view->frame = table->store->frame;
}

void view_invalidate(struct view *view)
{
	view->frame = 0;
}

void view_demand(const struct view *view, const struct table_def *table, struct demand *demand)
{
	const struct field *parent = view->tree ? names_reference(table, table) : NULL;

	if (view->sort.by.field)
		demand_compared(demand, table, view->sort.by.field);
	if (parent)
		demand_field(demand, table, parent, REACH_ALL);
	filter_demand(view->scope, table, demand);
	filter_demand(view->filter, table, demand);
}

void view_free(struct view *view)
{
	filter_free(view->scope);
	filter_free(view->filter);
	map_free(&view->folded);
	free(view->slots.at);
	free(view->branches.at);
	free(view->sorted.at);
	free(view->changed.at);
}
