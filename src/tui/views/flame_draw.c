#include <string.h>

#include "base/text.h"
#include "output/profile.h"
#include "tui/term/sentence.h"
#include "tui/views/flame_parts.h"

/* Lines that the graph keeps in sight below the selected call. */
enum { LOOK_AHEAD = 3, PLACE_WIDTH = 18 };

/* Says why, if there is no graph to draw. */
static bool is_blank(const struct flame *flame, const struct workspace *workspace, struct buf *why)
{
	const char *refusal = profile_refusal(workspace->store);

	if (flame->boxes.count)
		return false;
	if (!profile_is_answer(workspace->store, &flame->request)) {
		buf_puts(why,
			 source_is_rewound(workspace->source)
				 ? _("This profile had not begun then; Z goes back to the present.")
			 : workspace->halves[1].tab
				 ? _("Waiting for samples. Only one profile runs at a time.")
				 : _("Waiting for samples."));
	} else if (refusal) {
		buf_printf(why, _("Cannot profile: %s."), refusal);
	} else {
		buf_printf(why, "%s ", _("No CPU time has been sampled yet."));
		profile_put_gaps(why, &flame->profile);
	}
	return true;
}

/* Samples under a match are counted once, with it. */
static uint64_t matching_samples(const struct flame *flame)
{
	const struct call *calls = flame->profile.calls.at;
	bool *covered = mem_zero(flame->profile.calls.count, sizeof(*covered));
	uint64_t samples = 0;

	for (size_t i = 1; i < flame->profile.calls.count; i++) {
		covered[i] = covered[calls[i].caller] || flame_matches(flame, &calls[i]);
		samples += covered[i] ? calls[i].own : 0;
	}
	free(covered);
	return samples;
}

static void draw_heading(const struct flame *flame, struct pen pen)
{
	struct buf *text = scratch_clear();

	profile_put_summary(text, &flame->profile);
	if (flame->search && !flame->in_list)
		buf_printf(text, _("; %.1f%% under '%s'"),
			   profile_share(&flame->profile, matching_samples(flame)), flame->search);
	if (flame->zoomed)
		buf_puts(text, _("; zoomed in"));
	pen_fill(&pen, INK_HEADING);
	pen_skip(&pen, 1);
	pen_text(&pen, INK_HEADING, text->data);
}

static enum ink ink_of(const struct flame *flame, const struct call *call)
{
	int shade = (int)(map_text_key(call->function) % 2);

	if (flame_matches(flame, call))
		return INK_FLAME_FOUND;
	if (!strcmp(call->code, "user"))
		return INK_FLAME_USER + shade;
	if (!strcmp(call->code, "kernel"))
		return INK_FLAME_KERNEL + shade;
	return strcmp(call->code, "jit") ? INK_FLAME_OTHER : INK_FLAME_JIT + shade;
}

/* A click selects a call, and a second one zooms in on it. */
static int take_click(struct ui *ui, const struct hotspot *spot, struct input click)
{
	struct flame *flame = spot->subject;
	bool again = ui_is_double_click(ui, click) && flame->selected == (uint64_t)spot->value;

	flame->selected = (uint64_t)spot->value;
	flame->in_list = false;
	return again ? KEY_RETURN : KEY_NONE;
}

static void draw_box(struct ui *ui, struct flame *flame, const struct box *box, struct pen line,
		     bool selected)
{
	const struct call *call = &flame->profile.calls.at[box->call];
	enum ink ink = selected ? INK_SELECTED : ink_of(flame, call);

	pen_skip(&line, box->x);
	struct pen pen = pen_take(&line, box->width);

	ARRAY_PUSH(ui->hotspots, (struct hotspot){ { pen.x, pen.y, box->width, 1 },
						   .click = take_click,
						   .subject = flame,
						   .value = (int)call->key });
	pen_fill(&pen, ink);
	pen_repeat(&pen, ink, canvas_glyph("▏", "|"), 1);
	if (pen_room(&pen) >= 3)
		pen_text(&pen, ink, call->function);
}

/* The line of the processes stays. The levels below it scroll, behind a line that says so. */
static void draw_graph(struct ui *ui, struct flame *flame, struct rect area, int levels)
{
	const struct box *selected = flame_selected(flame);
	int ahead = MIN(LOOK_AHEAD, area.height / 3);

	flame->hidden_levels = MAX(flame->hidden_levels, selected->depth + ahead - area.height);
	flame->hidden_levels = MIN(flame->hidden_levels, selected->depth - 3);
	flame->hidden_levels = CLAMP(flame->hidden_levels, 0, levels - area.height);
	int first_line = flame->hidden_levels ? 2 : 1;

	if (flame->hidden_levels) {
		struct pen pen = pen_at(area, 1);

		buf_printf(scratch_clear(), _(" %s %d levels; Up shows them"),
			   canvas_glyph("⋮", ":"), flame->hidden_levels + 1);
		pen_text(&pen, INK_DIM, scratch.data);
	}
	for (const struct box *box = flame->boxes.at; box < flame->boxes.at + flame->boxes.count;
	     box++) {
		int line = box->depth == 1 ? 0 : box->depth - 1 - flame->hidden_levels;

		if (box->depth == 1 || (line >= first_line && line < area.height))
			draw_box(ui, flame, box, pen_at(area, line),
				 box == selected && !flame->in_list);
	}
}

