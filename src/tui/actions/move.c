/* Moving within a pane and between panes. */
#include "tui/actions/actions.h"
#include "tui/jump.h"
#include "tui/list/cursor.h"
#include "tui/list/layout.h"
#include "tui/tabs.h"
#include "tui/term/scroll.h"
#include "tui/views/page.h"

void act_move(struct ui *ui, int key)
{
	struct pane *pane = ui_pane(ui);

	if (!pane)
		return;
	/* Above the first row lies the state in which the cursor follows no row. */
	bool outside = pane->owner.table && !pane->following;
	int position = outside ? 0 : pane->cursor + 1, page = MAX(pane->rows_shown, 1);

	scroll_by_key(key, &position, pane_rows(pane) + 1, page);
	if (key == SPECIAL(KEY_NPAGE) || key == SPECIAL(KEY_PPAGE))
		pane->top = MAX(pane->top + (key == SPECIAL(KEY_NPAGE) ? page : -page), 0);
	pane_move_to(pane, position - 1);
}

void act_sideways(struct ui *ui, int key)
{
	struct pane *pane = ui_pane(ui);
	int step = key == SPECIAL(KEY_RIGHT) ? 1 : -1;

	if (!pane)
		return;
	if (step > 0 ? ui_part(ui)->can_shift : ui_part(ui)->shift > 0) {
		ui_part(ui)->shift += step;
		/* The next key of a burst must know whether there is more to see. */
		layout_pane(ui->workspace, pane, COLS);
	}
}

static void open_page(struct workspace *workspace, struct pane *pane)
{
	pane->following = true;
	workspace_open(workspace, page_new(workspace, pane->part->table, pane_selected_slot(pane)));
}

void act_open(struct ui *ui, int key)
{
	struct pane *pane = ui_pane(ui);

	(void)key;
	if (pane->part->present)
		ui_say(ui, true, _("That row is only in the marked sample."));
	else if (pane_selected_slot(pane) == NONE)
		ui_say(ui, true, _("No row is selected."));
	else if (pane->owner.table && !pane->following)
		pane_move_to(pane, 0);
	else if (pane->part->table->def->computed)
		jump_to_finding_row(ui, pane->selected);
	else if (pane_line(pane, pane->cursor).fold == FOLD_SHUT)
		pane_toggle_fold(pane, pane->cursor);
	else
		open_page(ui->workspace, pane);
}

/* Unlike Enter, it opens the page of a folded row or of a finding too. */
void act_page(struct ui *ui, int key)
{
	struct pane *pane = ui_pane(ui);

	(void)key;
	if (page_table(ui_view(ui)))
		ui->field_names = !ui->field_names;
	else if (!pane || pane_selected_slot(pane) == NONE)
		ui_say(ui, true, _("No row is selected."));
	else if (pane->part->table->def->is_totals)
		ui_say(ui, true, _("A group has no page; Enter lists its members."));
	else
		open_page(ui->workspace, pane);
}

/* Whether the cursor is on or under a row that the user has unfolded. */
static bool is_in_unfolded(struct pane *pane)
{
	int parent = pane->nest_count ? pane_parent_line(pane) : -1;

	return parent >= 0 && pane_line(pane, parent).fold == FOLD_OPEN &&
	       !(pane->table->def->spec.flags & TABLE_UNFOLDED);
}

void act_back(struct ui *ui, int key)
{
	struct pane *pane = ui_pane(ui);
	struct error ignored;

	(void)key;
	if (pane && pane->filter) {
		pane_set_filter(pane, NULL, &ignored);
	} else if (!pane || ui_view(ui)->under) {
		workspace_go_back(ui->workspace);
	} else if (ui->workspace->mark.store) {
		mark_clear(&ui->workspace->mark);
	} else if (is_in_unfolded(pane)) {
		pane_toggle_fold(pane, pane_parent_line(pane));
	} else if (pane->tags.count) {
		map_clear(&pane->tags);
	} else {
		pane_move_to(pane, -1);
		pane->shift = 0;
	}
}

void act_pane(struct ui *ui, int key)
{
	struct workspace *workspace = ui->workspace;
	const struct half *half = &workspace->halves[workspace->focus];
	struct tab *tab = tabs_first_of(workspace, key - '0');

	if (!tab) {
		ui_say(ui, true, _("There is no pane %c."), key);
		return;
	}
	/* Within its group, the digit first closes what was opened, and then goes on. */
	if (half->tab->digit == tab->digit)
		tab = workspace_has_opened(workspace) ? half->tab
						      : tabs_next_in_group(workspace, half->tab);
	workspace_show(workspace, tab);
}

void act_tab(struct ui *ui, int key)
{
	struct workspace *workspace = ui->workspace;

	if (workspace->halves[1].tab)
		workspace->focus = !workspace->focus;
	else
		workspace_show(workspace, tabs_next_group(workspace, workspace->halves[0].tab,
							  key == KEY_TAB ? 1 : -1));
}

void act_split(struct ui *ui, int key)
{
	struct workspace *workspace = ui->workspace;
	struct tab *open = workspace->halves[0].tab, *next = tabs_next_group(workspace, open, 1);

	(void)key;
	if (workspace->halves[1].tab) {
		workspace_unsplit(workspace);
	} else if (next != open) {
		workspace->focus = 1;
		workspace_show(workspace, next);
		ui_say(ui, false,
		       _("A digit chooses this half's pane, Tab goes to the other, | ends the split."));
	}
}
