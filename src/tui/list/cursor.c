#include "tui/list/cursor.h"

#include "query/totals.h"
#include "tui/list/changes.h"
#include "tui/list/ended.h"
#include "tui/list/nest.h"

void pane_set_scope(struct pane *pane, const struct scope *scope, bool tree)
{
	filter_free(pane->listed.scope);
	pane->listed.scope = scope_filter(scope, pane->table->def);
	if (pane->ended.pane)
		ended_set_scope(pane, scope);
	pane->listed.tree = pane->table->def->spec.flags & TABLE_TREE ? !pane->flat : tree;
	row_list_invalidate(&pane->listed);
}

/* Whoever sorts wants to see the top of the list, so the selection stays only if it is there. */
void pane_set_sort(struct pane *pane, struct sort sort)
{
	pane->listed.sort = sort;
	/* The table of a recording or of another machine may have no label, or no usual order. */
	if (!sort.by.field)
		pane->listed.sort.by.field = pane->table->def->key;
	row_list_invalidate(&pane->listed);
	pane_refresh(pane);
	if (!pane->following || pane->cursor >= pane->rows_shown) {
		pane->following = false;
		pane->cursor = 0;
	}
	pane->top = 0;
}

/* A list ends in a row, so there is always one further down. */
static void select_at(struct pane *pane, int position)
{
	int step = position < pane->cursor ? -1 : 1;

	pane->cursor = CLAMP(position, 0, pane_rows(pane) - 1);
	pane->part = pane;
	pane->selected = 0;
	for (; pane_rows(pane); pane->cursor += step) {
		struct line line = pane_line(pane, pane->cursor);

		step = pane->cursor ? step : 1;
		if (line.kind != LINE_ROW)
			continue;
		pane->part = line.part;
		pane->selected = line.part->table->rows[line_slot(&line)].id;
		return;
	}
}

/* Drilling down is a filter. Once the owner is gone, its key may be another row's. */
static bool follow_owner(struct pane *pane)
{
	uint32_t slot = table_find(pane->owner.table, pane->owner.row);

	if (slot == NONE)
		return false;
	uint64_t state = link_state(&pane->owner.link, pane->owner.table, slot);

	if (!pane->listed.scope || state != pane->owner.link_state) {
		filter_free(pane->listed.scope);
		pane->listed.scope = link_filter(&pane->owner.link, pane->owner.table, slot);
		pane->owner.link_state = state;
		row_list_invalidate(&pane->listed);
	}
	return true;
}

void pane_refresh(struct pane *pane)
{
	if (totals_of(pane->table))
		totals_update(totals_of(pane->table));
	if (!pane->owner.table || follow_owner(pane))
		row_list_update(&pane->listed, pane->table);
	else
		pane->listed.slots.count = pane->listed.branches.count = 0;
	if (pane->nest_count)
		nest_make_lines(pane);
	else
		ended_refresh(pane);
	changes_add_lines(pane);

	uint32_t slot = pane->following || pane->pinned
				? table_find(pane->part->table, pane->selected)
				: NONE;
	int position = 0;

	for (; slot != NONE && position < pane_rows(pane); position++) {
		struct line line = pane_line(pane, position);

		if (line.part == pane->part && line_slot(&line) == slot)
			break;
	}
	pane->following = slot != NONE && position < pane_rows(pane);
	if (pane->pinned && !pane->following)
		pane->cursor = CLAMP(pane->cursor, 0, pane_rows(pane) - 1);
	else
		select_at(pane, pane->following ? position : pane->cursor);
}

void pane_pin(struct pane *pane, uint64_t row)
{
	pane->pinned = true;
	pane->part = pane;
	pane->selected = pane->listed.exempt = row;
	row_list_invalidate(&pane->listed);
}

void pane_unpin(struct pane *pane)
{
	if (!pane->pinned)
		return;
	pane->pinned = false;
	pane->listed.exempt = 0;
	row_list_invalidate(&pane->listed);
}

void pane_move_to(struct pane *pane, int position)
{
	pane_unpin(pane);
	select_at(pane, position);
	/* Pushing against the top lets go, and the cursor again shows whatever comes first. */
	pane->following = position >= 0;
}

static bool find(struct pane *pane, struct filter *(*make)(const struct table_def *, const char *),
		 const char *text, int start)
{
	struct filter *filter = NULL;
	const struct pane *made_for = NULL;
	bool found = false;

	for (int i = 0; !found && i < pane_rows(pane); i++) {
		int position = (start + i) % pane_rows(pane);
		struct line line = pane_line(pane, position);

		if (!made_for || line.part != made_for) {
			filter_free(filter);
			filter = make(line.part->table->def, text);
			made_for = line.part;
		}
		found = line.kind == LINE_ROW &&
			filter_passes(filter, line.part->table, line_slot(&line));
		if (found)
			pane_move_to(pane, position);
	}
	filter_free(filter);
	return found;
}

bool pane_find(struct pane *pane, const char *phrase, int start)
{
	return find(pane, filter_phrase, phrase, start);
}

bool pane_find_key(struct pane *pane, const char *key)
{
	return find(pane, filter_key, key, pane->cursor);
}

int pane_parent_line(struct pane *pane)
{
	int at = pane->part->present == pane ? -1 : pane->cursor;

	while (at >= 0 && at < pane_rows(pane) && pane_line(pane, at).part != pane)
		at--;
	return at < pane_rows(pane) && !pane->owner.table ? at : -1;
}

void pane_toggle_fold(struct pane *pane, int line)
{
	int before = pane_rows(pane);

	pane_move_to(pane, line);
	if (map_get(&pane->listed.folded, pane->selected) == NONE)
		map_put(&pane->listed.folded, pane->selected, 0);
	else
		map_remove(&pane->listed.folded, pane->selected);
	pane_refresh(pane);
	/* What has been unfolded comes into sight, as far as its row can stay there too. */
	int last = pane->cursor + pane_rows(pane) - before;

	pane->top = MAX(pane->top, MIN(pane->cursor, last + 1 - pane->rows_shown));
}
