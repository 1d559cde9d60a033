/* One figure of one row: its graph over time, and how that time was spread over its values. */
#include <math.h>

#include "base/text.h"
#include "output/units.h"
#include "query/summary.h"
#include "tui/chart.h"
#include "tui/overlays.h"

enum { GRAPH_POINTS = 7200, AXIS_WIDTH = 9, BIN_LIMIT = 16 };

/* Samples in one column. */
static const uint32_t zooms[] = { 1, 2, 5, 10, 30, 60 };

static const struct {
	const char *name;
	double share;
} quantiles[] = { { "p50", 0.5 }, { "p95", 0.95 }, { "p99", 0.99 } };

struct graph {
	struct overlay overlay;
	const struct table *table;
	uint64_t row;
	char *name;
	struct columns figures; /* that < and > go through */
	size_t figure, zoom;
	struct summary summary;
};

static const char *number_text(struct ui *ui, const struct graph *graph, double number)
{
	units_put_number(ui_scratch(ui), &graph->figures.at[graph->figure].selector, number);
	return ui->scratch.data;
}

static void draw_statistic(struct ui *ui, const struct graph *graph, struct pen *pen,
			   const char *name, double number)
{
	const char *text = isnan(number) ? "-" : number_text(ui, graph, number);

	if (text_width(name) + text_width(text) + 2 > pen_room(pen))
		return;
	pen_skip(pen, 1);
	pen_whole(pen, INK_DIM, name);
	pen_skip(pen, 1);
	pen_whole(pen, INK_STRONG, text);
	pen_skip(pen, 1);
}

static void draw_statistics(struct ui *ui, const struct graph *graph, const struct series *series,
			    struct pen pen)
{
	const struct summary *summary = &graph->summary;

	draw_statistic(ui, graph, &pen, _("min"), summary_quantile(summary, 0));
	draw_statistic(ui, graph, &pen, _("mean"), summary->mean);
	for (size_t i = 0; i < COUNT_OF(quantiles); i++)
		draw_statistic(ui, graph, &pen, quantiles[i].name,
			       summary_quantile(summary, quantiles[i].share));
	draw_statistic(ui, graph, &pen, _("max"), summary_quantile(summary, 1));
	draw_statistic(ui, graph, &pen, _("now"), series_point(series, 0).value);
}

/* A column of several samples shows their highest, so that no spike is lost. */
static double column_value(const struct series *series, uint32_t first_age, uint32_t samples)
{
	double peak = NAN;

	for (uint32_t age = first_age; age < MIN(first_age + samples, series->count); age++)
		peak = fmax(peak, series_point(series, age).value);
	return peak;
}

static void draw_time_axis(struct ui *ui, const struct series *series, struct pen pen,
			   uint32_t zoom)
{
	const int step = 20, columns = pen_room(&pen) - AXIS_WIDTH;
	double seconds = 0;

	struct pen label = pen;

	pen_right(&label, INK_DIM, _("now"), pen_room(&pen));
	for (uint32_t age = 1; age <= MIN(series->count, (uint32_t)columns * zoom); age++) {
		seconds += series_point(series, age - 1).seconds;
		if (age % (step * zoom))
			continue;
		buf_putc(ui_scratch(ui), '-');
		units_put_duration(&ui->scratch, seconds * NS_PER_SEC);
		label = pen;
		pen_skip(&label, pen_room(&pen) - (int)(age / zoom) - 1);
		pen_whole(&label, INK_DIM, ui->scratch.data);
	}
}

static void draw_plot(struct ui *ui, const struct graph *graph, const struct series *series,
		      struct rect area)
{
	int height = area.height - 1, columns = area.width - AXIS_WIDTH;
	uint32_t zoom = zooms[graph->zoom];
	double peak = summary_quantile(&graph->summary, 1),
	       scale = chart_scale(&series->selector, peak);

