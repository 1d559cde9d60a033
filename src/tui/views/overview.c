#include "tui/views/overview.h"

#include <string.h>

#include "base/text.h"
#include "output/units.h"
#include "tui/jump.h"
#include "tui/list/cursor.h"
#include "tui/list/draw.h"
#include "tui/meters/clock_axis.h"
#include "tui/meters/consumers.h"
#include "tui/meters/cores.h"
#include "tui/meters/memory.h"
#include "tui/meters/readings.h"
#include "tui/meters/usage.h"
#include "tui/term/hints.h"
#include "tui/term/scroll.h"
#include "tui/views/time_axis.h"
#include "tui/wants.h"

/* Widths from which the readings are shown, and the consumers too. */
enum { READINGS_FROM = 52, CONSUMERS_FROM = 76 };
enum { SCALE_WIDTH = 6 };
/* What can be selected: a resource, or after them the findings. */
enum { STOP_FINDINGS = RESOURCE_COUNT };

struct overview {
	struct view view;
	const struct table *machine;
	int stop;
	int consumer; /* of that resource; -1 for the resource itself */
	size_t zoom;
	struct clock_axis axis;

	/* As last drawn. */
	struct consumers consumers[RESOURCE_COUNT];
	bool has_findings;
};

/* A frame around three columns. Those after the first have no width where there is no room. */
struct layout {
	struct rect area;
	int plot_x, plot_width, readings_x, readings_width, consumers_x, consumers_width;
	int heights[RESOURCE_COUNT]; /* of the plots */
	int extras[RESOURCE_COUNT]; /* lines across all columns: the cores, and what memory holds */
};

static struct layout lay_out_columns(struct rect area)
{
	struct layout layout = { .area = area, .plot_x = area.x + 1 + SCALE_WIDTH };
	int end = area.x + area.width - 1;

	if (area.width >= CONSUMERS_FROM) {
		layout.consumers_width = CLAMP(area.width * 23 / 100, 19, 46);
		layout.consumers_x = end - 1 - layout.consumers_width;
		end = layout.consumers_x - 2;
	}
	if (area.width >= READINGS_FROM) {
		layout.readings_width = area.width >= 140   ? MIN(area.width * 28 / 100, 42)
					: area.width >= 110 ? 29
							    : 19;
		layout.readings_x = end - 1 - layout.readings_width;
		end = layout.readings_x - 2;
	}
	layout.plot_width = MAX(end - layout.plot_x, 0);
	return layout;
}

/* Each plot gets two lines before the extras get any, and most of what is left after them. */
static void lay_out_lines(struct layout *layout, struct workspace *workspace, bool has_findings)
{
	int left = layout->area.height - RESOURCE_COUNT - 1 - has_findings;
	int spare = left - 2 * RESOURCE_COUNT;
	bool has_parts = memory_has_parts(&workspace->vitals);
	/* The cores leave a line for what memory holds, unless there is only one. */
	int for_cores = spare - (has_parts && spare > 1);

	layout->extras[RESOURCE_CPU] =
		cores_height(workspace->store, layout->area.width - 3 - SCALE_WIDTH,
			     CLAMP(for_cores, 0, MAX(left / 3, 1)));
	spare -= layout->extras[RESOURCE_CPU];
	if (has_parts)
		layout->extras[RESOURCE_MEMORY] = spare >= 6 ? 2 : spare >= 1;
	left -= layout->extras[RESOURCE_CPU] + layout->extras[RESOURCE_MEMORY];
	for (int i = 0; i < RESOURCE_COUNT; i++)
		layout->heights[i] = MAX(left + RESOURCE_COUNT - 1 - i, 0) / RESOURCE_COUNT;
}

static struct pen span_at(const struct layout *layout, int y, int x, int width)
{
	return pen_at((struct rect){ x, layout->area.y, width, layout->area.height },
		      y - layout->area.y);
}

static void draw_frame_cell(const struct layout *layout, int y, int x, const char *glyph,
			    const char *ascii)
{
	struct pen pen = span_at(layout, y, x, 1);

	pen_whole(&pen, INK_FRAME, canvas_glyph(glyph, ascii));
}

/* The glyphs of a line of the frame: at its left, between the columns, and at its right. */
static void draw_joints(const struct layout *layout, int y, const char *left, const char *middle,
			const char *right)
{
	const char *ascii = strcmp(left, "│") ? "+" : "|";

	draw_frame_cell(layout, y, layout->area.x, left, ascii);
	if (middle && layout->readings_width)
		draw_frame_cell(layout, y, layout->readings_x - 2, middle, ascii);
	if (middle && layout->consumers_width)
		draw_frame_cell(layout, y, layout->consumers_x - 2, middle, ascii);
	draw_frame_cell(layout, y, layout->area.x + layout->area.width - 1, right, ascii);
}

