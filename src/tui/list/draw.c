#include "tui/list/draw.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "model/probes.h"
#include "output/cell.h"
#include "output/unattributed.h"
#include "query/totals.h"
#include "tui/list/cells.h"
#include "tui/list/changes_draw.h"
#include "tui/list/cursor.h"
#include "tui/list/ended_draw.h"
#include "tui/list/folded.h"
#include "tui/list/layout.h"
#include "tui/list/strip.h"
#include "tui/term/chart.h"

static int click_heading(struct ui *ui, const struct hotspot *spot, struct input click)
{
	struct pane *pane = spot->subject;

	(void)ui;
	(void)click;
	if (spot->value >= (int)pane->placed.count)
		return KEY_NONE;
	const struct selector *by = &pane->placed.at[spot->value].choice.selector;
	struct sort sort = names_natural_sort(by);

	if (selector_equal(by, &pane->listed.sort.by))
		sort.descending = !pane->listed.sort.descending;
	pane_set_sort(pane, sort);
	return KEY_NONE;
}

static int click_row(struct ui *ui, const struct hotspot *spot, struct input click)
{
	struct pane *pane = spot->subject;
	int position = pane->top + click.y - spot->area.y;
	bool twice = ui_is_double_click(ui, click);

	if (position >= pane_rows(pane))
		return KEY_NONE;
	/* The list may have been sorted again between the two clicks. */
	if (twice && pane->following)
		return KEY_RETURN;
	pane_move_to(pane, position);
	return KEY_NONE;
}

static struct pen cell_pen(struct rect area, int line, const struct placed_column *column)
{
	struct pen pen = pen_at(area, line);

	pen_skip(&pen, column->x);
	return pen_take(&pen, column->width);
}

static void draw_heading(struct ui *ui, struct pane *pane, struct pen pen, size_t position,
			 bool banded)
{
	const struct placed_column *column = &pane->placed.at[position];
	const struct selector *selector = &column->choice.selector;
	bool figure = column->choice.style == STYLE_FIGURE;
	bool sorted = figure && selector_equal(selector, &pane->listed.sort.by);
	struct buf *text = scratch_clear();

	ARRAY_PUSH(ui->hotspots, (struct hotspot){ { pen.x - 1, pen.y, pen_room(&pen) + 1, 1 },
						   .click = click_heading,
						   .subject = pane,
						   .value = (int)position });
	layout_put_heading(text, pane, &column->choice, position ? &column[-1].choice : NULL);
	if (sorted)
		buf_puts(text, pane->listed.sort.descending ? canvas_glyph("▼", "v")
							    : canvas_glyph("▲", "^"));
	enum ink ink = !banded ? INK_CHART : sorted ? INK_SORTED : INK_HEADING;

	if (selector->field->spec.kind != KIND_TEXT)
		pen_right(&pen, ink, text->data, column->width);
	else
		pen_text(&pen, ink, text->data);
}

static struct rect area_of(const struct pane *pane, const struct pane *part, struct rect area)
{
	int indent = part == pane ? 0 : NEST_INDENT;

	return (struct rect){ area.x + indent, area.y, area.width - indent, area.height };
}

/* Only the one at the top is a band, or nested rows would drown in them. */
static void draw_headings(struct ui *ui, const struct pane *pane, struct pane *part,
			  struct rect area, int line)
{
	struct rect own = area_of(pane, part, area);
	struct pen pen = pen_at(own, line);

	if (!line)
		pen_fill(&pen, INK_HEADING);
	for (size_t i = 0; i < part->placed.count; i++)
		draw_heading(ui, part, cell_pen(own, line, &part->placed.at[i]), i, !line);
}

static const char *skip_cells(const char *text, int cells)
{
	for (int width; *text && cells > 0; cells -= width)
		text_next(&text, &width);
	return text;
}

/* Whatever is the same for all the rows of a column is worked out once. */
static void draw_figures(const struct pane *pane, struct rect area,
			 const struct placed_column *column, int highlighted)
{
	const struct selector *selector = &column->choice.selector;
	bool branched = pane->listed.branches.count && cell_is_name(pane->table->def, selector);
	bool alarming = selector->field->spec.flags & FIELD_ALARM;
	int right = selector->field->spec.kind == KIND_TEXT ? 0 : column->width;
	int shift = column == &pane->placed.at[pane->placed.count - 1] ? pane->text_shift : 0;
	struct pen top = cell_pen(area, 1, column);

	for (size_t i = 0; i < pane->sight.count; i++) {
		const struct sighted *sighted = &pane->sight.at[i];

		if (sighted->kept)
			continue;
		const struct row_texts *row = &pane->texts.rows.at[i];
		const struct cell_text *cell = &row->cells[column->figure];
		const char *text = row->bytes.data + cell->start;
		struct pen pen = { top.x, top.y + sighted->line, top.end,
				   sighted->line == highlighted };
		enum ink ink = (enum ink)cell->ink;
		int skip = shift;

		if (branched) {
			cell_put_branch(scratch_clear(),
					&pane->listed.branches.at[sighted->position],
					canvas_is_unicode());
			pen_text(&pen, INK_DIM, skip_cells(scratch.data, skip));
			skip -= text_width(scratch.data);
		}
		/* The cursor starts on the busiest row, and must not hide its trouble. */
		pen.selected &= ink != INK_BAD || !alarming;
		if (pane->tags.count && map_get(&pane->tags, row->id) != NONE)
			ink = INK_TAGGED;
		if (cell->plain && !shift && pen_plain(&pen, ink, text, cell->width, right))
			continue;
		if (right)
			pen_right(&pen, ink, text, right);
		else if (selector->field->spec.flags & FIELD_KEEPS_END)
			pen_both_ends(&pen, ink, skip_cells(text, skip));
		else
			pen_text(&pen, ink, skip_cells(text, skip));
	}
}

