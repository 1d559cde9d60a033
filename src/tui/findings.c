/* The worst finding in the header, and the list of all. */
#include <string.h>

#include "base/text.h"
#include "findings/checked.h"
#include "findings/survey.h"
#include "output/units.h"
#include "tui/actions.h"
#include "tui/overlays.h"
#include "tui/sentence.h"

enum { LIST_WIDTH = 116, INDENT = 2, HINT_FROM = 50, TALL_SCREEN = 20 };

struct listing_overlay {
	struct overlay overlay;
	uint64_t selected; /* the cursor keeps to a finding as the order changes */
	int cursor, top, shown;
	struct rect inside;
};

/* In a replay the list has those of the whole recording, wherever the screen is. */
static const struct follower *listed(const struct ui *ui)
{
	return ui->survey ? ui->survey->findings : ui->source->follower;
}

static enum ink ink_of(const struct finding *finding)
{
	if (finding->severity == SEVERITY_NOTICE ||
	    (finding->state != STATE_ONGOING && finding->kind != FINDING_OOM_KILL))
		return INK_PLAIN;
	return finding->severity == SEVERITY_CRITICAL ? INK_BAD : INK_WARN;
}

/*
 * Draws what stands before the worst sentence and after it, and returns the room to the right of
 * the first. `right` is what the second takes from the last line.
 */
static struct rect draw_margins(struct ui *ui, struct rect area, struct finding_list list,
				int *right)
{
	const struct finding *worst = list.at[0];
	size_t count = findings_list(listed(ui)).count;
	struct pen pen = pen_at(area, 0);
	struct buf *text = ui_scratch(ui);

	buf_puts(text, "! ");
	if (worst->state != STATE_ONGOING && worst->until != TIME_UNKNOWN) {
		units_put_local_time(text, worst->until, false);
		buf_putc(text, ' ');
	}
	int left = text_width(text->data);

	pen_whole(&pen, ink_of(worst) == INK_PLAIN ? INK_WARN : ink_of(worst), text->data);
	if (count > 1)
		buf_printf(text = ui_scratch(ui), _("w: %zu more"), count - 1);
	else
		buf_puts(text = ui_scratch(ui), _("w: why"));
	*right = area.width >= HINT_FROM ? text_width(text->data) + 1 : 0;
	pen = pen_at(area, MAX(area.height - 1, 0));
	if (*right)
		pen_right(&pen, INK_LABEL, text->data, pen_room(&pen));
	return (struct rect){ area.x + left, area.y, area.width - left, area.height };
}

void findings_measure(struct ui *ui, struct rect screen)
{
	struct finding_list list = findings_list(ui->source->follower);

	ui->finding_lines = ui_is_ready(ui) && list.count;
	if (!ui->finding_lines || screen.height < TALL_SCREEN)
		return;
	int right;
	struct rect room =
		draw_margins(ui, (struct rect){ .width = screen.width - 2 }, list, &right);

	/* It keeps its second line, or the panes would jump as its figures gain and lose digits. */
	if (sentence_lines(ui, finding_evidence(list.at[0])->sentence, room.width - right) > 1)
		ui->wrapped_finding = list.at[0]->id;
	ui->finding_lines += ui->wrapped_finding == list.at[0]->id;
}

void findings_draw_worst(struct ui *ui, struct rect area)
{
	struct finding_list list = findings_list(ui->source->follower);
	int right;
	struct rect room = draw_margins(ui, area, list, &right);

	ARRAY_PUSH(ui->hotspots, (struct hotspot){ area, SPOT_KEY, ui->focus, 'w', NULL });
	sentence_draw(ui, room, right, ink_of(list.at[0]), finding_evidence(list.at[0])->sentence);
}

static void draw_heading(struct ui *ui, struct pen pen, const struct finding *finding)
{
	static const char *const severities[] = { N_("notice"), N_("warning"), N_("critical") };
	const struct coverage *coverage = findings_coverage(listed(ui));
	struct buf *when = ui_scratch(ui);

	finding_put_time(when, finding,
			 ui->survey && coverage->until.wall - HALF_A_DAY >= coverage->since);
	pen_fill(&pen, INK_PLAIN);
	pen_whole(&pen, ink_of(finding), _(severities[finding->severity]));
	pen_skip(&pen, 2);
	pen_whole(&pen, INK_LABEL, thresholds_name(finding->kind));
	pen_skip(&pen, 2);
	struct pen subject = pen_take(&pen, pen_room(&pen) - text_width(buf_text(when)) - 1);

	pen_text(&subject, INK_DIM, finding->subject);
	pen_right(&pen, INK_DIM, buf_text(when), pen_room(&pen));
}