	scale = MAX(scale, peak);
	for (int line = 0; line < height; line++) {
		struct pen pen = pen_at(area, line);
		bool marked = line == 0 || (height % 2 == 0 && line == height / 2);
		int floor = height - 1 - line;

		pen_right(&pen, INK_DIM,
			  marked ? number_text(ui, graph, scale * (floor + 1) / height) : "",
			  AXIS_WIDTH - 1);
		pen_whole(&pen, INK_DIM, marked ? canvas_glyph("┐", "+") : canvas_glyph("│", "|"));
		for (int age = columns - 1; age >= 0; age--) {
			double value = column_value(series, (uint32_t)age * zoom, zoom);
			double fill = value / scale * height - floor;

			if (!floor && (uint32_t)age * zoom < series->count && !(value > 0))
				pen_whole(&pen, INK_DIM,
					  isnan(value) ? canvas_glyph("·", ".") : "_");
			else
				pen_whole(&pen, INK_CHART,
					  chart_level(floor && fill < 1.0 / 16 ? 0 : fill));
		}
	}
	draw_time_axis(ui, series, pen_at(area, height), zoom);
}

static int bin_of(double value, double low, double high, int bins)
{
	return high > low ? (int)CLAMP((value - low) / (high - low) * bins, 0, bins - 1) : 0;
}

/* The bins run from the lowest value to the highest, with the highest on top. */
static void draw_histogram(struct ui *ui, const struct graph *graph, struct rect area)
{
	const struct summary *summary = &graph->summary;
	double low = summary_quantile(summary, 0), high = summary_quantile(summary, 1);
	double shares[BIN_LIMIT] = { 0 }, largest = 0;
	int bins = high > low ? MIN(area.height, BIN_LIMIT) : 1;

	for (size_t i = 0; i < summary->points.count; i++) {
		double *share = &shares[bin_of(summary->points.at[i].value, low, high, bins)];

		*share += summary->points.at[i].seconds / summary->seconds;
		largest = MAX(largest, *share);
	}
	for (int bin = 0; bin < bins; bin++) {
		struct pen pen = pen_at(area, bins - 1 - bin);

		pen_right(&pen, INK_DIM, number_text(ui, graph, low + (high - low) * bin / bins),
			  AXIS_WIDTH - 1);
		pen_whole(&pen, INK_DIM, canvas_glyph(" –", " -"));
		pen_right(&pen, INK_DIM,
			  number_text(ui, graph, low + (high - low) * (bin + 1) / bins),
			  AXIS_WIDTH - 1);
		buf_printf(ui_scratch(ui), "%.1f%%", shares[bin] * 100);
		pen_right(&pen, shares[bin] > 0 ? INK_PLAIN : INK_DIM, ui->scratch.data, 8);
		pen_skip(&pen, 1);
		struct pen bar = pen_take(&pen, pen_room(&pen) - 12);

		chart_bar(&bar, shares[bin] / largest);
		for (size_t i = 0; i < COUNT_OF(quantiles); i++) {
			if (bin_of(summary_quantile(summary, quantiles[i].share), low, high,
				   bins) != bin)
				continue;
			pen_skip(&pen, 1);
			pen_whole(&pen, INK_WARN, quantiles[i].name);
		}
	}
}

static void draw_title(struct ui *ui, const struct graph *graph, struct pen pen, bool has_points)
{
	const struct selector *selector = &graph->figures.at[graph->figure].selector;
	struct buf *text = ui_scratch(ui);

	pen_fill(&pen, INK_HEADING);
	buf_putc(text, ' ');
	names_put_selector(text, selector);
	buf_putc(text, ' ');
	pen_text(&pen, INK_SORTED, text->data);
	buf_printf(ui_scratch(ui), " %s", graph->name);
	if (table_find(graph->table, graph->row) == NONE)
		buf_puts(text, _(" (gone)"));
	if (has_points) {
		buf_puts(text, _(", over "));
		units_put_duration(text, graph->summary.seconds * NS_PER_SEC);
	}
	if (zooms[graph->zoom] > 1)
		buf_printf(text, _("; a column is the highest of %u samples"), zooms[graph->zoom]);
	pen_text(&pen, INK_HEADING, text->data);
}

