/* The worst finding in the header, the list of all, and the way from one to its row. */
#include <string.h>

#include "base/text.h"
#include "findings/findings.h"
#include "output/units.h"
#include "tui/actions.h"
#include "tui/overlays.h"

enum { LIST_WIDTH = 116, INDENT = 2, SENTENCE_LINES = 3 };

struct listing_overlay {
	struct overlay overlay;
	uint64_t selected; /* the cursor keeps to a finding as the order changes */
	int cursor, top, shown;
	struct rect inside;
};

static enum ink ink_of(const struct finding *finding)
{
	if (finding->severity == SEVERITY_NOTICE ||
	    (finding->state != STATE_ONGOING && finding->kind != FINDING_OOM_KILL))
		return INK_PLAIN;
	return finding->severity == SEVERITY_CRITICAL ? INK_BAD : INK_WARN;
}

bool findings_in_header(const struct ui *ui)
{
	return ui_is_ready(ui) && findings_list(ui->source->follower).count;
}

void findings_draw_worst(struct ui *ui, struct pen pen)
{
	struct finding_list list = findings_list(ui->source->follower);
	const struct finding *worst = list.at[0];
	struct buf *text = ui_scratch(ui);

	ARRAY_PUSH(ui->hotspots,
		   (struct hotspot){
			   { pen.x, pen.y, pen_room(&pen), 1 }, SPOT_KEY, ui->focus, 'w', NULL });
	if (list.count > 1)
		buf_printf(text, _("w: %zu more"), list.count - 1);
	else
		buf_puts(text, _("w: why"));
	int hint = pen_room(&pen) >= 50 ? text_width(text->data) + 1 : 0;
	struct pen left = pen_take(&pen, pen_room(&pen) - hint);

	pen_right(&pen, INK_LABEL, text->data, hint);
	buf_puts(text = ui_scratch(ui), "! ");
	if (worst->state != STATE_ONGOING && worst->until != TIME_UNKNOWN) {
		units_put_local_time(text, worst->until, false);
		buf_putc(text, ' ');
	}
	pen_whole(&left, ink_of(worst) == INK_PLAIN ? INK_WARN : ink_of(worst), text->data);
	/* Part of a figure is another figure, so a sentence is cut between words. */
	const char *sentence = finding_evidence(worst)->sentence;
	int room = pen_room(&left);

	if (text_width(sentence) > room) {
		text_append(text = ui_scratch(ui), sentence, MAX(room, 0));
		char *end = strrchr(text->data, ' ');

		if (end && end - text->data > room / 2) {
			buf_truncate(text, (size_t)(end - text->data));
			buf_puts(text, canvas_glyph("…", "+"));
			sentence = text->data;
		}
	}
	pen_text(&left, ink_of(worst), sentence);
}

static void select_row(struct ui *ui, const struct table *table, uint64_t row)
{
	struct error ignored;

	if (table == store_table(ui->store, "task"))
		ui->settings->threads = false;
	/* Even a half that has this tab may be showing threads, or another row's details. */
	for (int half = 0; half < 2; half++)
		ui_show(ui, table->def);
	struct pane *pane = ui_pane(ui);

	for (int attempt = 0; pane->table == table && attempt < 2; attempt++) {
		pane->part = pane;
		pane->selected = row;
		pane->following = true;
		pane_refresh(pane);
		if (pane->following && pane->selected == row)
			return;
		pane_set_filter(pane, NULL, &ignored);
		map_clear(&pane->view.folded);
		view_invalidate(&pane->view);
	}
	if (table->def->key)
		ui_say(ui, true,
		       table_find(table, row) == NONE ? _("That row is gone.")
						      : _("That row is hidden by u, i, K or -p."));
}

void findings_go_to(struct ui *ui, uint64_t id)
{
	struct finding_list list = findings_list(ui->source->follower);
	uint64_t first = source_first(ui->source);

	for (size_t i = 0; i < list.count; i++) {
		if (list.at[i]->id != id)
			continue;
		/* A move through time ends the life of the list. */
		struct evidence evidence = *finding_evidence(list.at[i]);
		bool now = list.at[i]->state == STATE_ONGOING || list.at[i]->until == TIME_UNKNOWN;
		bool kept = evidence.at != NOWHERE && first != NOWHERE && evidence.at >= first;

		ui_say(ui, false, "%s", evidence.sentence);
		if (!now && kept)
			ui_seek(ui, evidence.at);
		ui->play_at = 0;
		select_row(ui, &ui->store->tables[evidence.table], evidence.row);
		if (!now && !kept)
			ui_say(ui, true,
			       _("That time is no longer kept; --history gives it more room."));
		return;
	}
}

/* Breaks it between words. Returns the lines that it takes, or would if it were drawn. */
static int draw_sentence(struct ui *ui, struct rect area, const char *sentence, bool draw)
{
	struct buf *safe = ui_scratch(ui), line = { 0 };
	int lines = 0;

	text_append(safe, sentence, -1);
	for (const char *rest = safe->data; *rest && lines < SENTENCE_LINES; lines++) {
		struct pen pen = pen_at(area, lines);

		buf_truncate(&line, 0);
		text_append(&line, rest, MAX(area.width, 2));
		char *blank = line.len < strlen(rest) && rest[line.len] != ' '
				      ? strrchr(line.data, ' ')
				      : NULL;

		if (blank)
			buf_truncate(&line, (size_t)(blank - line.data));
		if (draw)
			pen_text(&pen, INK_PLAIN,
				 lines + 1 < SENTENCE_LINES ? buf_text(&line) : rest);
		rest += line.len;
		rest += strspn(rest, " ");
	}
	buf_free(&line);
	return lines;
}

