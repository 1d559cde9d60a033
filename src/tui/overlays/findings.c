#include "tui/overlays/findings.h"

#include <string.h>

#include "base/text.h"
#include "findings/checked.h"
#include "findings/survey.h"
#include "output/units.h"
#include "tui/header/banner.h"
#include "tui/jump.h"
#include "tui/term/hints.h"
#include "tui/term/scroll.h"
#include "tui/term/sentence.h"

enum { LIST_WIDTH = 116, INDENT = 2, NOTES_BELOW = -1 };

struct listing_overlay {
	struct overlay overlay;
	uint64_t selected; /* the cursor keeps to a finding as the order changes */
	int cursor, top, shown;
	struct rect inside;
	/* Space pages through the notes that had no room. These count notes from the first. */
	int notes_from; /* NOTES_BELOW while the findings are shown */
	int notes_cut;  /* the first that was not drawn in full, or NOTES_BELOW if all were */
};

static void draw_heading(struct workspace *workspace, struct pen pen, const struct finding *finding)
{
	const struct coverage *coverage = findings_coverage(findings_to_list(workspace));
	struct buf *when = scratch_clear();

	finding_put_time(when, finding,
			 workspace->survey && coverage->until.wall - HALF_A_DAY >= coverage->since);
	pen_fill(&pen, INK_PLAIN);
	if (finding_with_id(findings_list(findings_to_list(workspace)), finding->cause))
		pen_whole(&pen, INK_DIM, _("  effect: "));
	pen_whole(&pen, finding_ink(finding), _(severity_name(finding->severity)));
	pen_skip(&pen, 2);
	pen_whole(&pen, INK_LABEL, thresholds_name(finding->kind));
	pen_skip(&pen, 2);
	struct pen subject = pen_take(&pen, pen_room(&pen) - text_width(buf_text(when)) - 1);

	pen_text(&subject, INK_DIM, finding->subject);
	pen_right(&pen, INK_DIM, buf_text(when), pen_room(&pen));
}

static int lines_of(const char *text, int width)
{
	return text ? sentence_lines(text, width - INDENT) : 0;
}

static int height_of(const struct finding *finding, int width)
{
	const struct evidence *evidence = finding_evidence(finding);

	return 1 + lines_of(evidence->sentence, width) + lines_of(evidence->advice, width);
}

/* Draws as much as there is room for from that line on, and returns the line after the text. */
static int draw_text(struct rect inside, int line, enum ink ink, const char *text)
{
	int lines = lines_of(text, inside.width);

	if (text && line < inside.height)
		sentence_draw((struct rect){ inside.x + INDENT, inside.y + line,
					     inside.width - INDENT,
					     MIN(lines, inside.height - line) },
			      0, ink, text);
	return line + lines;
}

static void follow_selection(struct listing_overlay *state, struct finding_list list)
{
	for (size_t i = 0; i < list.count; i++)
		if (list.at[i]->id == state->selected)
			state->cursor = (int)i;
	state->cursor = CLAMP(state->cursor, 0, (int)list.count - 1);
	state->selected = list.count ? list.at[state->cursor]->id : 0;
}

static void draw_items(struct workspace *workspace, struct listing_overlay *state,
		       struct finding_list list)
{
	struct rect inside = state->inside;
	int line = 0, first = state->cursor;

	for (int used = height_of(list.at[first], inside.width); first > 0; first--)
		if ((used += height_of(list.at[first - 1], inside.width)) > inside.height)
			break;
	state->top = CLAMP(state->top, first, state->cursor);
	state->shown = 0;
	for (int i = state->top; i < (int)list.count && line < inside.height; i++) {
		struct pen pen = pen_at(inside, line++);

		pen.selected = i == state->cursor;
		draw_heading(workspace, pen, list.at[i]);
		line = draw_text(inside, line, INK_PLAIN, finding_evidence(list.at[i])->sentence);
		line = draw_text(inside, line, INK_DIM, finding_evidence(list.at[i])->advice);
		state->shown++;
	}
}

/*
 * Returns how many lines the notes from `first` on take, and draws those that `area` has room for.
 * `cut` becomes the first that it had no room for.
 */
static int draw_notes(struct rect area, const char *notes, int first, int *cut)
{
	int used = 0, number = 0;

	*cut = NOTES_BELOW;
	for (size_t len; *notes; notes += len + 1, number++) {
		len = strcspn(notes, "\n");
		if (number < first)
			continue;
		char *note = mem_copy(notes, len);
		int lines = sentence_lines(note, area.width);

		sentence_draw((struct rect){ area.x, area.y + used, area.width,
					     MIN(lines, area.height - used) },
			      0, INK_DIM, note);
		used += lines;
		if (used > area.height && *cut == NOTES_BELOW)
			*cut = number;
		free(note);
	}
	return used;
}