static void draw_rule(const struct layout *layout, int y, const char *left, const char *middle,
		      const char *right)
{
	struct pen pen = span_at(layout, y, layout->area.x, layout->area.width);

	pen_repeat(&pen, INK_FRAME, canvas_glyph("─", "-"), layout->area.width);
	draw_joints(layout, y, left, middle, right);
}

static int click(struct ui *ui, const struct hotspot *spot, struct input input)
{
	struct overview *overview = spot->subject;
	int line = input.y - spot->area.y;
	bool on_consumers = spot->value < 0;

	overview->stop = on_consumers ? -1 - spot->value : spot->value;
	overview->consumer = on_consumers ? line : -1;
	return ui_is_double_click(ui, input) ? KEY_RETURN : KEY_NONE;
}

static void draw_title(struct ui *ui, const struct overview *overview, struct pen *pen, int stop,
		       const char *title)
{
	struct pen own = *pen;

	own.selected =
		overview->stop == stop && overview->consumer < 0 && ui_view(ui) == &overview->view;
	buf_printf(scratch_clear(), " %s ", title);
	pen_text(&own, INK_STRONG, scratch.data);
	pen->x = own.x;
}

static void draw_consumers(struct ui *ui, struct overview *overview, const struct layout *layout,
			   int index, int y)
{
	struct consumers *consumers = &overview->consumers[index];
	struct rect area = { layout->consumers_x, y + 1, layout->consumers_width,
			     layout->heights[index] };
	struct pen title = span_at(layout, y, area.x - 1, area.width + 2);

	if (!area.width)
		return;
	buf_printf(scratch_clear(), " %s ", K_(resources[index].consumers_title));
	pen_text(&title, INK_DIM, scratch.data);
	buf_printf(scratch_clear(), K_("%zu denied "), consumers->denied);
	if (consumers->denied && !pen_whole(&title, INK_WARN, scratch.data))
		pen_text(&title, INK_WARN, K_("denied"));
	consumers_draw(consumers, resources[index].ink, area,
		       overview->stop == index && ui_view(ui) == &overview->view
			       ? overview->consumer
			       : -1);
	area.height = consumers->count;
	ARRAY_PUSH(ui->hotspots, (struct hotspot){ area, .click = click, .subject = overview,
						   .value = -1 - index });
}

static void draw_scale(const struct layout *layout, const struct plot *plot, struct rect area,
		       int line, double value)
{
	const struct selector *selector = &plot->series[LAYER_LOWER]->selector;
	struct pen pen = span_at(layout, area.y + line, area.x - SCALE_WIDTH, SCALE_WIDTH);

	if (selector->field->spec.unit == UNIT_PCT)
		buf_printf(scratch_clear(), "%.0f%%", value);
	else
		units_put_number(scratch_clear(), selector, value);
	pen_right(&pen, INK_DIM, scratch.data, SCALE_WIDTH - 1);
}

static void draw_plot(struct workspace *workspace, const struct layout *layout, int index,
		      const struct plot *plot, int y)
{
	struct rect area = { layout->plot_x, y, layout->plot_width, layout->heights[index] };
	double scale = usage_scale(workspace, &resources[index], plot, area.width);

	if (area.height < 1 || area.width < 1)
		return;
	draw_scale(layout, plot, area, 0, scale);
	/* A figure on the scale stands for the top of its line. */
	if (area.height >= 6 && area.height % 2 == 0)
		draw_scale(layout, plot, area, area.height / 2, scale / 2);
	plot_draw(plot, area, scale);
}

static void draw_extras(struct workspace *workspace, int index, struct rect area)
{
	if (index == RESOURCE_CPU) {
		struct pen label =
			pen_at((struct rect){ area.x - 1, area.y, SCALE_WIDTH, area.height }, 0);

		pen_text(&label, INK_DIM, K_("Cores"));
		area.x += SCALE_WIDTH - 1;
		area.width -= SCALE_WIDTH - 1;
		cores_draw(workspace->store, area);
	} else if (area.height == 1) {
		struct pen pen = pen_at(area, 0);

		memory_draw_bar(&workspace->vitals, pen_take(&pen, area.width / 5));
		pen_skip(&pen, 1);
		memory_draw_legend(&workspace->vitals, pen);
	} else {
		memory_draw_bar(&workspace->vitals, pen_at(area, 0));
		memory_draw_legend(&workspace->vitals, pen_at(area, 1));
	}
}