static const struct series *series_of(struct workspace *workspace, const struct pane *pane,
				      uint32_t row, const struct placed_column *column)
{
	return series_want(workspace_series(workspace, pane->table), pane->table,
			   pane->table->rows[pane->listed.slots.at[row]].id,
			   &column->choice.selector, SPARK_POINTS);
}

static double number_at(const struct pane *pane, uint32_t row, const struct placed_column *column)
{
	struct value value =
		value_of(pane->table, pane->listed.slots.at[row], &column->choice.selector);

	return value_number(&value);
}

/* One row's part of a column of charts. */
struct chart {
	const struct series *series; /* NULL for a bar */
	double number;
};

/* The charts of a column share one scale, so that rows can be compared. */
static void draw_charts(struct workspace *workspace, const struct pane *pane, struct rect area,
			const struct placed_column *column, int highlighted)
{
	const struct selector *selector = &column->choice.selector;
	bool bar = column->choice.style == STYLE_BAR;
	double peak = bar && selector->field->spec.unit == UNIT_PCT ? 100 : 0;
	struct chart *charts = mem_zero(pane->sight.count + 1, sizeof(*charts));

	for (size_t i = 0; i < pane->sight.count; i++)
		if (bar)
			charts[i].number = number_at(pane, pane->sight.at[i].position, column);
		else
			charts[i].series =
				series_of(workspace, pane, pane->sight.at[i].position, column);
	peak = fmax(peak, ended_peak(workspace, pane, column));
	workspace_fill_series(workspace, pane->table);
	for (size_t i = 0; i < pane->sight.count; i++)
		peak = fmax(peak,
			    bar ? charts[i].number : chart_peak(charts[i].series, column->width));
	double scale = chart_scale(selector, peak);

	for (size_t i = 0; i < pane->sight.count; i++) {
		struct pen pen = cell_pen(area, pane->sight.at[i].line + 1, column);

		pen.selected = pane->sight.at[i].line == highlighted;
		/* The chart would be of the top row alone. */
		if (folded_is_summed(&pane->listed, pane->table, pane->sight.at[i].position))
			continue;
		if (bar)
			chart_gauge(&pen, charts[i].number / scale);
		else
			chart_sparkline(&pen, charts[i].series, scale, false);
	}
	ended_draw_chart(workspace, pane, area, column, scale, highlighted);
	free(charts);
}

/* Whether a row's line, before any chart, holds nothing but its texts in their places. */
static bool is_bare(const struct pane *pane, const struct sighted *sighted, int highlighted)
{
	return sighted->line != highlighted && !pane->tags.count && !pane->listed.branches.count &&
	       !pane->nest_count && !pane->changes;
}

/* The charts come last: a line that has any ink from one loses its name, and is not kept. */
static void draw_columns(struct workspace *workspace, const struct pane *pane, struct pane *part,
			 struct rect area, int highlighted)
{
	for (size_t i = 0; i < part->sight.count; i++) {
		struct sighted *sighted = &part->sight.at[i];
		struct row_texts *row = &part->texts.rows.at[i];

		if (!row->name)
			row->name = sheet_new_name();
		sighted->kept = is_bare(pane, sighted, highlighted) &&
				sheet_keep_line(area.y + 1 + sighted->line, row->name);
	}
	for (size_t i = 0; i < part->placed.count; i++)
		if (part->placed.at[i].choice.style == STYLE_FIGURE)
			draw_figures(part, area, &part->placed.at[i], highlighted);
	if (part->changes)
		draw_columns(workspace, pane, part->changes->absent, area, highlighted);
	for (size_t i = 0; i < part->sight.count; i++)
		if (is_bare(pane, &part->sight.at[i], highlighted))
			sheet_name_line(area.y + 1 + part->sight.at[i].line,
					part->texts.rows.at[i].name);
	for (size_t i = 0; !part->present && i < part->placed.count; i++)
		if (part->placed.at[i].choice.style != STYLE_FIGURE)
			draw_charts(workspace, part, area, &part->placed.at[i], highlighted);
}

bool list_draw_fault(const struct workspace *workspace, const struct table *table, struct pen pen)
{
	const char *reader = table->def->groups.at[0].reader;
	const struct fault *fault = store_fault(workspace->store, reader);
	struct buf *text = scratch_clear();

	if (!fault)
		return false;
	if (fault->harmless)
		buf_printf(text, _("No rows: %s."), fault_reason(fault));
	else
		buf_printf(text, _("No rows: reader '%s': %s"), reader, fault_reason(fault));
	pen_text(&pen, INK_BAD, text->data);
	return true;
}

