#include "tui/views/graph.h"

#include <math.h>

#include "output/units.h"
#include "tui/list/cells.h"
#include "tui/list/layout.h"
#include "tui/term/chart.h"
#include "tui/term/hints.h"
#include "tui/views/graph_parts.h"
#include "tui/views/time_axis.h"

enum { GRAPH_POINTS = 7200 };

static void draw_plot(struct workspace *workspace, const struct graph *graph,
		      const struct series *series, struct rect area)
{
	int height = area.height - 1, columns = area.width - GRAPH_AXIS_WIDTH;
	uint32_t zoom = time_axis_zooms[graph->zoom];
	double peak = summary_quantile(&graph->summary, 1),
	       scale = chart_scale(&series->selector, peak);

	/* A figure on the scale stands for the top of its line, so the lines divide evenly. */
	int marks = height >= 16 ? 4 : height >= 6 || height % 2 == 0 ? 2 : 1;

	area.y += height % marks;
	height -= height % marks;
	scale = MAX(scale, peak);
	for (int line = 0; line < height; line++) {
		struct pen pen = pen_at(area, line);
		bool marked = line % (height / marks) == 0;
		int floor = height - 1 - line;

		pen_right(&pen, INK_DIM,
			  marked ? graph_number(graph, scale * (floor + 1) / height) : "",
			  GRAPH_AXIS_WIDTH - 1);
		pen_whole(&pen, INK_DIM, marked ? canvas_glyph("┐", "+") : canvas_glyph("│", "|"));
		for (int age = columns - 1; age >= 0; age--) {
			double value = time_axis_column(series, (uint32_t)age, zoom);
			double fill = value / scale * height - floor;

			if (!floor && (uint32_t)age * zoom < series->count && !(value > 0))
				pen_whole(&pen, INK_DIM,
					  isnan(value) ? canvas_glyph("·", ".") : "_");
			else
				pen_whole(&pen, INK_CHART,
					  chart_level(floor && fill < 1.0 / 16 ? 0 : fill));
		}
	}
	time_axis_draw(workspace, series, pen_at(area, height), columns, zoom);
}

static void draw_title(const struct graph *graph, struct pen pen, bool has_points)
{
	const struct selector *selector = graph_shown(graph);
	struct buf *text = scratch_clear();

	pen_fill(&pen, INK_HEADING);
	buf_putc(text, ' ');
	names_put_selector(text, selector);
	buf_putc(text, ' ');
	pen_text(&pen, INK_SORTED, text->data);
	if (graph->kind == GRAPH_OVER_TIME)
		buf_printf(scratch_clear(), " %s", graph->name);
	else
		buf_printf(scratch_clear(),
			   graph->kind == GRAPH_HEAT ? _(" %s, a heat map")
						     : _(" %s, across the rows"),
			   _(graph->table->def->spec.title));
	if (graph->kind == GRAPH_OVER_TIME && table_find(graph->table, graph->row) == NONE)
		buf_puts(text, _(" (gone)"));
	if (has_points) {
		buf_puts(text, _(", over "));
		units_put_duration(text, graph->summary.seconds * NS_PER_SEC);
	}
	if (time_axis_zooms[graph->zoom] > 1 && graph->kind != GRAPH_ACROSS)
		buf_printf(text, _("; a column is the highest of %u samples"),
			   time_axis_zooms[graph->zoom]);
	pen_text(&pen, INK_HEADING, text->data);
	buf_printf(scratch_clear(), "  %s ", _(selector->field->spec.help));
	pen_right(&pen, INK_HEADING, scratch.data, pen_room(&pen));
}

