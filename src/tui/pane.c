#include "tui/pane.h"

#include <string.h>

#include "output/cell.h"
#include "tui/settings.h"

struct pane *pane_new(const struct table *table, const char *columns, const char *sort)
{
	struct pane *pane = mem_zero(1, sizeof(*pane));
	struct error ignored;

	if (!table->def->key) {
		pane->subject_table = table;
		return pane;
	}
	pane->table = table;
	pane->view.coarse = true;
	columns_parse(&pane->columns, table->def, columns, &ignored);
	names_sort(table->def, sort, &pane->view.sort, &ignored);
	if (!pane->view.sort.by.field)
		pane->view.sort.by.field = table->def->key;
	return pane;
}

/* Drilling down is a filter on the field that refers to the subject. */
static void list_children(struct pane *pane, const struct pane *children, uint32_t slot)
{
	const struct table_def *parent = pane->subject_table->def, *def = children->table->def;
	const struct field *reference = names_reference(def, parent);
	struct buf text = { 0 };
	struct error ignored;

	pane->table = children->table;
	pane->view = (struct view){ .sort = children->view.sort, .coarse = true };
	for (size_t i = 0; i < children->columns.count; i++)
		if (children->columns.at[i].selector.field != reference)
			columns_insert(&pane->columns, pane->columns.count,
				       children->columns.at[i]);
	buf_printf(&text, "%s == %ju", reference->spec.name,
		   (uintmax_t)table_number(pane->subject_table, slot, parent->key->index));
	pane->view.scope = filter_parse(def, text.data, &ignored);
	buf_free(&text);
}

struct pane *pane_open_row(struct pane *under, const struct pane *children)
{
	struct pane *pane = mem_zero(1, sizeof(*pane));
	uint32_t slot = pane_selected_slot(under);
	struct value pid =
		value_of_field(under->table, slot, schema_field(under->table->def, "pid"));
	struct buf name = { 0 };

	pane_put_row_name(&name, under->table, slot);
	pane->subject_table = under->table;
	pane->subject = under->selected;
	pane->subject_pid = pid.type == VALUE_UINT ? pid.unsigned_number : 0;
	pane->subject_name = name.data;
	pane->under = under;
	under->following = true;
	if (children)
		list_children(pane, children, slot);
	return pane;
}

void pane_free(struct pane *pane)
{
	if (!pane)
		return;
	view_free(&pane->view);
	map_free(&pane->tags);
	free(pane->columns.at);
	free(pane->placed.at);
	free(pane->filter);
	free(pane->subject_name);
	free(pane);
}

void pane_set_scope(struct pane *pane, const struct scope *scope, bool tree)
{
	if (!pane->table)
		return;
	filter_free(pane->view.scope);
	pane->view.scope = scope_filter(scope, pane->table->def);
	pane->view.tree = tree;
	view_invalidate(&pane->view);
}

bool pane_set_filter(struct pane *pane, const char *text, struct error *error)
{
	bool empty = !text || !text[strspn(text, " ")];
	struct filter *filter = empty ? NULL : filter_parse(pane->table->def, text, error);

	/* No field starts with a dash, but an argument such as --port=80 does. */
	if (!empty && !filter && *text != '-' && strpbrk(text, "<>=~"))
		return false;
	if (!empty && !filter)
		filter = filter_phrase(pane->table->def, text);
	filter_free(pane->view.filter);
	pane->view.filter = filter;
	settings_set_text(&pane->filter, empty ? NULL : text);
	view_invalidate(&pane->view);
	pane->cursor = pane->top = 0;
	return true;
}

/* Whoever sorts wants to see the top of the list, so the selection stays only if it is there. */
void pane_set_sort(struct pane *pane, struct sort sort)
{
	pane->view.sort = sort;
	view_invalidate(&pane->view);
	pane_refresh(pane);
	if (!pane->following || pane->cursor >= pane->rows_shown) {
		pane->following = false;
		pane->cursor = 0;
	}
	pane->top = 0;
}

int pane_rows(const struct pane *pane)
{
	return (int)pane->view.slots.count;
}

int pane_rows_in_sight(const struct pane *pane)
{
	return CLAMP(pane_rows(pane) - pane->top, 0, pane->rows_shown);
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

static void select_at(struct pane *pane, int position)
{
	pane->cursor = CLAMP(position, 0, pane_rows(pane) - 1);
	pane->selected =
		pane_rows(pane) ? pane->table->rows[pane->view.slots.at[pane->cursor]].id : 0;
}

/* The rows that refer to a key would be an heir's, once the subject is gone. */
static bool subject_is_gone(const struct pane *pane)
{
	return pane->subject_table && table_find(pane->subject_table, pane->subject) == NONE;
}

void pane_refresh(struct pane *pane)
{
	if (!pane->table)
		return;
	view_update(&pane->view, pane->table);
	if (subject_is_gone(pane))
		pane->view.slots.count = 0;

	uint32_t slot = pane->following ? table_find(pane->table, pane->selected) : NONE;
	int position = 0;

	while (slot != NONE && position < pane_rows(pane) && pane->view.slots.at[position] != slot)
		position++;
	pane->following = slot != NONE && position < pane_rows(pane);
	select_at(pane, pane->following ? position : pane->cursor);
}

void pane_move_to(struct pane *pane, int position)
{
	if (!pane->table)
		return;
	select_at(pane, position);
	/* Pushing against the top lets go, and the cursor again shows whatever comes first. */
	pane->following = position >= 0;
}

bool pane_find(struct pane *pane, const char *phrase, int start)
{
	struct filter *filter = filter_phrase(pane->table->def, phrase);
	bool found = false;

	for (int i = 0; !found && i < pane_rows(pane); i++) {
		int position = (start + i) % pane_rows(pane);

		found = filter_passes(filter, pane->table, pane->view.slots.at[position]);
		if (found)
			pane_move_to(pane, position);
	}
	filter_free(filter);
	return found;
}

uint32_t pane_selected_slot(const struct pane *pane)
{
	return pane->table ? table_find(pane->table, pane->selected) : NONE;
}

bool pane_target(const struct pane *pane, const struct table **table, uint32_t *slot)
{
	/* In a row's details, its list takes over once the user has moved in it. */
	bool subject = pane->subject_table && !pane->following;

	*table = subject ? pane->subject_table : pane->table;
	if (!subject)
		*slot = pane_selected_slot(pane);
	else
		*slot = (*table)->def->key ? table_find(*table, pane->subject)
					   : table_next(*table, 0);
	return *slot != NONE;
}

void pane_put_row_name(struct buf *out, const struct table *table, uint32_t slot)
{
	const struct table_def *def = table->def;

	if (!def->key || !def->label)
		buf_printf(out, def->key ? "%s " : "%s", _(def->spec.title));
	if (def->key)
		cell_put(out, table, slot, &(struct selector){ .field = def->key }, true);
	if (def->label && def->label != def->key) {
		buf_putc(out, ' ');
		cell_put(out, table, slot, &(struct selector){ .field = def->label }, true);
	}
}
