#include "tui/list/pane.h"

#include <string.h>

#include "query/totals.h"
#include "settings/settings.h"

struct pane *pane_new(const struct table *table, const char *columns, const char *sort)
{
	struct pane *pane = mem_zero(1, sizeof(*pane));
	struct error ignored;

	pane->part = pane;
	pane->table = table;
	pane->listed.coarse = true;
	/* Settings may name a field that the samples of another release or machine lack. */
	if (!columns_parse(&pane->columns, table->def, columns, &ignored))
		columns_parse(&pane->columns, table->def, NULL, &ignored);
	if (!names_sort(table->def, sort, &pane->listed.sort, &ignored))
		names_sort(table->def, NULL, &pane->listed.sort, &ignored);
	if (!pane->listed.sort.by.field)
		pane->listed.sort.by.field = table->def->key;
	return pane;
}

/* Whether a column would say the same in every row, or is a key such as "SUBJECT/LABEL". */
static bool repeats_owner(const struct link *link, const struct pane *children,
			  const struct field *field)
{
	const struct table_def *def = children->table->def;

	if (link->field == def->key || link->field->spec.flags & FIELD_PATH)
		return false;
	return field == link->field ||
	       (field == def->key && field->spec.kind == KIND_TEXT && field != def->label &&
		columns_find(&children->columns, &(struct selector){ .field = def->label },
			     STYLE_FIGURE) != NONE);
}

struct pane *pane_new_owned(const struct table *table, uint64_t row, const struct pane *children)
{
	struct link link;

	if (!link_find(&link, table->def, children->table->def))
		return NULL;
	struct pane *pane = mem_zero(1, sizeof(*pane));

	pane->part = pane;
	pane->table = children->table;
	pane->owner = (struct owner){ .table = table, .row = row, .link = link };
	pane->listed = (struct row_list){ .sort = children->listed.sort, .coarse = true };
	for (size_t i = 0; i < children->columns.count; i++)
		if (!repeats_owner(&link, children, children->columns.at[i].selector.field))
			columns_insert(&pane->columns, pane->columns.count,
				       children->columns.at[i]);
	return pane;
}

struct pane *pane_new_family(const struct table *table, uint64_t row, const struct pane *all)
{
	struct pane *pane = pane_new_owned(table, row, all);

	if (!pane)
		return NULL;
	pane->owner.link.family = pane->listed.tree = true;
	/* The branches need the room. */
	for (size_t i = pane->columns.count; i-- > 0;)
		if (pane->columns.at[i].spare > 1 && pane->columns.at[i].style != STYLE_HISTORY)
			columns_remove(&pane->columns, i);
	return pane;
}

/* Nested rows are those of the table's own pane, so they must be read in the background. */
static bool can_nest(const struct table_def *table)
{
	return table->key && !table_is(table, TABLE_ON_DEMAND);
}

void pane_add_nests(struct pane *pane, const struct table_def *parent, const char *names,
		    struct pane *const *panes)
{
	const struct table_def *table;
	struct link link;

	while (pane->nest_count < NEST_LIMIT &&
	       (table = link_next_table(pane->table->store->schema, &names)))
		if (table != pane->table->def && can_nest(table) && link_find(&link, parent, table))
			pane->nests[pane->nest_count++] = panes[table->index];
}

/* The figures and their widths are about to be others. */
static void forget_drawing(struct pane *pane)
{
	texts_free(&pane->texts);
	pane->placed.count = pane->sight.count = pane->lines.count = 0;
	row_list_invalidate(&pane->listed);
}

void pane_begin_changes(struct pane *pane, const struct store *marked, struct pane_set *set)
{
	struct pane *absent = mem_zero(1, sizeof(*absent));

	pane->changes = mem_zero(1, sizeof(*pane->changes));
	*pane->changes = (struct changes){ .absent = absent, .set = set };
	comparison_init(&pane->changes->comparison, pane->table, marked);
	absent->table = pane->changes->comparison.rows.marked.table;
	absent->part = absent;
	absent->present = pane;
	absent->listed.coarse = pane->listed.coarse;
	absent->listed.comparison = pane->listed.comparison = &pane->changes->comparison;
	ARRAY_PUSH(*set, pane);
	forget_drawing(pane);
}

