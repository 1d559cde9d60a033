#include "tui/views/totals.h"

#include <string.h>

#include "tui/list/cursor.h"
#include "tui/list/draw.h"
#include "tui/overlays/menu.h"
#include "tui/views/graph.h"
#include "tui/views/members.h"
#include "tui/wants.h"

struct totals_view {
	struct view view;
	struct totals *totals;
	/* The list that is grouped. It is a tab's, or lies under this view, so it outlives it. */
	struct pane *origin;
};

static void draw(struct ui *ui, struct view *view, struct rect area)
{
	list_draw(ui, view->list, area);
}

static bool acts_on_processes(int key)
{
	if (key > 0 && key < KEY_ERASE)
		return strchr(" kraeF", key);
	return key >= SPECIAL(KEY_F(7)) && key <= SPECIAL(KEY_F(9));
}

static bool take_key(struct ui *ui, struct view *view, int key)
{
	struct totals_view *own = (struct totals_view *)view;
	struct pane *pane = view->list;
	uint32_t slot = pane_selected_slot(pane);

	if (acts_on_processes(key)) {
		ui_say(ui, true,
		       _("Not done: these rows are groups. Enter lists the members of one."));
	} else if (key == '^') {
		ui_say(ui, true, _("Groups have no search for the peak; g shows the past of one."));
	} else if (key == 'g' && slot != NONE) {
		graph_open_row(ui, pane->table, slot);
	} else if (key == KEY_RETURN && slot != NONE) {
		pane->following = true;
		workspace_open(ui->workspace, members_view_new(own->totals, slot, own->origin));
	} else {
		return false;
	}
	return true;
}

/* A sum needs all its members, in sight or not. They are read as any row that is out of sight. */
static void want(const struct view *view, struct wants *wants, bool in_sight)
{
	const struct totals_view *own = (const struct totals_view *)view;
	const struct pane *pane = view->list;

	(void)in_sight;
	if (!view->under)
		wants_list(wants, own->origin, wants->scope, false);
	totals_demand(own->totals, wants->demand);
	totals_demand_figure(own->totals, &pane->listed.sort.by, true, wants->demand);
	for (size_t i = 0; i < pane->columns.count; i++)
		totals_demand_figure(own->totals, &pane->columns.at[i].selector, false,
				     wants->demand);
}

/* A group is no process, even if all its members have one PID. */
static uint32_t target(const struct view *view, const struct table **table)
{
	*table = view->list->table;
	return NONE;
}

static void put_name(const struct view *view, struct buf *out)
{
	const struct table_def *table = view->list->table->def;

	if (view->under)
		buf_printf(out, K_("by %s"), table->key->spec.name);
	else
		buf_puts(out, K_(table->spec.title));
}

/* Only groups that lie on a tab's own list are there to be opened again. */
static void save(const struct view *view, struct settings *settings)
{
	const struct table_def *table = view->list->table->def;

	if (view->under && !view->under->under)
		settings_set_text(&settings_table(settings, table->spec.name)->group_by,
				  table->key->spec.name);
}

static void release(struct view *view)
{
	pane_free(view->list);
	totals_free(((struct totals_view *)view)->totals);
}

static const struct view_ops ops = {
	.draw = draw,
	.key = take_key,
	.want = want,
	.target = target,
	.put_name = put_name,
	.save = save,
	.release = release,
	.stays = true,
};

/* It starts with the origin's columns and order, as far as they add up. NULL on error. */
static struct totals_view *view_new(struct workspace *workspace, struct pane *origin,
				    const struct field *by, struct error *error)
{
	struct source *source = workspace->source;
	struct totals *totals =
		totals_new(origin->table, by, &source->past, windows_span(source->windows), error);

	if (!totals)
		return NULL;
	struct totals_view *own = mem_zero(1, sizeof(*own));
	struct pane *pane = pane_new(totals->table, NULL, NULL);

	*own = (struct totals_view){ { .ops = &ops, .list = pane }, totals, origin };
	totals->scope = filter_borrow(&origin->listed.scope);
	totals_columns_for(totals->schema, &origin->columns, &pane->columns);
	pane->listed.sort = totals_sort_for(totals->schema, &origin->listed.sort);
	return own;
}

static struct view *tab_view_new(struct workspace *workspace, const char *field, const char *title)
{
	const struct table_def *tasks = schema_table_for(workspace->store->schema, TABLE_PROCESSES);
	struct pane *origin = tasks ? workspace->panes[tasks->index] : NULL;
	struct error ignored;
	const struct field *by = origin ? totals_parse_by(tasks, field, &ignored) : NULL;
	struct totals_view *own = by ? view_new(workspace, origin, by, &ignored) : NULL;

	if (!own)
		return NULL;
	totals_schema_set_title(own->totals->schema, title);
	return &own->view;
}

struct view *totals_view_by_program(struct workspace *workspace)
{
	return tab_view_new(workspace, "comm", N_("Programs"));
}

struct view *totals_view_by_user(struct workspace *workspace)
{
	return tab_view_new(workspace, "user", N_("Users"));
}

/* The groups keep the filter that the user typed last. NULL on error. */
static struct pane *open_over(struct workspace *workspace, struct pane *origin,
			      const struct field *by, const char *filter, struct error *error)
{
	struct totals_view *own = view_new(workspace, origin, by, error);

	if (!own)
		return NULL;
	pane_set_filter(own->view.list, filter, error);
	workspace_open(workspace, &own->view);
	return own->view.list;
}