/* A list, above all an empty one, must claim no more than was seen. */
static void put_notes(struct buf *out, const struct ui *ui)
{
	if (ui->workspace->survey && !ui->workspace->survey->done)
		buf_printf(out, _("Still reading the recording (%d%%); more may come.\n"),
			   survey_percent(ui->workspace->survey));
	else if (findings_to_list(ui->workspace))
		checked_put_text(out, findings_to_list(ui->workspace),
				 !ui->workspace->source->live);
}

static void put_title(struct buf *out, const struct ui *ui)
{
	if (!ui->workspace->survey)
		buf_puts(out, _("Findings"));
	else if (ui->workspace->survey->done)
		buf_puts(out, _("Findings in the recording"));
	else
		buf_printf(out, _("Findings in the first %d%%"),
			   survey_percent(ui->workspace->survey));
}

/* The notes get the lines that the findings leave. */
static void draw_box(struct ui *ui, struct listing_overlay *state, struct rect body,
		     struct finding_list list)
{
	int width = MIN(body.width - 4, LIST_WIDTH), height = !list.count;
	struct buf notes = { 0 }, title = { 0 };

	for (size_t i = 0; i < list.count && height <= body.height - 2; i++)
		height += height_of(list.at[i], width);
	put_title(&title, ui);
	if (list.count && height > body.height - 2)
		buf_printf(&title, " (%d/%zu)", state->cursor + 1, list.count);
	put_notes(&notes, ui);
	bool notes_alone = state->notes_from != NOTES_BELOW;
	int above = notes_alone ? 0 : height + (list.count > 0);
	int below = draw_notes((struct rect){ .width = width }, buf_text(&notes), state->notes_from,
			       &state->notes_cut);
	struct rect rest = state->inside = canvas_box(body, width, above + below, title.data);
	struct pen pen = pen_at(rest, 0);

	if (!notes_alone && list.count)
		draw_items(ui->workspace, state, list);
	else if (!notes_alone)
		pen_text(&pen, INK_PLAIN, _("No findings in what was checked."));
	rest.y += above;
	rest.height -= above;
	draw_notes(rest, buf_text(&notes), state->notes_from, &state->notes_cut);
	buf_free(&notes);
	buf_free(&title);
}

static void list_draw_all(struct ui *ui, struct overlay *overlay, struct rect body,
			  struct pen *footer)
{
	struct listing_overlay *state = (struct listing_overlay *)overlay;
	struct finding_list list = findings_list(findings_to_list(ui->workspace));

	follow_selection(state, list);
	draw_box(ui, state, body, list);
	if (state->notes_cut != NOTES_BELOW)
		hints_draw(footer, (const char *[]){ _("Space"), _("what was not seen"), NULL });
	if (list.count && state->notes_from == NOTES_BELOW)
		hints_draw(footer,
			   (const char *[]){ _("Enter"), _("go to its row and time"), NULL });
	hints_draw(footer, (const char *[]){ _("Esc"), _("close"), "man drilltop-why",
					     _("has more"), NULL });
}

/* The finding on a line of the screen, or -1. */
static int item_at(const struct listing_overlay *state, struct finding_list list,
		   struct input click)
{
	int end = state->inside.y;

	for (int i = state->top; rect_has(state->inside, click.x, click.y) && i < (int)list.count;
	     i++)
		if ((end += height_of(list.at[i], state->inside.width)) > click.y)
			return i;
	return -1;
}

static void list_key(struct ui *ui, struct overlay *overlay, struct input input)
{
	struct listing_overlay *state = (struct listing_overlay *)overlay;
	struct finding_list list = findings_list(findings_to_list(ui->workspace));

	if (input.key == ' ' &&
	    (state->notes_cut != NOTES_BELOW || state->notes_from != NOTES_BELOW)) {
		/* A note that is longer than the screen is high must not stop the paging. */
		state->notes_from = state->notes_cut + (state->notes_cut == state->notes_from);
		return;
	}
	if (state->notes_from != NOTES_BELOW)
		list.count = 0;
	else
		follow_selection(state, list);
	if (scroll_by_key(input.key, &state->cursor, (int)list.count, MAX(state->shown - 1, 1))) {
		state->selected = list.count ? list.at[state->cursor]->id : 0;
		return;
	}
	int clicked = input.key == KEY_CLICK ? item_at(state, list, input) : -1;

	ui_set_overlay(ui, NULL);
	if (clicked >= 0)
		jump_to_finding(ui, list.at[clicked], ui->workspace->survey != NULL);
	else if (input.key == KEY_RETURN && list.count)
		jump_to_finding(ui, list.at[state->cursor], ui->workspace->survey != NULL);
}

void findings_open(struct ui *ui)
{
	struct listing_overlay *state = mem_zero(1, sizeof(*state));

	state->overlay = (struct overlay){ .draw = list_draw_all,
					   .key = list_key,
					   .lists = schema_table(ui->workspace->store->schema,
								 FINDING_TABLE) };
	state->notes_from = state->notes_cut = NOTES_BELOW;
	ui_set_overlay(ui, &state->overlay);
}
