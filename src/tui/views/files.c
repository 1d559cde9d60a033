#include "tui/views/files.h"

#include "query/sum_rules.h"
#include "tui/list/cells.h"
#include "tui/list/cursor.h"
#include "tui/list/draw.h"
#include "tui/term/hints.h"
#include "tui/term/scratch.h"
#include "tui/views/list.h"
#include "tui/wants.h"

/* Rows that only this view asks for take a sample or two to come. */
enum { FILL_FRAMES = 2 };

/* The list's owner is a process, a container or a cgroup. */
struct files_view {
	struct view view;
	const struct table *tasks;
	char *name;
	uint32_t opened_in; /* a frame */
};

static uint32_t owner_slot(const struct view *view)
{
	return table_find(view->list->owner.table, view->list->owner.row);
}

/* The status of the first listed row whose file could not be read, or STATUS_OK. */
static enum status worst_status(const struct pane *pane)
{
	const struct field *path = pane->table->def->label;

	for (size_t i = 0; path && i < pane->listed.slots.count; i++) {
		enum status status =
			table_status(pane->table, pane->listed.slots.at[i], path->group);

		if (status == STATUS_DENIED || status == STATUS_FAILED)
			return status;
	}
	return STATUS_OK;
}

/* What is said in place of the list, or NULL. */
static const char *excuse(const struct workspace *workspace, const struct files_view *own)
{
	const struct pane *pane = own->view.list;

	if (owner_slot(&own->view) == NONE)
		return _("It has ended.");
	if (pane_rows(pane) || pane->filter ||
	    store_fault(workspace->store, pane->table->def->groups.at[0].reader))
		return NULL;
	if (source_is_rewound(workspace->source) || !workspace->source->live)
		return _("Its open files were not being read at this time.");
	if (workspace->store->frame <= own->opened_in + FILL_FRAMES)
		return _("Reading...");
	return _("It has nothing open.");
}

static void draw(struct ui *ui, struct view *view, struct rect area)
{
	pane_refresh(view->list);
	/* A list with an owner shows its cursor only while that follows a row. */
	if (!view->list->following && pane_rows(view->list))
		pane_move_to(view->list, view->list->cursor);
	const char *said = excuse(ui->workspace, (const struct files_view *)view);
	enum status status = worst_status(view->list);
	struct pen pen = pen_at(area, said ? 0 : area.height - 1);

	pen_skip(&pen, 1);
	if (said) {
		pen_text(&pen, INK_DIM, said);
		return;
	}
	if (status != STATUS_OK && area.height > 2) {
		pen_text(&pen, INK_BAD,
			 status == STATUS_DENIED
				 ? _("To see another user's open files takes root.")
				 : _("A process does not answer, so its open files are unknown."));
		area.height--;
	}
	list_draw(ui, view->list, area);
}

static void want_process(struct demand *demand, uint64_t pid)
{
	if (!demand_has_pid(demand, pid))
		ARRAY_PUSH(demand->pids, pid);
}

static void want_members(const struct files_view *own, uint32_t slot, struct demand *demand)
{
	const struct table *owners = own->view.list->owner.table;
	struct link link;

	if (!link_find(&link, owners->def, own->tasks->def))
		return;
	struct filter *filter = link_filter(&link, owners, slot);

	filter_demand(filter, own->tasks->def, demand);
	table_for_each(task, own->tasks)
		if (filter_passes(filter, own->tasks, task))
			want_process(demand, row_key_number(own->tasks, task));
	filter_free(filter);
}

/* Only its own processes are read, unless another list wants them all. */
static void want(const struct view *view, struct wants *wants, bool in_sight)
{
	const struct files_view *own = (const struct files_view *)view;
	const struct table_def *files = view->list->table->def;
	uint32_t slot = owner_slot(view);

	if (slot == NONE)
		return;
	demand_field(wants->demand, files, files->key, REACH_ALL);
	demand_field(wants->demand, files, view->list->owner.link.field, REACH_ALL);
	wants->demand->tables[files->index].only_pids = true;
	if (view->list->owner.table == own->tasks)
		want_process(wants->demand, row_key_number(own->tasks, slot));
	else
		want_members(own, slot, wants->demand);
	if (in_sight)
		wants_sight(wants, view->list);
}

