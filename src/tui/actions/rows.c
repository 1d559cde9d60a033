/* Which rows a pane shows, and in what order. */
#include <string.h>

#include "base/text.h"
#include "query/totals.h"
#include "tui/actions/actions.h"
#include "tui/list/cursor.h"
#include "tui/list/layout.h"
#include "tui/overlays/menu.h"
#include "tui/overlays/prompt.h"

void act_sort_named(struct ui *ui, int key)
{
	struct pane *pane = ui_part(ui);
	const struct table_def *table = pane->table->def;
	const char *of_tasks = table->is_totals ? "mem" : "rss";
	const char *memory = schema_field(table, "mem.used") ? "mem.used" : of_tasks;
	const struct selector cumulative = { .field = schema_field(table, "time.cumulative") };
	const char *time = columns_find(&pane->columns, &cumulative, STYLE_FIGURE) != NONE
				   ? "time.cumulative"
				   : "cpu.time";
	const char *name = key == 'M' ? memory : key == 'T' ? time : table->spec.activity;
	struct sort sort = { .by.field = !strcmp(table->key->spec.name, "id") ? table->label
									      : table->key };
	struct error error;

	if (key == 'N' || names_sort(table, name, &sort, &error))
		pane_set_sort(pane, sort);
	else
		ui_say(ui, true, _("This pane has no '%s' to sort by."), name);
}

/* The columns that can be sorted by; the caller frees them. Returns where the sort column is. */
static uint32_t sortable(struct ui *ui, struct columns *columns)
{
	const struct pane *pane = ui_part(ui);

	layout_candidates(ui->workspace, pane, columns);
	columns_keep_figures(columns);
	return columns_find(columns, &pane->listed.sort.by, STYLE_FIGURE);
}

void act_sort_step(struct ui *ui, int key)
{
	struct columns columns = { 0 };
	size_t at = sortable(ui, &columns);

	at = (at + (key == '>' || key == '.' ? 1 : columns.count - 1)) % columns.count;
	pane_set_sort(ui_part(ui), names_natural_sort(&columns.at[at].selector));
	free(columns.at);
}

static void pick_sort(struct ui *ui, const struct menu_item *item)
{
	pane_set_sort(ui_part(ui), names_natural_sort(&item->column.selector));
}

void act_sort_menu(struct ui *ui, int key)
{
	struct columns columns = { 0 };
	struct menu *menu = menu_open(ui, _("Sort by"));

	(void)key;
	menu->pick = pick_sort;
	menu->cursor = (int)sortable(ui, &columns);
	for (size_t i = 0; i < columns.count; i++)
		menu_add_column(menu, columns.at[i]);
	free(columns.at);
}

void act_reverse(struct ui *ui, int key)
{
	struct sort sort = ui_part(ui)->listed.sort;

	(void)key;
	sort.descending = !sort.descending;
	pane_set_sort(ui_part(ui), sort);
}

static bool search_for(struct ui *ui, const char *text, struct error *error)
{
	return !*text || pane_find(ui_pane(ui), text, ui_pane(ui)->cursor) ||
	       FAIL(error, _("Nothing has '%s'."), text);
}

/* Whoever types a PID means that process, and not one with those digits in its command. */
static bool search_preview(struct ui *ui, const char *text, struct error *error)
{
	return (*text && pane_find_key(ui_pane(ui), text)) || search_for(ui, text, error);
}

static bool search_accept(struct ui *ui, const char *text, struct error *error)
{
	if (*text)
		settings_set_text(&ui->search, text);
	if (!*text && ui->search)
		act_search_next(ui, 'n');
	else if (!search_for(ui, text, error))
		ui_say(ui, true, "%s", error->text);
	return true;
}

static void search_key(struct ui *ui, const char *text, int key)
{
	if (key != SPECIAL(KEY_F(3)) && key != SPECIAL(KEY_DOWN) && key != KEY_TAB)
		return;
	if (*text)
		settings_set_text(&ui->search, text);
	act_search_next(ui, key);
}

void act_search(struct ui *ui, int key)
{
	static const struct prompt_ops ops = { search_accept, search_preview, search_key, NULL };

	(void)key;
	prompt_open(ui, _("Search:"), NULL, _("F3 or Down finds the next"), &ops);
}

void act_search_next(struct ui *ui, int key)
{
	if (!ui->search)
		act_search(ui, key);
	else if (!pane_find(ui_pane(ui), ui->search, ui_pane(ui)->cursor + 1))
		ui_say(ui, true, _("Nothing has '%s'."), ui->search);
}

static bool set_filter(struct ui *ui, const char *text, struct error *error)
{
	return pane_set_filter(ui_pane(ui), text, error);
}

void act_filter(struct ui *ui, int key)
{
	static const struct prompt_ops ops = { set_filter, set_filter, NULL, NULL };

	(void)key;
	prompt_open(ui, _("Filter:"), ui_pane(ui)->filter,
		    _("a word, or as in rss > 1G and user = root"), &ops);
}

static void pick_user(struct ui *ui, const struct menu_item *item)
{
	ui->workspace->scope.by_user = item->value >= 0;
	ui->workspace->scope.other_users = false;
	ui->workspace->scope.user_name = NULL;
	ui->workspace->scope.uid = (uint32_t)item->value;
	settings_set_text(&ui->workspace->user, item->label);
	workspace_apply_scope(ui->workspace);
}