static void draw_emptiness(struct workspace *workspace, const struct pane *pane, struct pen pen)
{
	const char *empty = pane->table->def->spec.empty;

	pen_skip(&pen, 1);
	if (list_draw_fault(workspace, totals_origin(pane->table), pen))
		return;
	if (pane->filter)
		pen_text(&pen, INK_DIM, _("No row passes the filter; Esc clears it."));
	else if (!strcmp(pane->table->def->groups.at[0].reader, PROBES_READER) &&
		 !(probes_attached(workspace->store) & PROBE_RING))
		pen_text(&pen, INK_DIM, _("No rows: rings are not being traced."));
	else if (!pane->table->row_count && empty && *empty)
		pen_text(&pen, INK_DIM, _(empty));
	else
		pen_text(&pen, INK_DIM,
			 pane->listed.scope && !pane->owner.table && pane->table->row_count
				 ? _("Every row is hidden by the choices above.")
				 : _("No rows."));
}

/* Says that the search for rings is behind. An empty list says so in its own way. */
static bool draw_shortfall(const struct workspace *workspace, const struct pane *pane,
			   struct pen pen)
{
	const struct fault *fault =
		store_fault(workspace->store, pane->table->def->groups.at[0].reader);

	if (!pane_rows(pane) || !fault || strcmp(fault->reader, "uring") != 0)
		return false;
	pen_skip(&pen, 1);
	pen_text(&pen, INK_BAD, fault_reason(fault));
	return true;
}

static bool draw_unattributed(const struct pane *pane, struct pen pen)
{
	if (!unattributed_put(scratch_clear(), pane->table, &pane->columns))
		return false;
	pen_skip(&pen, 1);
	pen_text(&pen, INK_DIM, scratch.data);
	return true;
}

/* The left margin of a row tells whether it is tagged, or unfolds. */
static void draw_margin(const struct pane *pane, const struct line *line, struct pen pen)
{
	if (pen.selected)
		pen_fill(&pen, INK_SELECTED);
	if (line->part != pane)
		return;
	if (map_get(&pane->tags, pane->table->rows[pane->listed.slots.at[line->position]].id) !=
	    NONE)
		pen_whole(&pen, INK_TAGGED, "*");
	else if (line->fold != FOLD_NONE)
		pen_whole(&pen, INK_LABEL,
			  line->fold == FOLD_OPEN ? canvas_glyph("▾", "v")
						  : canvas_glyph("▸", ">"));
}

void list_draw(struct ui *ui, struct pane *pane, struct rect area)
{
	if (mark_attach(&ui->workspace->mark, pane))
		pane_refresh(pane);
	if (pane->changes)
		area = changes_draw_caption(pane, area);
	/* On a row's page there is no cursor until the user moves into the list. */
	bool has_cursor =
		pane == ui_pane(ui) && (pane->following || !(pane->owner.table || pane->pinned));

	if (area.height > 2 && draw_shortfall(ui->workspace, pane, pen_at(area, area.height - 1)))
		area.height--;
	if (area.height > 2 && draw_unattributed(pane, pen_at(area, area.height - 1)))
		area.height--;
	pane->rows_shown = MAX(area.height - 1, 0);
	pane->top = CLAMP(pane->top, pane->cursor - pane->rows_shown + 1, pane->cursor);
	pane->top = CLAMP(pane->top, 0, pane_rows(pane) - pane->rows_shown);
	layout_pane(ui->workspace, pane, area.width);
	ARRAY_PUSH(ui->hotspots,
		   (struct hotspot){ { area.x, area.y + 1, area.width, pane->rows_shown },
				     .click = click_row,
				     .subject = pane });

	int highlighted = has_cursor ? pane->cursor - pane->top : -1;
	struct pane *first = pane;

	for (int i = 0; i < pane_rows_in_sight(pane); i++) {
		struct line line = pane_line(pane, pane->top + i);
		struct pen pen = pen_at(area, i + 1);

		pen.selected = i == highlighted;
		if (line.kind == LINE_HEADING)
			draw_headings(ui, pane, line.part, area, i + 1);
		else if (line.kind == LINE_STRIP)
			strip_draw(pane, &line, pen);
		else
			draw_margin(pane, &line, pen);
		if (line.part == pane->ended.pane) {
			ended_draw(pane, pane->top + i, pen);
			continue;
		}
		/* Nested rows whose own heading has scrolled away get the one at the top. */
		first = !i && line.kind == LINE_ROW ? line.part : first;
	}
	draw_headings(ui, pane, first->present ? first->present : first, area, 0);
	if (pane->changes)
		changes_draw_margin(pane, area, highlighted);
	for (size_t n = 0; n <= pane->nest_count; n++) {
		struct pane *part = n ? pane->nests[n - 1] : pane;

		draw_columns(ui->workspace, pane, part, area_of(pane, part, area), highlighted);
	}
	if (!pane_rows(pane))
		draw_emptiness(ui->workspace, pane, pen_at(area, 1));
}