static void graph_draw(struct ui *ui, struct overlay *overlay, struct rect body, struct pen *footer)
{
	struct graph *graph = (struct graph *)overlay;
	const struct series *series =
		series_want(&ui->series, graph->table, graph->row,
			    &graph->figures.at[graph->figure].selector, GRAPH_POINTS);
	struct rect area = { body.x, body.y + 2, body.width - 1, body.height - 2 };
	int histogram = area.height >= 9 ? MIN(area.height * 2 / 5, BIN_LIMIT + 1) : 0;

	series_fill(&ui->series, ui->source->ring, ui->store);
	bool has_points =
		summary_make(&graph->summary, series,
			     (uint32_t)MAX(area.width - AXIS_WIDTH, 1) * zooms[graph->zoom]);
	struct pen pen = pen_at(body, 1);

	draw_title(ui, graph, pen_at(body, 0), has_points);
	draw_hints(footer,
		   (const char *[]){ "<>", _("other figure"), "-+", _("longer or shorter time"),
				     _("Esc"), _("back"), NULL });
	if (!has_points) {
		pen_text(&pen, INK_DIM, _(" No values yet."));
		return;
	}
	draw_statistics(ui, graph, series, pen);
	area.height -= histogram;
	if (area.height >= 2 && area.width > AXIS_WIDTH)
		draw_plot(ui, graph, series, area);
	if (!histogram)
		return;
	area = (struct rect){ area.x, area.y + area.height, area.width, histogram };
	pen = pen_at(area, 0);
	pen_text(&pen, INK_LABEL, _(" Histogram: the share of that time in each range"));
	draw_histogram(ui, graph, (struct rect){ area.x, area.y + 1, area.width, histogram - 1 });
}

static void graph_key(struct ui *ui, struct overlay *overlay, struct input input)
{
	struct graph *graph = (struct graph *)overlay;
	int key = input.key;

	if (key == '>' || key == SPECIAL(KEY_RIGHT))
		graph->figure = (graph->figure + 1) % graph->figures.count;
	else if (key == '<' || key == SPECIAL(KEY_LEFT))
		graph->figure = (graph->figure + graph->figures.count - 1) % graph->figures.count;
	else if (key == '-' || key == KEY_WHEEL_DOWN)
		graph->zoom += graph->zoom + 1 < COUNT_OF(zooms);
	else if (key == '+' || key == '=' || key == KEY_WHEEL_UP)
		graph->zoom -= graph->zoom > 0;
	else if (key == KEY_ESCAPE || key == 'g' || key == 'q' || key == KEY_RETURN)
		ui_set_overlay(ui, NULL);
}

static void graph_release(struct overlay *overlay)
{
	struct graph *graph = (struct graph *)overlay;

	free(graph->name);
	free(graph->figures.at);
	free(graph->summary.points.at);
}

/* The amounts among the table's columns, starting from the sort column if that is one. */
static void list_figures(struct ui *ui, struct graph *graph)
{
	const struct table_def *def = graph->table->def;
	const struct pane *pane =
		ui_pane(ui)->table == graph->table ? ui_pane(ui) : ui->panes[def->index];
	struct selector activity;
	struct error ignored;

	if (pane->table)
		layout_candidates(ui, pane, &graph->figures);
	else
		columns_parse(&graph->figures, def, NULL, &ignored);
	bool active = def->spec.activity &&
		      names_selector(def, def->spec.activity, false, &activity, &ignored);

	if (active)
		columns_insert(&graph->figures, 0, (struct column_choice){ .selector = activity });
	columns_keep_figures(&graph->figures);
	for (size_t i = graph->figures.count; i-- > 0;)
		if (graph->figures.at[i].selector.field->spec.unit == UNIT_NONE)
			columns_remove(&graph->figures, i);
	uint32_t first = columns_find(&graph->figures, &pane->view.sort.by, STYLE_FIGURE);

	if (first == NONE && active)
		first = columns_find(&graph->figures, &activity, STYLE_FIGURE);
	graph->figure = first == NONE ? 0 : first;
}

void graph_open(struct ui *ui)
{
	const struct table *table;
	struct buf name = { 0 };
	uint32_t slot;

	if (!pane_target(ui_pane(ui), &table, &slot)) {
		ui_say(ui, true, _("No row is selected."));
		return;
	}
	struct graph *graph = mem_zero(1, sizeof(*graph));

	pane_put_row_name(&name, table, slot);
	graph->overlay = (struct overlay){ graph_draw, graph_key, graph_release, true };
	graph->table = table;
	graph->row = table->rows[slot].id;
	graph->name = name.data;
	list_figures(ui, graph);
	ui_pane(ui)->following |= ui_pane(ui)->table == table;
	ui_set_overlay(ui, &graph->overlay);
	if (!graph->figures.count) {
		ui_set_overlay(ui, NULL);
		ui_say(ui, true, _("No column here is an amount."));
	}
}