static int compare_labels(const void *a, const void *b)
{
	return text_compare(((const struct menu_item *)a)->label,
			    ((const struct menu_item *)b)->label);
}

void act_user(struct ui *ui, int key)
{
	const struct table *table = totals_origin(ui_pane(ui)->table);
	const struct field *uid = schema_field(table->def, "uid"),
			   *user = schema_field(table->def, "user");
	struct map listed = { 0 };

	(void)key;
	if (!uid || !user || ui_pane(ui)->owner.table) {
		ui_say(ui, true, _("These rows cannot be chosen by user."));
		return;
	}
	struct menu *menu = menu_open(ui, _("Show the tasks of"));

	menu->pick = pick_user;
	menu_add(menu, _("(all users)"), "")->value = -1;
	table_for_each(slot, table) {
		uint64_t id = table_number(table, slot, uid->index);
		const char *name = value_text(table, slot, user);

		if (!name || id == MISSING || map_get(&listed, id) != NONE)
			continue;
		map_put(&listed, id, 0);
		buf_uint(scratch_clear(), id);
		menu_add(menu, name, scratch.data)->value = (int64_t)id;
	}
	qsort(menu->items.at + 1, menu->items.count - 1, sizeof(*menu->items.at), compare_labels);
	map_free(&listed);
}

/* A list that was opened from another, as a group's members are, has only a part of the tree. */
static bool can_be_tree(const struct ui *ui, const struct table *table)
{
	return table && !ui_view(ui)->under && names_reference(table->def, table->def);
}

void act_toggle(struct ui *ui, int key)
{
	struct settings *settings = ui->workspace->settings;
	const struct table *table = ui_pane(ui) ? ui_pane(ui)->table : NULL;
	bool *option = key == 'i'   ? &settings->hide_idle
		       : key == 'K' ? &settings->kernel_threads
				    : &settings->tree;

	if (option == &settings->tree && !can_be_tree(ui, table)) {
		ui_say(ui, true, _("These rows form no tree."));
		return;
	}
	if (option == &settings->tree && table->def->spec.flags & TABLE_TREE)
		option = &ui_pane(ui)->flat;
	*option = !*option;
	workspace_apply_scope(ui->workspace);
}

/* On a wide screen, they are there until they are turned off. */
void act_commands(struct ui *ui, int key)
{
	struct settings *settings = ui->workspace->settings;
	bool wanted = !layout_shows_commands(settings, ui_pane(ui));

	(void)key;
	settings->full_command = false;
	if (wanted || layout_shows_commands(settings, ui_pane(ui)))
		settings->wide_command = wanted;
	settings->full_command = wanted && !layout_shows_commands(settings, ui_pane(ui));
}

void act_threads(struct ui *ui, int key)
{
	struct tab *tab = workspace_tab_for(ui->workspace, TABLE_PROCESSES);
	struct error error;

	(void)key;
	if (!tab || !tab->threads || !tab->view->list)
		return;
	const struct pane *before = workspace_tab_view(ui->workspace, tab)->list;

	ui->workspace->settings->threads = !ui->workspace->settings->threads;
	workspace_show_afresh(ui->workspace, tab);
	if (pane_set_filter(ui_pane(ui), before->filter, &error))
		return;
	ui_say(ui, true, _("The filter is off: %s"), error.text);
	pane_set_filter(ui_pane(ui), NULL, &error);
}

/* Why a row has nothing nested under it, if its table has a field that says. */
static const char *note_of(const struct table *table, uint32_t slot)
{
	for (size_t i = 0; i < table->def->fields.count; i++)
		if (text_ends_with(table->def->fields.at[i].spec.name, ".note"))
			return value_text(table, slot, &table->def->fields.at[i]);
	return NULL;
}

static void fold_nest(struct ui *ui, int parent, bool shut)
{
	struct pane *pane = ui_pane(ui);
	struct line line = pane_line(pane, parent);
	const char *note = note_of(pane->table, pane->listed.slots.at[line.position]);

	note = note && *note ? _(note) : NULL;
	if (line.fold == (shut ? FOLD_OPEN : FOLD_SHUT))
		pane_toggle_fold(pane, parent);
	if (line.fold == FOLD_NONE && note)
		ui_say(ui, true, _("Nothing to unfold: %s."), note);
	else if (line.fold == FOLD_NONE)
		ui_say(ui, true, _("Nothing to unfold."));
	else if (note && !shut)
		ui_say(ui, true, "%s", note);
}

void act_fold(struct ui *ui, int key)
{
	struct pane *pane = ui_pane(ui);
	int parent = pane->nest_count ? pane_parent_line(pane) : -1;

	if (parent >= 0) {
		fold_nest(ui, parent, key == '-');
		return;
	}
	if (!pane->listed.branches.count) {
		ui_say(ui, true, _("Only a tree folds; t shows one."));
		return;
	}
	if (pane->part != pane)
		return;
	if (key == '-')
		map_put(&pane->listed.folded, pane->selected, 0);
	else
		map_remove(&pane->listed.folded, pane->selected);
	pane->following = true;
	row_list_invalidate(&pane->listed);
}