/* Returns the lines that it took. `plot` is NULL if the host has not got the figures. */
static int draw_band(struct ui *ui, struct overview *overview, const struct layout *layout,
		     int index, const struct plot *plot, int y)
{
	const struct resource *resource = &resources[index];
	int height = layout->heights[index], extras = layout->extras[index];
	bool joined = index && !layout->extras[index - 1];
	int title_end = layout->consumers_width ? layout->consumers_x - 2
						: layout->area.x + layout->area.width - 1;
	struct pen title = span_at(layout, y, layout->area.x + 1, title_end - layout->area.x - 1);

	draw_rule(layout, y, index ? "├" : "╭", joined ? "┼" : "┬", index ? "┤" : "╮");
	for (int line = 0; line < height + extras; line++)
		draw_joints(layout, y + 1 + line, "│", line < height ? "│" : NULL, "│");
	ARRAY_PUSH(ui->hotspots,
		   (struct hotspot){ { layout->area.x, y, layout->area.width, 1 + height + extras },
				     .click = click,
				     .subject = overview,
				     .value = index });
	draw_title(ui, overview, &title, index, K_(resource->title));
	usage_draw_legend(ui->workspace, resource, &title);
	if (plot)
		draw_plot(ui->workspace, layout, index, plot, y + 1);
	readings_draw(ui->workspace, resource,
		      (struct rect){ layout->readings_x, y + 1, layout->readings_width, height });
	draw_consumers(ui, overview, layout, index, y);
	draw_extras(ui->workspace, index,
		    (struct rect){ layout->area.x + 2, y + 1 + height, layout->area.width - 4,
				   extras });
	return 1 + height + extras;
}

static void draw_axis(struct ui *ui, struct overview *overview, const struct layout *layout, int y)
{
	struct pen after = span_at(layout, y, layout->plot_x + layout->plot_width + 1,
				   layout->area.width - SCALE_WIDTH - layout->plot_width - 3);
	struct pen note = after;

	draw_rule(layout, y, "╰", "┴", "╯");
	clock_axis_draw_times(&overview->axis,
			      span_at(layout, y, layout->plot_x, layout->plot_width));
	buf_printf(scratch_clear(), _(" a column is the highest of %u samples "),
		   time_axis_zooms[overview->zoom]);
	if (overview->zoom)
		pen_text(&note, INK_DIM, scratch.data);
	if (!overview->has_findings)
		return;
	struct buf title = { 0 }, unnamed = { 0 };
	int count = clock_axis_draw_findings(
		&overview->axis, ui->workspace,
		span_at(layout, y + 1, layout->plot_x, layout->plot_width), &unnamed);

	after.y++;
	buf_printf(&title, P_("%d finding", "%d findings", count), count);
	draw_title(ui, overview, &after, STOP_FINDINGS, title.data);
	pen_text(&after, INK_DIM, buf_text(&unnamed));
	buf_free(&title);
	buf_free(&unnamed);
	ARRAY_PUSH(ui->hotspots, (struct hotspot){ { layout->area.x, y + 1, layout->area.width, 1 },
						   .click = click,
						   .subject = overview,
						   .value = STOP_FINDINGS });
}

/* The selection keeps to its row as the order changes. */
static void find_consumers(struct overview *overview, const struct layout *layout,
			   const struct store *store)
{
	bool follows = overview->stop < RESOURCE_COUNT && overview->consumer >= 0;
	const struct consumers *among = &overview->consumers[follows ? overview->stop : 0];
	struct consumer selected = among->at[follows ? overview->consumer : 0];

	for (int i = 0; i < RESOURCE_COUNT; i++)
		consumers_find(&overview->consumers[i], &resources[i], store,
			       layout->consumers_width ? layout->heights[i] : 0);
	if (!follows)
		return;
	overview->consumer = MIN(overview->consumer, among->count - 1);
	for (int i = 0; i < among->count; i++)
		if (among->at[i].table == selected.table && among->at[i].row == selected.row)
			overview->consumer = i;
}

static void draw(struct ui *ui, struct view *view, struct rect area)
{
	struct overview *overview = (struct overview *)view;
	struct workspace *workspace = ui->workspace;
	struct layout layout = lay_out_columns(area);
	uint32_t zoom = time_axis_zooms[overview->zoom];
	struct plot plots[RESOURCE_COUNT];
	bool plotted[RESOURCE_COUNT];
	int y = area.y;

	if (area.height < 1 ||
	    list_draw_fault(workspace, workspace->vitals.system, pen_at(area, 0)))
		return;
	clock_axis_update(&overview->axis, workspace, layout.plot_width, zoom);
	overview->has_findings =
		clock_axis_draw_findings(&overview->axis, workspace, (struct pen){ 0 }, NULL);
	if (overview->stop == STOP_FINDINGS && !overview->has_findings)
		overview->stop--;
	lay_out_lines(&layout, workspace, overview->has_findings);
	find_consumers(overview, &layout, workspace->store);
	for (int i = 0; i < RESOURCE_COUNT; i++)
		plotted[i] = usage_want_plot(workspace, &resources[i], layout.plot_width, zoom,
					     &plots[i]);
	series_fill(&workspace->series, &workspace->source->past, workspace->store);
	for (int i = 0; i < RESOURCE_COUNT; i++)
		y += draw_band(ui, overview, &layout, i, plotted[i] ? &plots[i] : NULL, y);
	draw_axis(ui, overview, &layout, y);
}