/* The buckets take the lines that they need, and the graph of the mean has the rest. */
static void draw_observed(struct workspace *workspace, struct graph *graph,
			  const struct series *series, struct rect body, uint32_t frames)
{
	struct rect area = { body.x, body.y + 2, body.width - 1, body.height - 2 };
	struct pen pen = pen_at(body, 1);

	if (graph->observed_in != workspace->store->frame || graph->observed_over != frames)
		summary_histogram(&graph->observed, workspace_past(workspace, graph->table),
				  graph->table, graph->row, graph_shown(graph)->field, frames);
	graph->observed_in = workspace->store->frame;
	graph->observed_over = frames;
	if (!histogram_count(&graph->observed)) {
		pen_text(&pen, INK_DIM, _(" Nothing has been observed yet."));
		return;
	}
	graph_draw_bucket_statistics(graph, pen);
	if (area.height < 3)
		return;
	int lines = MIN((int)(histogram_quantile(&graph->observed, 1) -
			      histogram_quantile(&graph->observed, 0)) +
				1,
			area.height - 1);

	area.height -= lines + 1;
	if (area.height >= 3 && area.width > GRAPH_AXIS_WIDTH && graph->summary.points.count) {
		draw_plot(workspace, graph, series, area);
		area.y += area.height;
	}
	area.height = lines + 1;
	pen = pen_at(area, 0);
	pen_text(
		&pen, INK_LABEL,
		area.y > body.y + 2
			? _(" Above, each sample's mean. Histogram: the observations in each bucket")
			: _(" Histogram: the observations in each bucket"));
	graph_draw_buckets(graph, (struct rect){ area.x, area.y + 1, area.width, lines });
}

static void draw_over_time(struct workspace *workspace, struct graph *graph, struct rect body)
{
	const struct series *series =
		series_want(workspace_series(workspace, graph->table), graph->table, graph->row,
			    graph_shown(graph), GRAPH_POINTS);
	struct rect area = { body.x, body.y + 2, body.width - 1, body.height - 2 };
	int histogram = area.height >= 9 ? MIN(area.height * 2 / 5, GRAPH_BIN_LIMIT + 1) : 0;

	workspace_fill_series(workspace, graph->table);
	uint32_t frames =
		(uint32_t)MAX(area.width - GRAPH_AXIS_WIDTH, 1) * time_axis_zooms[graph->zoom];
	bool has_points = summary_make(&graph->summary, series, frames);
	struct pen pen = pen_at(body, 1);

	draw_title(graph, pen_at(body, 0), has_points);
	if (graph_shown(graph)->field->spec.kind == KIND_HISTOGRAM) {
		draw_observed(workspace, graph, series, body, frames);
		return;
	}
	if (!has_points) {
		pen_text(&pen, INK_DIM, _(" No values yet."));
		return;
	}
	graph_draw_statistics(graph, source_is_rewound(workspace->source) ? _("then") : _("now"),
			      series_point(series, 0).value, pen);
	area.height -= histogram;
	if (area.height >= 2 && area.width > GRAPH_AXIS_WIDTH)
		draw_plot(workspace, graph, series, area);
	if (!histogram)
		return;
	area = (struct rect){ area.x, area.y + area.height, area.width, histogram };
	pen = pen_at(area, 0);
	pen_text(&pen, INK_LABEL, _(" Histogram: the share of that time in each range"));
	graph_draw_histogram(graph, (struct rect){ area.x, area.y + 1, area.width, histogram - 1 });
}

static void graph_hints(struct ui *ui, const struct view *view, struct pen *footer)
{
	const struct graph *graph = (const struct graph *)view;
	const char *next_kinds[GRAPH_KINDS] = { _("across rows"), _("heat map"), _("this row") };

	(void)ui;
	if (graph->has_peers)
		hints_draw(footer, (const char *[]){ _("Tab"), next_kinds[graph->kind], NULL });
	hints_draw(footer, (const char *[]){ "<>", _("figure"), "-+", _("time span"), "[]",
					     _("rewind"), _("Esc"), _("back"), NULL });
}

static void graph_draw(struct ui *ui, struct view *view, struct rect body)
{
	struct graph *graph = (struct graph *)view;

	if (graph->kind == GRAPH_OVER_TIME) {
		draw_over_time(ui->workspace, graph, body);
		return;
	}
	draw_title(graph, pen_at(body, 0), false);
	if (graph->kind == GRAPH_ACROSS)
		graph_draw_across(ui, graph, body);
	else
		graph_draw_heat(ui, graph, body, time_axis_zooms[graph->zoom]);
}