static void draw_heading(struct ui *ui, struct pen pen, const struct finding *finding)
{
	static const char *const severities[] = { N_("notice"), N_("warning"), N_("critical") };
	struct buf since = { 0 }, until = { 0 }, *when = ui_scratch(ui);

	units_put_local_time(&since, finding->since, false);
	units_put_local_time(&until, finding->until, false);
	if (finding->since != TIME_UNKNOWN)
		buf_printf(when,
			   finding->state == STATE_ONGOING ? _("since %s")
			   : finding->state == STATE_ENDED ? _("%s to %s")
							   : _("%s to ?"),
			   since.data, until.data);
	pen_fill(&pen, INK_PLAIN);
	pen_whole(&pen, ink_of(finding), _(severities[finding->severity]));
	pen_skip(&pen, 2);
	pen_whole(&pen, INK_LABEL, thresholds_name(finding->kind));
	pen_skip(&pen, 2);
	struct pen subject = pen_take(&pen, pen_room(&pen) - text_width(when->data) - 1);

	pen_text(&subject, INK_DIM, finding->subject);
	pen_right(&pen, INK_DIM, when->data, pen_room(&pen));
	buf_free(&since);
	buf_free(&until);
}

static int height_of(struct ui *ui, const struct finding *finding, int width)
{
	return 1 + draw_sentence(ui, (struct rect){ .width = width - INDENT },
				 finding_evidence(finding)->sentence, false);
}

static void follow_selection(struct listing_overlay *state, struct finding_list list)
{
	for (size_t i = 0; i < list.count; i++)
		if (list.at[i]->id == state->selected)
			state->cursor = (int)i;
	state->cursor = CLAMP(state->cursor, 0, (int)list.count - 1);
	state->selected = list.count ? list.at[state->cursor]->id : 0;
}

static void draw_items(struct ui *ui, struct listing_overlay *state, struct finding_list list)
{
	struct rect inside = state->inside;
	int line = 0, first = state->cursor;

	for (int used = height_of(ui, list.at[first], inside.width); first > 0; first--)
		if ((used += height_of(ui, list.at[first - 1], inside.width)) > inside.height)
			break;
	state->top = CLAMP(state->top, first, state->cursor);
	state->shown = 0;
	for (int i = state->top; i < (int)list.count && line < inside.height; i++) {
		struct pen pen = pen_at(inside, line++);

		pen.selected = i == state->cursor;
		draw_heading(ui, pen, list.at[i]);
		line += draw_sentence(ui,
				      (struct rect){ inside.x + INDENT, inside.y + line,
						     inside.width - INDENT, inside.height - line },
				      finding_evidence(list.at[i])->sentence, true);
		state->shown++;
	}
}

static void list_draw_all(struct ui *ui, struct overlay *overlay, struct rect body,
			  struct pen *footer)
{
	struct listing_overlay *state = (struct listing_overlay *)overlay;
	struct finding_list list = findings_list(ui->source->follower);
	const char *none = _("Nothing is found to be wrong.");
	int width = list.count ? MIN(body.width - 4, LIST_WIDTH) : text_width(none), height = 0;
	size_t fitting = 0;

	follow_selection(state, list);
	while (fitting < list.count && height <= body.height - 2)
		height += height_of(ui, list.at[fitting++], width);
	if (height > body.height - 2)
		buf_printf(ui_scratch(ui), "%s (%d/%zu)", _("Findings"), state->cursor + 1,
			   list.count);
	else
		buf_puts(ui_scratch(ui), _("Findings"));
	state->inside = canvas_box(body, width, MAX(height, 1), ui->scratch.data);
	struct pen pen = pen_at(state->inside, 0);

	if (list.count) {
		draw_items(ui, state, list);
		draw_hints(footer,
			   (const char *[]){ _("Enter"), _("go to its row and time"), NULL });
	} else {
		pen_text(&pen, INK_PLAIN, none);
	}
	draw_hints(footer, (const char *[]){ _("Esc"), _("close"), "man drilltop-why",
					     _("has more"), NULL });
}

/* The finding on a line of the screen, or -1. */
static int item_at(struct ui *ui, const struct listing_overlay *state, struct finding_list list,
		   struct input click)
{
	int end = state->inside.y;

	for (int i = state->top; rect_has(state->inside, click.x, click.y) && i < (int)list.count;
	     i++)
		if ((end += height_of(ui, list.at[i], state->inside.width)) > click.y)
			return i;
	return -1;
}

static void list_key(struct ui *ui, struct overlay *overlay, struct input input)
{
	struct listing_overlay *state = (struct listing_overlay *)overlay;
	struct finding_list list = findings_list(ui->source->follower);
	int clicked = input.key == KEY_CLICK ? item_at(ui, state, list, input) : -1;

	follow_selection(state, list);
	if (menu_move(input.key, &state->cursor, (int)list.count, MAX(state->shown - 1, 1))) {
		state->selected = list.count ? list.at[state->cursor]->id : 0;
		return;
	}
	ui_set_overlay(ui, NULL);
	if (clicked >= 0 || input.key == KEY_RETURN)
		findings_go_to(ui, clicked >= 0 ? list.at[clicked]->id : state->selected);
}

void act_findings(struct ui *ui, int key)
{
	struct listing_overlay *state = mem_zero(1, sizeof(*state));

	(void)key;
	state->overlay = (struct overlay){ list_draw_all, list_key, NULL, false };
	ui_set_overlay(ui, &state->overlay);
}
