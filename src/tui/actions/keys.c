#include "tui/actions/keys.h"

#include <string.h>

#include "output/cell.h"
#include "tui/action.h"
#include "tui/actions/actions.h"
#include "tui/follow.h"
#include "tui/list/cursor.h"
#include "tui/overlays/chooser.h"
#include "tui/overlays/finder.h"
#include "tui/overlays/findings.h"
#include "tui/overlays/help.h"
#include "tui/overlays/prompt.h"
#include "tui/views/environment.h"
#include "tui/views/files.h"
#include "tui/views/graph.h"
#include "tui/views/totals.h"

#define F(number) SPECIAL(KEY_F(number))

static void act_help(struct ui *ui, int key);
static void act_find(struct ui *ui, int key);

static void act_graph(struct ui *ui, int key)
{
	(void)key;
	graph_open(ui);
}

static void act_environment(struct ui *ui, int key)
{
	(void)key;
	environment_open(ui);
}

static void act_files(struct ui *ui, int key)
{
	(void)key;
	files_view_open(ui);
}

static void act_follow(struct ui *ui, int key)
{
	(void)key;
	follow_toggle(ui);
}

/* In top, E is for the machine's memory and e for that of processes. Here E is for both. */
static void act_memory_unit(struct ui *ui, int key)
{
	static const char units[] = "KMGT";
	char now = cell_scales().machine;
	const char *found = strchr(units, now);
	const char *next = !now ? units : found ? found + 1 : "";

	(void)key;
	cell_set_scales((struct memory_scales){ *next, *next });
	if (*next)
		ui_say(ui, false, _("Memory is shown in %ciB."), *next);
	else
		ui_say(ui, false, _("Memory is shown in the unit that suits each figure."));
}

static void act_columns(struct ui *ui, int key)
{
	(void)key;
	chooser_open(ui);
}

static void act_findings(struct ui *ui, int key)
{
	(void)key;
	findings_open(ui);
}

static bool set_interval(struct ui *ui, const char *text, struct error *error)
{
	return !*text || settings_parse_delay(text, &ui->workspace->settings->delay, error);
}

static void act_interval(struct ui *ui, int key)
{
	static const struct prompt_ops ops = { .accept = set_interval };

	(void)key;
	prompt_open(ui, _("Interval:"), NULL, _("as in 2, 0.5 or 500ms"), &ops);
}

static void act_save(struct ui *ui, int key)
{
	struct error outcome;

	(void)key;
	workspace_collect_settings(ui->workspace);
	bool saved = ui->workspace->options->save(ui->workspace->options->save_context,
						  ui->workspace->settings, &outcome);

	ui_say(ui, !saved, "%s", outcome.text);
}

static void act_redraw(struct ui *ui, int key)
{
	(void)key;
	for (int half = 0; half < 2; half++) {
		const struct view *view = ui->workspace->halves[half].view;

		if (view && view->list)
			texts_free(&view->list->texts);
	}
	for (uint32_t i = 0; i < ui->workspace->store->schema->table_count; i++)
		if (ui->workspace->panes[i])
			texts_free(&ui->workspace->panes[i]->texts);
	terminal_resize();
}

static void act_quit(struct ui *ui, int key)
{
	(void)key;
	ui->quit = true;
}