static void put_name(const struct view *view, struct buf *out)
{
	buf_printf(out, _("Files of %s"), ((const struct files_view *)view)->name);
}

static void draw_hints(struct ui *ui, const struct view *view, struct pen *footer)
{
	(void)ui;
	(void)view;
	hints_draw(footer,
		   (const char *[]){ K_("Esc"), K_("back"), "l", K_("all files"), K_("Enter"),
				     K_("open"), "/", K_("search"), "\\", K_("filter"), "<>",
				     K_("sort"), "?", K_("help"), "q", K_("quit"), NULL });
}

static void release(struct view *view)
{
	pane_free(view->list);
	free(((struct files_view *)view)->name);
}

static const struct view_ops ops = { .draw = draw,
				     .want = want,
				     .put_name = put_name,
				     .draw_hints = draw_hints,
				     .release = release };

/* The slot of the process in a row's field `pid`, which a thread or a socket has; or NONE. */
static uint32_t process_of(const struct table *tasks, const struct table *table, uint32_t slot)
{
	const struct field *field = schema_field(table->def, "pid");
	uint64_t pid = field && !field->formula ? link_key(table, slot, field) : MISSING;

	if (table == tasks)
		return slot;
	table_for_each(task, tasks)
		if (pid != MISSING && row_key_number(tasks, task) == pid)
			return task;
	return NONE;
}

static void remove_column(struct pane *pane, const char *name)
{
	struct selector selector = { .field = schema_field(pane->table->def, name) };
	uint32_t at = columns_find(&pane->columns, &selector, STYLE_FIGURE);

	if (at != NONE)
		columns_remove(&pane->columns, at);
}

/* NULL if no files go with that row. */
static struct view *view_new(const struct table *tasks, const struct table *table, uint32_t slot,
			     const struct pane *all)
{
	struct pane *pane = pane_new_owned(table, table->rows[slot].id, all);

	if (!pane)
		return NULL;
	struct files_view *own = mem_zero(1, sizeof(*own));

	/* The key tells the rows apart here, and these would say the same in each. */
	columns_insert(&pane->columns, 0,
		       (struct column_choice){ .selector.field = all->table->def->key });
	remove_column(pane, "fd");
	remove_column(pane, "container");
	if (table == tasks) {
		remove_column(pane, "comm");
		remove_column(pane, "user");
	}
	row_put_name(scratch_clear(), table, slot);
	*own = (struct files_view){ { .ops = &ops, .list = pane },
				    tasks,
				    mem_string(buf_text(&scratch)),
				    table->store->frame };
	return &own->view;
}

static struct view *view_for_target(struct ui *ui, const struct pane *all)
{
	const struct table *tasks = store_table_for(ui->workspace->store, TABLE_PROCESSES), *table;
	uint32_t slot = ui_target(ui, &table);

	if (!tasks || slot == NONE || ui_view(ui)->ops == &ops)
		return NULL;
	uint32_t task = process_of(tasks, table, slot);
	struct view *of_cgroup =
		sum_rules_path(table->def) ? view_new(tasks, table, slot, all) : NULL;

	return of_cgroup || task == NONE ? of_cgroup : view_new(tasks, tasks, task, all);
}

void files_view_open(struct ui *ui)
{
	const struct table *files = store_table(ui->workspace->store, "file");
	struct pane *all = files ? ui->workspace->panes[files->def->index] : NULL;

	if (!all) {
		ui_say(ui, true, _("These samples have no table of open files."));
		return;
	}
	struct view *view = view_for_target(ui, all);

	if (view || ui_pane(ui) != all)
		workspace_open(ui->workspace, view ? view : list_view_new(all));
}
