#include "tui/actions.h"

#include "base/text.h"
#include "tui/overlays.h"

#define F(number) SPECIAL(KEY_F(number))

static void act_overlay(struct ui *ui, int key)
{
	(key == 'g' ? graph_open : key == 'f' || key == F(2) ? chooser_open : help_open)(ui);
}

static bool set_interval(struct ui *ui, const char *text, struct error *error)
{
	return !*text || settings_parse_delay(text, &ui->settings->delay, error);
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
	ui_collect_settings(ui);
	bool saved = ui->options->save(ui->options->save_context, ui->settings, &outcome);

	ui_say(ui, !saved, "%s", outcome.text);
}

static void act_redraw(struct ui *ui, int key)
{
	(void)key;
	for (int half = 0; half < 2; half++)
		if (ui->halves[half])
			texts_free(&ui->halves[half]->texts);
	for (uint32_t i = 0; i < ui->store->schema->table_count; i++)
		texts_free(&ui->panes[i]->texts);
	terminal_resize();
}

static void act_quit(struct ui *ui, int key)
{
	(void)key;
	ui->quit = true;
}

/* clang-format off */
const struct action actions[] = {
	{ N_("Move"), N_("Up Down"), N_("select; PgUp PgDn Home End"), act_move, false,
	  { SPECIAL(KEY_UP), SPECIAL(KEY_DOWN), SPECIAL(KEY_PPAGE), SPECIAL(KEY_NPAGE),
	    SPECIAL(KEY_HOME), SPECIAL(KEY_END) } },
	{ NULL, N_("Left Right"), N_("scroll sideways"), act_sideways, false,
	  { SPECIAL(KEY_LEFT), SPECIAL(KEY_RIGHT) } },
	{ NULL, N_("Enter"), N_("unfold, or open"), act_open, true, { KEY_RETURN } },
	{ NULL, N_("Esc"), N_("back; clear filter, tags"), act_back, false, { KEY_ESCAPE, KEY_ERASE } },
	{ NULL, "1-9 0", N_("a pane; the whole system"), act_pane, false,
	  { '0', '1', '2', '3', '4', '5', '6', '7', '8', '9' } },
	{ NULL, N_("Tab"), N_("next pane, or other half"), act_tab, false,
	  { KEY_TAB, SPECIAL(KEY_BTAB) } },
	{ NULL, "|", N_("split the screen"), act_split, false, { '|' } },

	{ N_("Find"), "/ F3", N_("search"), act_search, true, { '/', F(3) } },
	{ NULL, "n", N_("the next match"), act_search_next, true, { 'n' } },
	{ NULL, "\\ F4", N_("filter, as in rss > 1G"), act_filter, true, { '\\', F(4), 'o' } },
	{ NULL, "u", N_("one user"), act_user, true, { 'u' } },
	{ NULL, "i K", N_("idle rows; kernel threads"), act_toggle, false, { 'i', 'K' } },
	{ NULL, "w", N_("what is wrong"), act_findings, false, { 'w' } },

	{ N_("Time"), "Z", N_("pause; go live, or play"), act_pause, false, { 'Z' } },
	{ NULL, "[ ] { }", N_("step a sample; a minute"), act_step, false, { '[', ']', '{', '}' } },
	{ NULL, "^", N_("the sort column's peak"), act_peak, true, { '^' } },
	{ NULL, "J", N_("go to a time"), act_go_to, false, { 'J' } },
	{ NULL, "S", N_("save the past to a file"), act_save_past, false, { 'S' } },

	{ N_("Sort"), "P M T N", N_("by CPU, memory, time, PID"), act_sort_named, true,
	  { 'P', 'M', 'T', 'N' } },
	{ NULL, "< >", N_("by the next column"), act_sort_step, true, { '<', '>', ',', '.' } },
	{ NULL, "F6", N_("by any column"), act_sort_menu, true, { F(6) } },
	{ NULL, "R I", N_("reverse"), act_reverse, true, { 'R', 'I' } },

	{ N_("Act"), N_("Space U"), N_("tag a row; untag all"), act_tag, true, { ' ', 'U' } },
	{ NULL, "k F9", N_("send a signal"), act_signal, false, { 'k', F(9) } },
	{ NULL, "r F7 F8", N_("renice; by -1; by +1"), act_renice, false, { 'r', F(7), F(8) } },

	{ N_("Show"), "t F5 c", N_("tree; full command"), act_toggle, false, { 't', F(5), 'V', 'c' } },
	{ NULL, "- +", N_("fold or unfold"), act_fold, true, { '-', '+', '=' } },
	{ NULL, "H", N_("threads"), act_threads, false, { 'H' } },
	{ NULL, "g", N_("graph and histogram"), act_overlay, false, { 'g' } },
	{ NULL, "x", N_("trace latency and sleep"), act_trace, false, { 'x' } },
	{ NULL, "f F2", N_("choose columns"), act_overlay, true, { 'f', F(2) } },
	{ NULL, "d s", N_("set the interval"), act_interval, false, { 'd', 's' } },
	{ NULL, "W", N_("save settings"), act_save, false, { 'W' } },
	{ NULL, N_("Ctrl-L"), N_("draw again"), act_redraw, false, { CONTROL('l') } },
	{ NULL, "? h F1", N_("this help"), act_overlay, false, { '?', 'h', F(1) } },
	{ NULL, "q F10", N_("quit"), act_quit, false, { 'q', F(10) } },
	{ 0 },
};
/* clang-format on */