/* In the order of the help. Its first page at 80 by 24 ends before "Show". */
/* clang-format off */
static const struct action actions[] = {
	{ N_("First steps"), "w", N_("what is wrong"), act_findings, false, { 'w' } },
	{ NULL, "0-9", N_("a pane; again, the next"), act_pane, false,
	  { '0', '1', '2', '3', '4', '5', '6', '7', '8', '9' } },
	{ NULL, N_("Up Down"), N_("select a row; PgUp PgDn"), act_move, false,
	  { SPECIAL(KEY_UP), SPECIAL(KEY_DOWN), SPECIAL(KEY_PPAGE), SPECIAL(KEY_NPAGE),
	    SPECIAL(KEY_HOME), SPECIAL(KEY_END) } },
	{ NULL, N_("Enter"), N_("unfold, or open"), act_open, true, { KEY_RETURN } },
	{ NULL, N_("Esc"), N_("back; clear filter, tags"), act_back, false, { KEY_ESCAPE, KEY_ERASE } },
	{ NULL, "g", N_("graph and histogram"), act_graph, false, { 'g' } },
	{ NULL, ":", N_("find a pane, column or key"), act_find, false, { ':' } },
	{ NULL, "? h F1", N_("this help"), act_help, false, { '?', 'h', F(1) } },
	{ NULL, "q F10", N_("quit"), act_quit, false, { 'q', F(10) } },

	{ N_("Choose rows"), "/ F3", N_("search"), act_search, true, { '/', F(3) } },
	{ NULL, "n", N_("the next match"), act_search_next, true, { 'n' } },
	{ NULL, "\\ F4", N_("filter, as in rss > 1G"), act_filter, true, { '\\', F(4), 'o' } },
	{ NULL, "u", N_("one user"), act_user, true, { 'u' } },
	{ NULL, "i K", N_("idle rows; kernel threads"), act_toggle, false, { 'i', 'K' } },
	{ NULL, "H", N_("threads"), act_threads, false, { 'H' } },
	{ NULL, "t F5", N_("tree"), act_toggle, false, { 't', F(5), 'V' } },
	{ NULL, "G", N_("group by a column"), act_group, true, { 'G' } },
	{ NULL, "F", N_("follow the process"), act_follow, false, { 'F' } },

	{ N_("Sort"), "P M T N", N_("by CPU, memory, time, PID"), act_sort_named, true,
	  { 'P', 'M', 'T', 'N' } },
	{ NULL, "< >", N_("by the next column"), act_sort_step, true, { '<', '>', ',', '.' } },
	{ NULL, "F6", N_("by any column"), act_sort_menu, true, { F(6) } },
	{ NULL, "R I", N_("reverse"), act_reverse, true, { 'R', 'I' } },

	{ N_("Time"), "Z", N_("pause; go live, or play"), act_pause, false, { 'Z' } },
	{ NULL, "[ ] { }", N_("step a sample; a minute"), act_step, false, { '[', ']', '{', '}' } },
	{ NULL, "^", N_("the sort column's peak"), act_peak, true, { '^' } },
	{ NULL, "J", N_("go to a time"), act_go_to, false, { 'J' } },
	{ NULL, "m", N_("mark, and show changes"), act_mark, true, { 'm' } },
	{ NULL, "S", N_("save the past to a file"), act_save_past, false, { 'S' } },

	{ N_("Act"), N_("Space U"), N_("tag a row; untag all"), act_tag, true, { ' ', 'U' } },
	{ NULL, "k F9", N_("send a signal"), act_signal, false, { 'k', F(9) } },
	{ NULL, "r F7 F8", N_("renice; by -1; by +1"), act_renice, false, { 'r', F(7), F(8) } },
	{ NULL, "a", N_("CPU affinity, I/O priority"), act_scheduling, false, { 'a' } },

	{ N_("Show"), "v", N_("a row's page; field names"), act_page, false, { 'v' } },
	{ NULL, "c", N_("command lines"), act_commands, false, { 'c' } },
	{ NULL, "e", N_("environment"), act_environment, false, { 'e' } },
	{ NULL, "l", N_("open files; again, all"), act_files, false, { 'l' } },
	{ NULL, "- +", N_("fold or unfold"), act_fold, true, { '-', '+', '=' } },
	{ NULL, "f F2", N_("choose columns"), act_columns, true, { 'f', F(2) } },
	{ NULL, "E", N_("the unit of memory"), act_memory_unit, false, { 'E' } },
	{ NULL, "x", N_("trace latency and sleep"), act_trace, false, { 'x' } },

	{ N_("Screen"), N_("Left Right"), N_("scroll sideways"), act_sideways, false,
	  { SPECIAL(KEY_LEFT), SPECIAL(KEY_RIGHT) } },
	{ NULL, "|", N_("split the screen"), act_split, false, { '|' } },
	{ NULL, N_("Tab"), N_("next digit, or other half"), act_tab, false,
	  { KEY_TAB, SPECIAL(KEY_BTAB) } },
	{ NULL, "d s", N_("set the interval"), act_interval, false, { 'd', 's' } },
	{ NULL, "W", N_("save settings"), act_save, false, { 'W' } },
	{ NULL, N_("Ctrl-L"), N_("draw again"), act_redraw, false, { CONTROL('l') } },
	{ 0 },
};