static int height_of(struct ui *ui, const struct finding *finding, int width)
{
	return 1 + sentence_lines(ui, finding_evidence(finding)->sentence, width - INDENT);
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
		int lines = height_of(ui, list.at[i], inside.width) - 1;

		sentence_draw(ui,
			      (struct rect){ inside.x + INDENT, inside.y + line,
					     inside.width - INDENT,
					     MIN(lines, inside.height - line) },
			      0, INK_PLAIN, finding_evidence(list.at[i])->sentence);
		line += lines;
		state->shown++;
	}
}

/* Returns how many lines the sentences take, and draws those that `area` has room for. */
static int draw_notes(struct ui *ui, struct rect area, const char *sentences)
{
	int used = 0;

	for (size_t len; *sentences; sentences += len + 1) {
		char *sentence = mem_copy(sentences, len = strcspn(sentences, "\n"));
		int lines = sentence_lines(ui, sentence, area.width);

		sentence_draw(ui,
			      (struct rect){ area.x, area.y + used, area.width,
					     MIN(lines, area.height - used) },
			      0, INK_DIM, sentence);
		used += lines;
		free(sentence);
	}
	return used;
}

/* A list, above all an empty one, must claim no more than was seen. */
static void put_notes(struct buf *out, const struct ui *ui)
{
	if (ui->survey && !ui->survey->done)
		buf_printf(out, _("Still reading the recording (%d%%); more may come.\n"),
			   survey_percent(ui->survey));
	else if (listed(ui))
		checked_put_text(out, listed(ui), !ui->source->live);
}

static void put_title(struct buf *out, const struct ui *ui)
{
	if (!ui->survey)
		buf_puts(out, _("Findings"));
	else if (ui->survey->done)
		buf_puts(out, _("Findings in the recording"));
	else
		buf_printf(out, _("Findings in the first %d%%"), survey_percent(ui->survey));
}

/* The notes get the lines that the findings leave. */
static void draw_box(struct ui *ui, struct listing_overlay *state, struct rect body,
		     struct finding_list list)
{
	int width = MIN(body.width - 4, LIST_WIDTH), height = !list.count;
	struct buf notes = { 0 }, title = { 0 };

	for (size_t i = 0; i < list.count && height <= body.height - 2; i++)
		height += height_of(ui, list.at[i], width);
	put_title(&title, ui);
	if (list.count && height > body.height - 2)
		buf_printf(&title, " (%d/%zu)", state->cursor + 1, list.count);
	put_notes(&notes, ui);
	int above = height + (list.count > 0);
	int below = draw_notes(ui, (struct rect){ .width = width }, buf_text(&notes));
	struct rect rest = state->inside = canvas_box(body, width, above + below, title.data);
	struct pen pen = pen_at(rest, 0);

	if (list.count)
		draw_items(ui, state, list);
	else
		pen_text(&pen, INK_PLAIN, _("No findings in what was checked."));
	rest.y += above;
	rest.height -= above;
	draw_notes(ui, rest, buf_text(&notes));
	buf_free(&notes);
	buf_free(&title);
}

static void list_draw_all(struct ui *ui, struct overlay *overlay, struct rect body,
			  struct pen *footer)
{
	struct listing_overlay *state = (struct listing_overlay *)overlay;
	struct finding_list list = findings_list(listed(ui));

	follow_selection(state, list);
	draw_box(ui, state, body, list);
	if (list.count)
		draw_hints(footer,
			   (const char *[]){ _("Enter"), _("go to its row and time"), NULL });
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
	struct finding_list list = findings_list(listed(ui));
	int clicked = input.key == KEY_CLICK ? item_at(ui, state, list, input) : -1;

	follow_selection(state, list);
	if (menu_move(input.key, &state->cursor, (int)list.count, MAX(state->shown - 1, 1))) {
		state->selected = list.count ? list.at[state->cursor]->id : 0;
		return;
	}
	ui_set_overlay(ui, NULL);
	if (clicked >= 0)
		findings_show(ui, list.at[clicked], ui->survey != NULL);
	else if (input.key == KEY_RETURN && list.count)
		findings_show(ui, list.at[state->cursor], ui->survey != NULL);
}

void act_findings(struct ui *ui, int key)
{
	struct listing_overlay *state = mem_zero(1, sizeof(*state));

	(void)key;
	state->overlay = (struct overlay){ list_draw_all, list_key, NULL, false };
	ui_set_overlay(ui, &state->overlay);
}
