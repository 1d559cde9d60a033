#include "tui/overlays/finder.h"

#include <string.h>

#include "base/text.h"
#include "query/totals.h"
#include "tui/list/cursor.h"
#include "tui/overlays/matches.h"
#include "tui/overlays/prompt.h"
#include "tui/term/scroll.h"
#include "tui/views/page.h"

enum { KIND_WIDTH = 8, PLACE_WIDTH = 12, NAME_WIDTH = 24, BOX_WIDTH = 116, BOX_LINES = 16 };

/* Only one overlay is open at a time. */
static struct {
	const struct action *actions;
	const struct key_name *names;
	void (*press)(struct ui *ui, int key);
	int cursor, top;
} finder;

static struct matches find(const struct ui *ui, const char *text)
{
	struct matches matches = matches_find(ui->workspace, finder.actions, finder.names, text);

	finder.cursor = CLAMP(finder.cursor, 0, (int)matches.count - 1);
	return matches;
}

static void draw_match(const struct match *match, struct pen pen)
{
	static const char *const kinds[] = { N_("pane"), N_("key"), N_("column") };

	pen_fill(&pen, INK_PLAIN);
	struct pen name = pen_take(
		&pen, *match->help ? NAME_WIDTH : MAX(NAME_WIDTH, text_width(match->name) + 1));
	struct pen kind = pen_take(&pen, KIND_WIDTH), place = pen_take(&pen, PLACE_WIDTH);

	name.end--;
	pen_text(&name, INK_PLAIN, match->name);
	pen_text(&kind, INK_DIM, _(kinds[match->kind]));
	pen_text(&place, INK_LABEL, match->place ? match->place : match->digit);
	pen_text(&pen, INK_DIM, match->help);
}

static void draw(struct ui *ui, const char *text, struct rect body)
{
	struct matches matches = find(ui, text);
	int count = (int)matches.count, lines = CLAMP(count, 1, BOX_LINES);
	int height = MIN(lines + 2, body.height);

	/* It stands on the prompt. */
	body = (struct rect){ body.x, body.y + body.height - height, MIN(body.width, BOX_WIDTH),
			      height };
	buf_printf(scratch_clear(), P_("%d match", "%d matches", count), count);
	struct rect inside = canvas_box(body, BOX_WIDTH, lines, scratch.data);

	finder.top = CLAMP(finder.top, finder.cursor - inside.height + 1, finder.cursor);
	finder.top = CLAMP(finder.top, 0, count - inside.height);
	for (int line = 0; line < inside.height && finder.top + line < count; line++) {
		struct pen pen = pen_at(inside, line);

		pen.selected = finder.top + line == finder.cursor;
		draw_match(&matches.at[finder.top + line], pen);
	}
	free(matches.at);
}

static void show_pane(struct workspace *workspace, const char *name)
{
	struct tab *tab = workspace_tab(workspace, name);

	if (tab->threads)
		workspace->settings->threads = strcmp(tab->name, name) != 0;
	workspace_show_afresh(workspace, tab);
}

/* A counter is shown as its rate, unless the pane has its total already. */
static struct selector selector_for(const struct pane *pane, const struct field *field)
{
	struct selector selector = { field, OP_VALUE, field->spec.kind == KIND_VECTOR ? NONE : 0,
				     OVER_NOW };

	if (field_counts(field) && field->spec.unit != UNIT_NS &&
	    columns_find(&pane->columns, &selector, STYLE_FIGURE) == NONE)
		selector.op = OP_RATE;
	return selector;
}

/* The field itself, or among groups its sum. NULL if the open list has neither. */
static const struct field *field_in_open_list(struct ui *ui, const struct match *match)
{
	if (!ui_pane(ui) || totals_origin(ui_part(ui)->table) != match->table)
		return NULL;
	struct totals *totals = totals_of(ui_part(ui)->table);

	return totals ? totals_field_for(totals->schema, match->field) : match->field;
}

/* Turns the open page to the field. Else adds it to the open list or its own pane, and sorts. */
static void show_column(struct ui *ui, const struct match *match)
{
	const struct field *field = field_in_open_list(ui, match);

	if (!field && page_table(ui_view(ui)) != match->table)
		show_pane(ui->workspace, match->tab);
	if (page_table(ui_view(ui)) == match->table) {
		page_turn_to(ui_view(ui), match->field);
		return;
	}
	if (!ui_pane(ui))
		return;
	struct pane *pane = ui_part(ui);
	struct columns *columns = &pane->columns;
	struct selector selector = selector_for(pane, field ? field : match->field);
	bool ends_in_text = columns->count > 1 &&
			    columns->at[columns->count - 1].selector.field->spec.kind == KIND_TEXT;

	columns_insert(columns, columns->count - ends_in_text,
		       (struct column_choice){ .selector = selector });
	if (totals_of(pane->table))
		totals_complete_columns(totals_of(pane->table)->schema, columns);
	if (selector.element != NONE)
		pane_set_sort(pane, names_natural_sort(&selector));
}

static bool accept(struct ui *ui, const char *text, struct error *error)
{
	struct matches matches = find(ui, text);

	if (!matches.count)
		return FAIL(error, _("No pane, column or action has '%s' in its name."), text);
	struct match match = matches.at[finder.cursor];

	free(matches.at);
	if (match.kind == MATCH_PANE)
		show_pane(ui->workspace, match.tab);
	else if (match.kind == MATCH_COLUMN)
		show_column(ui, &match);
	else
		finder.press(ui, match.key);
	return true;
}

static bool start_at_top(struct ui *ui, const char *text, struct error *error)
{
	(void)ui;
	(void)text;
	(void)error;
	finder.cursor = 0;
	return true;
}

static void move_cursor(struct ui *ui, const char *text, int key)
{
	struct matches matches = find(ui, text);

	scroll_by_key(key == KEY_TAB ? SPECIAL(KEY_DOWN) : key, &finder.cursor, (int)matches.count,
		      BOX_LINES);
	free(matches.at);
}

void finder_open(struct ui *ui, const struct action *actions, const struct key_name *names,
		 void (*press)(struct ui *ui, int key))
{
	static const struct prompt_ops ops = { accept, start_at_top, move_cursor, draw };

	finder.actions = actions;
	finder.names = names;
	finder.press = press;
	finder.cursor = 0;
	prompt_open(ui, _("Find:"), NULL, _("a pane, column or action; Up Down select"), &ops);
}