void pane_end_changes(struct pane *pane)
{
	struct changes *changes = pane->changes;

	if (!changes)
		return;
	struct pane_set *set = changes->set;

	for (size_t i = 0; i < set->count; i++)
		if (set->at[i] == pane)
			set->at[i] = set->at[--set->count];
	pane_free(changes->absent);
	comparison_free(&changes->comparison);
	free(changes);
	pane->changes = NULL;
	pane->listed.comparison = NULL;
	forget_drawing(pane);
}

void pane_free(struct pane *pane)
{
	if (!pane)
		return;
	pane_end_changes(pane);
	pane_free(pane->ended.pane);
	filter_free(pane->ended.parent_scope);
	free(pane->ended.parents.at);
	row_list_free(&pane->listed);
	map_free(&pane->tags);
	free(pane->columns.at);
	free(pane->declined.at);
	free(pane->lines.at);
	free(pane->strips.at);
	free(pane->sight.at);
	free(pane->placed.at);
	texts_free(&pane->texts);
	free(pane->filter);
	free(pane);
}

void pane_invalidate(struct pane *pane)
{
	if (totals_of(pane->table))
		totals_invalidate(totals_of(pane->table));
	row_list_invalidate(&pane->listed);
}

bool pane_set_filter(struct pane *pane, const char *text, struct error *error)
{
	struct totals *totals = totals_of(pane->table);
	/* Groups are not filtered; their members are. */
	const struct table_def *table = totals_origin(pane->table)->def;
	struct filter **place = totals ? &totals->filter : &pane->listed.filter;
	bool empty = !text || !text[strspn(text, " ")];
	struct filter *filter = empty ? NULL : filter_parse(table, text, error);

	/* No field starts with a dash, but an argument such as --port=80 does. */
	if (!empty && !filter && *text != '-' && strpbrk(text, "<>=~"))
		return false;
	if (!empty && !filter)
		filter = filter_phrase(table, text);
	filter_free(*place);
	*place = filter;
	settings_set_text(&pane->filter, empty ? NULL : text);
	pane_invalidate(pane);
	pane->cursor = pane->top = 0;
	return true;
}

static bool has_lines(const struct pane *pane)
{
	return pane->nest_count || pane->lines.count;
}

int pane_rows(const struct pane *pane)
{
	return (int)(has_lines(pane) ? pane->lines.count : pane->listed.slots.count);
}

struct line pane_line(const struct pane *pane, int index)
{
	if (has_lines(pane))
		return pane->lines.at[index];
	return (struct line){ .kind = LINE_ROW,
			      .part = (struct pane *)pane,
			      .position = (uint32_t)index };
}

int pane_rows_in_sight(const struct pane *pane)
{
	return CLAMP(pane_rows(pane) - pane->top, 0, pane->rows_shown);
}

static void clear_sight(struct pane *part)
{
	part->sight.count = 0;
	if (part->changes)
		part->changes->absent->sight.count = 0;
}

void pane_look(struct pane *pane)
{
	clear_sight(pane);
	if (pane->ended.pane)
		pane->ended.pane->sight.count = 0;
	for (size_t i = 0; i < pane->nest_count; i++)
		clear_sight(pane->nests[i]);
	for (int i = 0; i < pane_rows_in_sight(pane); i++) {
		struct line line = pane_line(pane, pane->top + i);

		if (line.kind == LINE_ROW)
			ARRAY_PUSH(line.part->sight,
				   (struct sighted){ i, line.position, line_slot(&line), false });
	}
}

const struct placed_column *pane_placed(const struct pane *pane, const struct column_choice *choice)
{
	for (size_t i = 0; i < pane->placed.count; i++)
		if (pane->placed.at[i].choice.style == choice->style &&
		    selector_equal(&pane->placed.at[i].choice.selector, &choice->selector))
			return &pane->placed.at[i];
	return NULL;
}

size_t pane_tagged(const struct pane *pane)
{
	size_t count = 0;

	if (pane->tags.count)
		table_for_each(slot, pane->table)
			count += map_get(&pane->tags, pane->table->rows[slot].id) != NONE;
	return count;
}

uint32_t pane_selected_slot(const struct pane *pane)
{
	/* Such a row is of the past, and its PID may be another's by now. */
	return pane->part->present ? NONE : table_find(pane->part->table, pane->selected);
}