static void draw_selected(const struct flame *flame, struct pen pen)
{
	const struct call *call = &flame->profile.calls.at[flame_selected(flame)->call];
	const char *place = call->file ? call->file : profile_place_of(NULL, call->code);

	pen_skip(&pen, 1);
	buf_printf(scratch_clear(), _("%.1f%%, own %.1f%%"),
		   profile_share(&flame->profile, call->samples),
		   profile_share(&flame->profile, call->own));
	pen_whole(&pen, INK_PLAIN, scratch.data);
	pen_skip(&pen, 2);
	pen_both_ends(&pen, INK_STRONG, call->function);
	pen_skip(&pen, 2);
	if (pen_room(&pen) > 8)
		pen_both_ends(&pen, INK_DIM, place);
}

static void draw_list_line(struct pen pen, enum ink ink, const char *const cells[4])
{
	pen_fill(&pen, ink);
	pen_right(&pen, ink, cells[0], 6);
	pen_right(&pen, ink, cells[1], 7);
	pen_skip(&pen, 2);
	struct pen place = pen_take(&pen, MIN(PLACE_WIDTH, pen_room(&pen) / 3));

	pen_text(&place, ink == INK_PLAIN ? INK_DIM : ink, cells[2]);
	pen_skip(&pen, 1);
	pen_text(&pen, ink, cells[3]);
}

static void draw_list(struct flame *flame, struct rect area)
{
	const struct profile *profile = &flame->profile;
	int count = (int)profile->functions.count;

	flame->list_height = MAX(area.height - 1, 1);
	flame->list_top = CLAMP(flame->list_top, flame->list_cursor - flame->list_height + 1,
				flame->list_cursor);
	draw_list_line(pen_at(area, 0), INK_HEADING,
		       (const char *[]){ "OWN%", "TOTAL%", "FILE", "FUNCTION" });
	for (int i = flame->list_top; i < MIN(count, flame->list_top + flame->list_height); i++) {
		const struct function_total *function = &profile->functions.at[i];
		bool selected = flame->in_list && i == flame->list_cursor;
		char own[16], total[16];

		snprintf(own, sizeof(own), "%.1f", profile_share(profile, function->own));
		snprintf(total, sizeof(total), "%.1f", profile_share(profile, function->samples));
		draw_list_line(pen_at(area, 1 + i - flame->list_top),
			       selected ? INK_SELECTED : INK_PLAIN,
			       (const char *[]){ own, total,
						 profile_place_of(function->file, function->code),
						 function->name });
	}
}

static void draw_gaps(const struct flame *flame, struct rect *area)
{
	struct buf gaps = { 0 };

	profile_put_gaps(&gaps, &flame->profile);
	if (gaps.len) {
		struct rect lines =
			rect_take_lines(area, sentence_lines(gaps.data, area->width - 1));

		sentence_draw((struct rect){ lines.x + 1, lines.y, lines.width - 1, lines.height },
			      0, INK_WARN, gaps.data);
	}
	buf_free(&gaps);
}

void flame_draw(struct ui *ui, struct view *view, struct rect area)
{
	struct flame *flame = (struct flame *)view;
	struct buf why = { 0 };
	int levels = 0;

	flame->width = area.width;
	flame_refresh(flame, ui->workspace);
	if (is_blank(flame, ui->workspace, &why)) {
		sentence_draw(
			(struct rect){ area.x + 1, area.y + 1, area.width - 2, area.height - 1 }, 0,
			INK_WARN, why.data);
		buf_free(&why);
		return;
	}
	for (size_t i = 0; i < flame->boxes.count; i++)
		levels = MAX(levels, flame->boxes.at[i].depth);
	draw_heading(flame, pen_at(rect_take_lines(&area, 1), 0));
	draw_gaps(flame, &area);
	int list_lines = flame->in_list ? area.height / 2 : area.height / 3;

	draw_graph(ui, flame, rect_take_lines(&area, area.height - 1 - list_lines), levels);
	draw_selected(flame, pen_at(rect_take_lines(&area, 1), 0));
	draw_list(flame, area);
}
