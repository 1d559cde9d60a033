#include "tui/views/flame.h"

#include <stdio.h>
#include <string.h>

#include "tui/actions/targets.h"
#include "tui/overlays/prompt.h"
#include "tui/term/hints.h"
#include "tui/term/scroll.h"
#include "tui/views/flame_parts.h"
#include "tui/wants.h"

static const struct call *call_of(const struct flame *flame, const struct box *box)
{
	return &flame->profile.calls.at[box->call];
}

static void start_anew(struct flame *flame)
{
	static uint32_t last_serial;

	flame->request.serial = ++last_serial;
	flame->zoomed = flame->selected = 0;
	flame->hidden_levels = flame->list_cursor = flame->read_in = 0;
}

static void choose_machine(struct flame *flame)
{
	flame->request = (struct profile_request){ .kind = PROFILE_MACHINE };
	flame->tasks = NULL;
	snprintf(flame->name, sizeof(flame->name), "%s", _("the machine"));
}

/* Up is the caller, down the widest callee, and sideways the next on that level. */
static bool is_better(const struct flame *flame, const struct box *from, int key,
		      const struct box *box, const struct box *best)
{
	if (key == SPECIAL(KEY_UP))
		return box->call == call_of(flame, from)->caller;
	if (key == SPECIAL(KEY_DOWN))
		return call_of(flame, box)->caller == from->call &&
		       (!best || box->width > best->width);
	if (key == SPECIAL(KEY_LEFT))
		return box->depth == from->depth && box->x < from->x;
	return box->depth == from->depth && box->x > from->x && !best;
}

static void move_selection(struct flame *flame, int key)
{
	const struct box *from = flame_selected(flame), *best = NULL;

	for (size_t i = 0; i < flame->boxes.count; i++)
		if (is_better(flame, from, key, &flame->boxes.at[i], best))
			best = &flame->boxes.at[i];
	if (best || from)
		flame->selected = call_of(flame, best ? best : from)->key;
}

/* Whether `one` comes first, among matches: by their samples, the most first. */
static bool precedes(const struct call *one, const struct call *other)
{
	return one->samples != other->samples ? one->samples > other->samples
					      : one->key < other->key;
}

/* The first match; or the first after `after`, unless that is NULL. */
static const struct call *find_match(const struct flame *flame, const struct call *after)
{
	const struct call *found = NULL;

	for (size_t i = 1; flame->profile.samples && i < flame->profile.calls.count; i++) {
		const struct call *call = &flame->profile.calls.at[i];

		if (flame_matches(flame, call) && (!after || precedes(after, call)) &&
		    (!found || precedes(call, found)))
			found = call;
	}
	return found;
}

/* If the call is out of sight, the zoom changes so that it is not. */
static void reveal(struct flame *flame, const struct workspace *workspace, const struct call *call)
{
	const uint64_t zooms[] = { flame->zoomed, 0, call->key };

	flame->selected = call->key;
	for (size_t i = 0; i < COUNT_OF(zooms); i++) {
		flame->zoomed = zooms[i];
		flame_refresh(flame, workspace);
		const struct box *box = flame_selected(flame);

		if (box && call_of(flame, box) == call)
			return;
	}
}

static bool go_to_match(struct ui *ui, struct flame *flame, bool next)
{
	const struct box *box = next ? flame_selected(flame) : NULL;
	const struct call *from =
		box && flame_matches(flame, call_of(flame, box)) ? call_of(flame, box) : NULL;
	const struct call *found = find_match(flame, from);

	found = found ? found : find_match(flame, NULL);
	if (found)
		reveal(flame, ui->workspace, found);
	return found;
}

static bool search_preview(struct ui *ui, const char *text, struct error *error)
{
	struct flame *flame = (struct flame *)ui_view(ui);

	(void)error;
	settings_set_text(&flame->search, *text ? text : NULL);
	flame->in_list = false;
	return true;
}

static bool search_accept(struct ui *ui, const char *text, struct error *error)
{
	struct flame *flame = (struct flame *)ui_view(ui);

	search_preview(ui, text, error);
	flame_refresh(flame, ui->workspace);
	if (*text && !go_to_match(ui, flame, false))
		ui_say(ui, true, _("Nothing has '%s'."), text);
	return true;
}

/* Returns false if there is nothing left to go back from but the view itself. */
static bool go_back(struct flame *flame)
{
	if (flame->in_list)
		flame->in_list = false;
	else if (flame->zoomed)
		flame->zoomed = 0;
	else if (flame->search)
		settings_set_text(&flame->search, NULL);
	else
		return false;
	return true;
}

static bool take_move(struct ui *ui, struct flame *flame, int key)
{
	const struct box *box = flame_selected(flame);

	if (key == KEY_RETURN && flame->in_list) {
		go_to_match(ui, flame, false);
		flame->in_list = false;
	} else if (flame->in_list) {
		return scroll_by_key(key, &flame->list_cursor, (int)flame->profile.functions.count,
				     MAX(flame->list_height, 1));
	} else if (key == KEY_RETURN) {
		flame->zoomed = flame->selected = box ? call_of(flame, box)->key : 0;
	} else if (key == KEY_WHEEL_UP || key == KEY_WHEEL_DOWN) {
		move_selection(flame, key == KEY_WHEEL_UP ? SPECIAL(KEY_UP) : SPECIAL(KEY_DOWN));
	} else if (key == SPECIAL(KEY_UP) || key == SPECIAL(KEY_DOWN) || key == SPECIAL(KEY_LEFT) ||
		   key == SPECIAL(KEY_RIGHT)) {
		move_selection(flame, key);
	} else {
		return false;
	}
	return true;
}