static const struct action *find_action(int key)
{
	for (const struct action *action = actions; action->run; action++)
		for (int i = 0; i < ACTION_KEYS; i++)
			if (action->keys[i] == key)
				return action;
	return NULL;
}

void actions_handle(struct ui *ui, struct input input)
{
	const struct action *action = find_action(input.key);

	ui->message.text[0] = '\0';
	/* An earlier key of the same burst may have changed the list. */
	if (ui_is_ready(ui))
		pane_refresh(ui_pane(ui));
	if (ui->overlay)
		ui->overlay->key(ui, ui->overlay, input);
	else if (input.key >= KEY_CLICK)
		act_mouse(ui, input);
	else if (!action)
		ui_say(ui, true, _("That key does nothing here; ? lists the keys."));
	else if (action->needs_list && !ui_pane(ui)->table)
		ui_say(ui, true, _("That key is for a list of rows."));
	else
		action->run(ui, input.key);
	ui_release_closed(ui);
}

struct hint {
	const char *label, *what;
	int key;
	int rank; /* the lowest stay longest on a narrow screen; below 0, it does not apply */
};

void actions_draw_hints(struct ui *ui, struct pen *footer)
{
	const struct pane *pane = ui_pane(ui);
	const struct table_def *table = (pane->table ? pane->table : pane->subject_table)->def;
	bool list = pane->table, acts = schema_field(table, "nice") && !ui->options->readonly &&
					!source_is_rewound(ui->source);
	const struct hint hints[] = {
		{ K_("Esc"), K_("back"), KEY_ESCAPE, pane->under ? 1 : -1 },
		{ K_("Enter"), K_("open"), KEY_RETURN, list ? 2 : -1 },
		{ "g", K_("graph"), 'g', 3 },
		{ "Z", !ui->source->live ? K_("play") : K_("live"), 'Z',
		  source_is_rewound(ui->source) ? 1 : -1 },
		{ "[]", K_("rewind"), '[', source_is_rewound(ui->source) ? 1 : 5 },
		{ "^", K_("peak"), '^', list && source_is_rewound(ui->source) ? 2 : -1 },
		{ "/", K_("search"), '/', list ? 4 : -1 },
		{ "\\", K_("filter"), '\\', list ? 4 : -1 },
		{ "<>", K_("sort"), F(6), list ? 4 : -1 },
		{ "+-", K_("fold"), '+',
		  list && !pane->under && (pane->nest_count || table->spec.flags & TABLE_TREE)
			  ? 6
			  : -1 },
		{ "t", K_("tree"), 't', list && names_reference(table, table) ? 8 : -1 },
		{ "H", K_("threads"), 'H', acts && !pane->under ? 9 : -1 },
		{ "u", K_("user"), 'u', acts && !pane->under ? 11 : -1 },
		{ "k", K_("signal"), 'k', acts ? 6 : -1 },
		{ "r", K_("renice"), 'r', acts ? 11 : -1 },
		{ "f", K_("columns"), 'f', list ? 7 : -1 },
		{ "|", K_("split"), '|', 10 },
		{ "?", K_("help"), '?', 0 },
		{ "q", K_("quit"), 'q', 0 },
	};
	int limit = 0;

	for (int needed = 0; limit <= 11; limit++) {
		for (size_t i = 0; i < COUNT_OF(hints); i++)
			if (hints[i].rank == limit)
				needed +=
					text_width(hints[i].label) + text_width(hints[i].what) + 3;
		if (needed > pen_room(footer) + 1)
			break;
	}
	for (size_t i = 0; i < COUNT_OF(hints); i++) {
		int x = footer->x;

		if (hints[i].rank < 0 || hints[i].rank >= limit)
			continue;
		draw_hints(footer, (const char *[]){ hints[i].label, hints[i].what, NULL });
		ARRAY_PUSH(ui->hotspots, (struct hotspot){ { x, footer->y, footer->x - x, 1 },
							   SPOT_KEY,
							   ui->focus,
							   hints[i].key,
							   NULL });
	}
}