static const struct key_name key_names[] = {
	{ SPECIAL(KEY_UP), NULL, NULL }, { SPECIAL(KEY_LEFT), NULL, NULL }, { '0', NULL, NULL },
	{ KEY_TAB, NULL, NULL }, { ':', NULL, NULL },
	{ 'i', "i", N_("hide or show idle rows") },
	{ 'K', "K", N_("hide kernel threads") },
	{ '[', "[", N_("rewind a sample") },
	{ ']', "]", N_("forward a sample") },
	{ '{', "{", N_("rewind a minute") },
	{ '}', "}", N_("forward a minute") },
	{ '^', "^", N_("rewind to the peak") },
	{ 'P', "P", N_("sort by CPU") },
	{ 'M', "M", N_("sort by memory") },
	{ 'T', "T", N_("sort by time") },
	{ 'N', "N", N_("sort by PID or name") },
	{ '>', ">", N_("sort by the next column") },
	{ F(6), "F6", N_("sort by any column") },
	{ 'R', "R", N_("reverse the order") },
	{ ' ', N_("Space"), N_("tag a row") },
	{ 'U', "U", N_("untag all rows") },
	{ 'k', "k", N_("kill, or send a signal") },
	{ 'r', "r", N_("renice") },
	{ 'l', "l", N_("open files, as lsof") },
	{ '-', "-", N_("fold") },
	{ '+', "+", N_("unfold") },
	{ 0 },
};
/* clang-format on */

static void act_help(struct ui *ui, int key)
{
	(void)key;
	help_open(ui, actions);
}

static const struct action *find_action(int key)
{
	for (const struct action *action = actions; action->run; action++)
		for (int i = 0; i < ACTION_KEYS; i++)
			if (action->keys[i] == key)
				return action;
	return NULL;
}

static void press(struct ui *ui, int key)
{
	struct view *view = ui_view(ui);
	const struct action *action = find_action(key);

	if (view->ops->key && view->ops->key(ui, view, key))
		return;
	if (key == KEY_WHEEL_UP || key == KEY_WHEEL_DOWN)
		act_move(ui, key);
	else if (!action)
		ui_say(ui, true, _("That key does nothing here; ? lists the keys."));
	else if (action->needs_list && !view->list)
		ui_say(ui, true, _("That key is for a list of rows."));
	else
		action->run(ui, key);
}

static void act_find(struct ui *ui, int key)
{
	(void)key;
	finder_open(ui, actions, key_names, press);
}

/* Moves the focus to the mouse. Returns the key that is left to press, or KEY_NONE. */
static int take_mouse(struct ui *ui, struct input input)
{
	for (int half = 0; half < 2; half++)
		if (rect_has(ui->half_areas[half], input.x, input.y))
			ui->workspace->focus = half;
	if (input.key != KEY_CLICK)
		return input.key;
	/* What was drawn last is on top. */
	for (size_t i = ui->hotspots.count; i-- > 0;) {
		const struct hotspot *spot = &ui->hotspots.at[i];

		if (rect_has(spot->area, input.x, input.y))
			return spot->click ? spot->click(ui, spot, input) : spot->key;
	}
	return KEY_NONE;
}

void keys_handle(struct ui *ui, struct input input)
{
	ui->message.text[0] = '\0';
	/* An earlier key of the same burst may have changed the list. */
	follow_update(ui);
	if (workspace_is_ready(ui->workspace) && ui_pane(ui))
		pane_refresh(ui_pane(ui));
	if (ui->overlay) {
		ui->overlay->key(ui, ui->overlay, input);
	} else {
		int key = input.key >= KEY_CLICK ? take_mouse(ui, input) : input.key;

		if (key != KEY_NONE)
			press(ui, key);
	}
	ui_release_closed(ui);
}