static bool can_start(const struct workspace *workspace, struct error *error)
{
	if (source_is_finite(workspace->source))
		return FAIL(error, _("this is a recording"));
	if (source_is_rewound(workspace->source))
		return FAIL(error, _("this is the past; Z goes back to the present"));
	return store_table(workspace->store, "call") ||
	       FAIL(error, _("that drilltop has no profiler"));
}

/* Once its row has gone, the PID may be another process's. */
static void restart(struct ui *ui, struct flame *flame, bool for_machine)
{
	struct error why_not;

	if (!can_start(ui->workspace, &why_not)) {
		ui_say(ui, true, _("Cannot profile: %s."), why_not.text);
	} else if (!for_machine && flame->tasks && table_find(flame->tasks, flame->task) == NONE) {
		ui_say(ui, true, _("Cannot profile: %s."), _("it has exited"));
	} else {
		if (for_machine)
			choose_machine(flame);
		start_anew(flame);
	}
}

static bool take_key(struct ui *ui, struct view *view, int key)
{
	static const struct prompt_ops searching = { search_accept, search_preview, NULL, NULL };
	struct flame *flame = (struct flame *)view;

	flame_refresh(flame, ui->workspace);
	if (key == 'n' && flame->search) {
		flame->in_list = false;
		go_to_match(ui, flame, true);
	} else if (key == '/' || key == 'n' || key == SPECIAL(KEY_F(3))) {
		prompt_open(ui, _("Search:"), NULL, _("part of a function's name"), &searching);
	} else if (key == 'f') {
		flame->in_list = !flame->in_list;
	} else if (key == 'p' || key == 'A') {
		restart(ui, flame, key == 'A');
	} else {
		return key == KEY_ESCAPE || key == KEY_ERASE ? go_back(flame)
							     : take_move(ui, flame, key);
	}
	return true;
}

static void want(const struct view *view, struct wants *wants, bool in_sight)
{
	const struct flame *flame = (const struct flame *)view;

	(void)in_sight;
	if (flame->request.serial > wants->demand->profile.serial)
		profile_demand(flame->schema, &flame->request, wants->demand);
}

static void put_name(const struct view *view, struct buf *out)
{
	buf_printf(out, _("Profile of %s"), ((const struct flame *)view)->name);
}

static void draw_hints(struct ui *ui, const struct view *view, struct pen *footer)
{
	bool in_list = ((const struct flame *)view)->in_list;

	(void)ui;
	hints_draw(footer,
		   (const char *[]){ K_("Esc"), K_("back"), K_("Enter"),
				     in_list ? K_("show") : K_("zoom"), "/", K_("search"), "f",
				     in_list ? K_("graph") : K_("functions"), "p", K_("restart"),
				     "A", K_("machine"), "q", K_("quit"), NULL });
}

static void release(struct view *view)
{
	struct flame *flame = (struct flame *)view;

	profile_free(&flame->profile);
	free(flame->boxes.at);
	free(flame->search);
}

static bool choose_cgroup(struct flame *flame, const struct table *table, uint32_t slot,
			  struct error *error)
{
	const char *path = value_text(table, slot, schema_field(table->def, "path"));
	const char *label = value_text(table, slot, table->def->label);

	if (!profile_choose_cgroup(&flame->request, path, error))
		return false;
	snprintf(flame->name, sizeof(flame->name), "%s", label ? label : path);
	return true;
}

static bool choose(struct flame *flame, struct ui *ui, struct error *error)
{
	const struct table *table;
	uint32_t slot = ui_target(ui, &table);
	struct target task;

	if (!can_start(ui->workspace, error))
		return false;
	choose_machine(flame);
	if (slot == NONE)
		return true;
	if (table == store_table(ui->workspace->store, "cgroup") ||
	    table == store_table(ui->workspace->store, "container"))
		return choose_cgroup(flame, table, slot, error);
	if (target_of_row(&task, table, slot)) {
		flame->request.kind = task.process.thread ? PROFILE_THREAD : PROFILE_PROCESS;
		flame->tasks = table;
		flame->task = table->rows[slot].id;
		flame->request.id = (uint64_t)task.process.pid;
		snprintf(flame->name, sizeof(flame->name), "%s", task.name);
	}
	return true;
}

void flame_open(struct ui *ui)
{
	static const struct view_ops ops = {
		.draw = flame_draw,
		.key = take_key,
		.want = want,
		.put_name = put_name,
		.draw_hints = draw_hints,
		.release = release,
	};
	struct flame *flame = mem_zero(1, sizeof(*flame));
	struct error why_not;

	if (!choose(flame, ui, &why_not)) {
		ui_say(ui, true, _("Cannot profile: %s."), why_not.text);
		free(flame);
		return;
	}
	flame->view.ops = &ops;
	flame->schema = ui->workspace->store->schema;
	flame->width = COLS;
	start_anew(flame);
	workspace_open(ui->workspace, &flame->view);
}