/* The list whose rows a view shows, one by one or in groups. */
static struct pane *origin_of(const struct view *view)
{
	return view->ops == &ops ? ((const struct totals_view *)view)->origin : view->list;
}

static void open_asked(struct workspace *workspace, const struct tui_grouping *grouping)
{
	struct pane *origin = origin_of(workspace_view(workspace));
	struct error ignored;
	const struct field *by =
		origin ? totals_parse_by(origin->table->def, grouping->by, &ignored) : NULL;
	struct pane *pane = by ? open_over(workspace, origin, by, origin->filter, &ignored) : NULL;

	if (!pane)
		return;
	if (grouping->columns)
		totals_parse_columns(totals_of(pane->table)->schema, grouping->columns,
				     &pane->columns, &ignored);
	if (grouping->sort)
		names_sort(pane->table->def, grouping->sort, &pane->listed.sort, &ignored);
}

/* In the half that has the focus, unless --group-by has opened other groups there. */
static void open_saved(struct workspace *workspace)
{
	const struct view *view = workspace_view(workspace);

	if (!view || view->under || !origin_of(view))
		return;
	const char *table = origin_of(view)->table->def->spec.name;
	struct tui_grouping saved = { .table = table,
				      .by = settings_table(workspace->settings, table)->group_by };

	if (saved.by)
		open_asked(workspace, &saved);
}

/* Each tab is visited once, and keeps its groups for when the user comes to it. */
static void open_saved_elsewhere(struct workspace *workspace)
{
	struct tab *shown = workspace->halves[workspace->focus].tab;

	for (size_t i = 0; i < workspace->tabs.count; i++) {
		struct tab *tab = &workspace->tabs.at[i];

		if (!tab->table || tab == workspace->halves[!workspace->focus].tab)
			continue;
		workspace_show(workspace, tab);
		open_saved(workspace);
	}
	workspace_show(workspace, shown);
}

void totals_view_open_asked(struct workspace *workspace)
{
	int focus = workspace->focus;

	for (size_t i = 0; i < COUNT_OF(workspace->options->groupings); i++) {
		const struct tui_grouping *grouping = &workspace->options->groupings[i];
		struct tab *tab = workspace_tab(workspace, grouping->table);

		if (!tab)
			continue;
		workspace_show(workspace, tab);
		open_asked(workspace, grouping);
		workspace->focus = focus;
	}
	for (workspace->focus = 0; workspace->focus < 2; workspace->focus++)
		open_saved(workspace);
	workspace->focus = focus;
	open_saved_elsewhere(workspace);
}

static void pick(struct ui *ui, const struct menu_item *item)
{
	struct workspace *workspace = ui->workspace;
	const struct field *by = item->column.selector.field;
	struct pane *origin = origin_of(ui_view(ui));
	bool grouped = ui_view(ui)->ops == &ops;
	char *filter = ui_pane(ui)->filter ? mem_string(ui_pane(ui)->filter) : NULL;
	struct error error;

	if (grouped && ui_view(ui)->under)
		workspace_go_back(workspace);
	if (by && !open_over(workspace, origin, by, filter, &error))
		ui_say(ui, true, "%s", error.text);
	/* Under "Programs" and "Users" lies no list of processes. */
	if (!by && ui_view(ui)->ops == &ops)
		workspace_show_afresh(workspace,
				      workspace_tab(workspace, origin->table->def->spec.name));
	free(filter);
}

static void offer(struct menu *menu, struct columns *offered, const struct table_def *table,
		  const struct field *field)
{
	struct column_choice column = { .selector.field = field };

	if (field == table->key || !totals_can_group_by(table, field) ||
	    columns_find(offered, &column.selector, STYLE_FIGURE) != NONE)
		return;
	ARRAY_PUSH(*offered, column);
	menu_add_column(menu, column);
}

/* The rows' name comes first, then texts, then other fields that name something, then the rest. */
void act_group(struct ui *ui, int key)
{
	const struct pane *origin = origin_of(ui_view(ui));
	const struct table_def *table = origin->table->def;
	struct menu *menu = menu_open(ui, _("Group by"));
	struct columns offered = { 0 };

	(void)key;
	menu->pick = pick;
	if (ui_view(ui)->ops == &ops)
		menu_add(menu, _("(nothing)"), _("List the rows one by one again"));
	if (table->label)
		offer(menu, &offered, table, table->label);
	for (size_t i = 0; i < origin->columns.count; i++)
		if (origin->columns.at[i].selector.field->spec.kind == KIND_TEXT)
			offer(menu, &offered, table, origin->columns.at[i].selector.field);
	for (size_t i = 0; i < table->fields.count; i++)
		if (table->fields.at[i].spec.kind == KIND_TEXT)
			offer(menu, &offered, table, &table->fields.at[i]);
	for (size_t i = 0; i < table->fields.count; i++)
		if (table->fields.at[i].spec.unit == UNIT_NONE)
			offer(menu, &offered, table, &table->fields.at[i]);
	for (size_t i = 0; i < table->fields.count; i++)
		if (!field_counts(&table->fields.at[i]))
			offer(menu, &offered, table, &table->fields.at[i]);
	free(offered.at);
	if (menu->items.count)
		return;
	ui_set_overlay(ui, NULL);
	ui_say(ui, true, _("These rows have no field to be grouped by."));
}