/* It takes all keys but those that move through time. */
static bool graph_key(struct ui *ui, struct view *view, int key)
{
	struct graph *graph = (struct graph *)view;

	graph->observed_in = 0;
	if (key == '>' || key == SPECIAL(KEY_RIGHT))
		graph->figure = (graph->figure + 1) % graph->figures.count;
	else if (key == '<' || key == SPECIAL(KEY_LEFT))
		graph->figure = (graph->figure + graph->figures.count - 1) % graph->figures.count;
	else if ((key == KEY_TAB || key == SPECIAL(KEY_BTAB)) && graph->has_peers)
		graph->kind = (graph->kind + (key == KEY_TAB ? 1 : GRAPH_KINDS - 1)) % GRAPH_KINDS;
	else if (key == KEY_ESCAPE || key == 'g' || key == 'q' || key == KEY_RETURN)
		workspace_go_back(ui->workspace);
	else
		time_axis_zoom_by_key(key, &graph->zoom);
	return key != '[' && key != ']' && key != '{' && key != '}' && key != 'Z';
}

static void graph_release(struct view *view)
{
	struct graph *graph = (struct graph *)view;

	free(graph->name);
	free(graph->peers.at);
	free(graph->figures.at);
	free(graph->summary.points.at);
}

/* The amounts among the table's columns, starting from the sort column if that is one. */
static void list_figures(struct ui *ui, struct graph *graph)
{
	const struct table_def *def = graph->table->def;
	const struct pane *pane = ui_pane(ui) && ui_pane(ui)->table == graph->table
					  ? ui_pane(ui)
					  : ui->workspace->panes[def->index];
	struct selector activity;
	struct error ignored;

	if (pane)
		layout_candidates(ui->workspace, pane, &graph->figures);
	else
		columns_parse(&graph->figures, def, NULL, &ignored);
	/* Over time, the figure itself says more than its maximum or its mean. */
	struct columns shown = graph->figures;
	struct selector sorted = pane ? pane->listed.sort.by : (struct selector){ 0 };

	graph->figures = (struct columns){ 0 };
	sorted.over = OVER_NOW;
	for (size_t i = 0; i < shown.count; i++) {
		shown.at[i].selector.over = OVER_NOW;
		columns_insert(&graph->figures, graph->figures.count, shown.at[i]);
	}
	free(shown.at);
	bool active = def->spec.activity &&
		      names_selector(def, def->spec.activity, false, &activity, &ignored);

	if (active)
		columns_insert(&graph->figures, 0, (struct column_choice){ .selector = activity });
	/* This is where a histogram is seen whole, so it need not be a column. */
	for (size_t i = 0; i < def->fields.count; i++)
		if (def->fields.at[i].spec.kind == KIND_HISTOGRAM)
			columns_insert(
				&graph->figures, graph->figures.count,
				(struct column_choice){ .selector.field = &def->fields.at[i] });
	columns_keep_figures(&graph->figures);
	for (size_t i = graph->figures.count; i-- > 0;)
		if (graph->figures.at[i].selector.field->spec.unit == UNIT_NONE)
			columns_remove(&graph->figures, i);
	uint32_t first = columns_find(&graph->figures, &sorted, STYLE_FIGURE);

	if (first == NONE && active)
		first = columns_find(&graph->figures, &activity, STYLE_FIGURE);
	graph->figure = first == NONE ? 0 : first;
}

void graph_open_row(struct ui *ui, const struct table *table, uint32_t slot)
{
	static const struct view_ops ops = {
		.draw = graph_draw,
		.key = graph_key,
		.draw_hints = graph_hints,
		.release = graph_release,
		.covers = true,
	};
	struct pane *pane = ui_pane(ui);
	struct buf name = { 0 };
	struct graph *graph = mem_zero(1, sizeof(*graph));

	row_put_name(&name, table, slot);
	graph->view = (struct view){ .ops = &ops, .list = pane };
	graph->table = table;
	graph->row = table->rows[slot].id;
	graph->name = name.data;
	list_figures(ui, graph);
	graph->has_peers = pane && pane->part->table == table;
	if (graph->has_peers)
		pane->following = true;
	workspace_open(ui->workspace, &graph->view);
	if (!graph->figures.count) {
		workspace_go_back(ui->workspace);
		ui_say(ui, true, _("No column here is an amount."));
	}
}

void graph_open(struct ui *ui)
{
	const struct table *table;
	uint32_t slot = ui_target(ui, &table);

	if (slot == NONE)
		ui_say(ui, true, _("No row is selected."));
	else
		graph_open_row(ui, table, slot);
}