static const struct consumer *selected_consumer(const struct overview *overview)
{
	return overview->consumer < 0 ? NULL
				      : &overview->consumers[overview->stop].at[overview->consumer];
}

/* Opens the pane that tells more of what is selected. */
static void open_selection(struct ui *ui, const struct overview *overview)
{
	const struct consumer *consumer = selected_consumer(overview);
	const struct resource *resource =
		overview->stop < RESOURCE_COUNT ? &resources[overview->stop] : NULL;
	struct tab *tab = workspace_tab(ui->workspace, resource ? resource->tab : FINDING_TABLE);

	if (consumer) {
		jump_to_row(ui, consumer->table, consumer->row);
		return;
	}
	if (!tab) {
		ui_say(ui, true, _("These samples have no pane for that."));
		return;
	}
	workspace_show_afresh(ui->workspace, tab);
}

/* Among the consumers, the cursor goes on into those of the next resource that has any. */
static void step_among_consumers(struct overview *overview, int step)
{
	int next = overview->consumer + step;

	for (int stop = overview->stop; stop >= 0 && stop < RESOURCE_COUNT; stop += step) {
		int count = overview->consumers[stop].count;

		if (stop != overview->stop)
			next = step > 0 ? 0 : count - 1;
		if (next >= 0 && next < count) {
			overview->stop = stop;
			overview->consumer = next;
			return;
		}
	}
}

static bool take_key(struct ui *ui, struct view *view, int key)
{
	struct overview *overview = (struct overview *)view;
	int step = (key == SPECIAL(KEY_DOWN)) - (key == SPECIAL(KEY_UP));
	bool has_consumers =
		overview->stop < RESOURCE_COUNT && overview->consumers[overview->stop].count;

	if (key == KEY_RETURN)
		open_selection(ui, overview);
	else if (key == SPECIAL(KEY_RIGHT) && has_consumers)
		overview->consumer = MAX(overview->consumer, 0);
	else if (step && overview->consumer >= 0)
		step_among_consumers(overview, step);
	else if (time_axis_zoom_by_key(key, &overview->zoom))
		return true;
	else if (key == SPECIAL(KEY_LEFT) || key == KEY_ESCAPE ||
		 scroll_by_key(key, &overview->stop, RESOURCE_COUNT + overview->has_findings,
			       RESOURCE_COUNT))
		overview->consumer = -1;
	else
		return false;
	return true;
}

static void want(const struct view *view, struct wants *wants, bool in_sight)
{
	const struct overview *overview = (const struct overview *)view;

	for (int i = 0; in_sight && i < RESOURCE_COUNT; i++) {
		readings_demand(&resources[i], overview->machine->store->schema, wants->demand);
		consumers_demand(&resources[i], overview->machine->store->schema, wants->demand);
	}
}

static uint32_t target(const struct view *view, const struct table **table)
{
	const struct overview *overview = (const struct overview *)view;
	const struct consumer *consumer = selected_consumer(overview);

	*table = consumer ? consumer->table : overview->machine;
	return consumer ? table_find(*table, consumer->row) : table_next(*table, 0);
}

static void draw_hints(struct ui *ui, const struct view *view, struct pen *footer)
{
	const struct source *source = ui->workspace->source;

	(void)view;
	hints_draw(footer, (const char *[]){ K_("Enter"), K_("open"), canvas_glyph("↑↓→", "Arrows"),
					     K_("select"), "-+", K_("time span"), "[]",
					     K_("rewind"), NULL });
	if (source_is_rewound(source))
		hints_draw(footer,
			   (const char *[]){ "Z", source->live ? K_("live") : K_("play"), NULL });
	hints_draw(footer, (const char *[]){ "?", K_("help"), "q", K_("quit"), NULL });
}

static void release(struct view *view)
{
	free(((struct overview *)view)->axis.ends.at);
}

struct view *overview_new(struct workspace *workspace)
{
	static const struct view_ops ops = {
		.draw = draw,
		.key = take_key,
		.want = want,
		.target = target,
		.draw_hints = draw_hints,
		.release = release,
		.has_meters = true,
	};

	if (!workspace->vitals.system)
		return NULL;
	struct overview *overview = mem_zero(1, sizeof(*overview));

	overview->view.ops = &ops;
	overview->machine = workspace->vitals.system;
	overview->consumer = -1;
	return &overview->view;
}
