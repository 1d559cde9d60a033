#include "tui/views/memory.h"

#include <math.h>

#include "base/text.h"
#include "output/units.h"
#include "query/memory_holders.h"
#include "tui/jump.h"
#include "tui/list/draw.h"
#include "tui/meters/memory.h"
#include "tui/meters/usage.h"
#include "tui/term/chart.h"
#include "tui/term/hints.h"
#include "tui/term/scratch.h"
#include "tui/term/scroll.h"
#include "tui/term/words.h"
#include "tui/views/time_axis.h"
#include "tui/wants.h"

enum { NAME_WIDTH = 17, FIGURE_WIDTH = 8, SHARE_WIDTH = 5, GAP = 3, HOLDER_LIMIT = 100 };
/* The widths from which there are two columns, and from which the parts have bars. */
enum { TWO_COLUMNS = 72, BARS_FROM = 84, BAR_WIDTH = 20, PLOT_LEAST = 5 };

/* A figure, and the words for it. */
struct caption {
	const char *words, *figure;
};

/* What is said after a part's size. Most are formats for the figure. */
static const struct caption notes[PART_COUNT] = {
	[PART_PROGRAMS] = { N_("%s promised"), "mem.committed" },
	[PART_HUGE_PAGES] = { N_("%s unused"), "mem.huge.free" },
	[PART_SLAB] = { N_("%s reclaimable"), "mem.kmalloc.reclaimable" },
	[PART_ZSWAP] = { N_("stores %s"), "mem.zswap.stored" },
	[PART_ZRAM] = { N_("stores %s"), "mem.zram.stored" },
	[PART_UNACCOUNTED] = { N_("drivers, sockets"), NULL },
	[PART_ARC] = { N_("keeps %s"), "mem.arc.min" },
	[PART_CACHE] = { N_("%s dirty"), "mem.dirty" },
};

/* The most telling come first, since a small screen has no room for all. */
static const struct caption movements[] = {
	{ N_("stalled"), "psi.mem.pct" },
	{ N_("swapped in"), "swap.in:rate" },
	{ N_("swapped out"), "swap.out:rate" },
	{ N_("major faults"), "faults.major:rate" },
	{ N_("pages reclaimed"), "mem.reclaimed:rate" },
	{ N_("pages reread"), "mem.refaults:rate" },
	{ N_("allocation stalls"), "mem.stalls:rate" },
	{ N_("all stalled"), "psi.mem.full.pct" },
	{ N_("being written"), "mem.writeback" },
	{ N_("OOM kills"), "mem.oom_kills" },
};

struct memory_view {
	struct view view;
	const struct table *machine, *tasks; /* the second may be NULL */
	int cursor, top;
	uint64_t
		selected; /* a key for the name of the program under the cursor; 0 until it moves */

	/* As last drawn. */
	struct {
		uint64_t name, largest; /* a key, and a row */
		size_t processes;
	} listed[HOLDER_LIMIT];
	int count, page;
};

static struct pen next_line(struct rect *area)
{
	return pen_at(rect_take_lines(area, 1), 0);
}

static void draw_heading(struct pen pen, const char *title)
{
	pen_fill(&pen, INK_HEADING);
	pen_text(&pen, INK_HEADING, title);
}

static void draw_total(struct vitals *vitals, struct pen *pen, const char *word, const char *figure)
{
	vitals_put(vitals, scratch_clear(), figure);
	if (text_width(word) + 1 + text_width(scratch.data) > pen_room(pen))
		return;
	pen_whole(pen, INK_DIM, word);
	pen_skip(pen, 1);
	pen_whole(pen, INK_STRONG, scratch.data);
	pen_skip(pen, 2);
}

static void draw_totals(struct vitals *vitals, struct pen pen)
{
	draw_total(vitals, &pen, K_("used"), "mem.used");
	draw_total(vitals, &pen, K_("of"), "mem.total");
	draw_total(vitals, &pen, K_("available"), "mem.available");
	if (vitals_number(vitals, "swap.total") == 0) {
		pen_whole(&pen, INK_DIM, K_("no swap"));
		return;
	}
	draw_total(vitals, &pen, K_("swapped"), "swap.used");
	draw_total(vitals, &pen, K_("of"), "swap.total");
}

static void draw_size(struct pen *pen, double bytes)
{
	if (isnan(bytes))
		buf_puts(scratch_clear(), "-");
	else
		units_put_bytes(scratch_clear(), bytes);
	pen_right(pen, INK_PLAIN, scratch.data, FIGURE_WIDTH);
}

static void draw_share(struct pen *pen, double share)
{
	buf_printf(scratch_clear(), "%.0f%%", 100 * share);
	pen_right(pen, INK_DIM, isnan(share) ? "-" : scratch.data, SHARE_WIDTH);
}

static void draw_note(struct vitals *vitals, const struct caption *note, struct pen pen)
{
	struct buf figure = { 0 };

	if (note->words && (!note->figure || !isnan(vitals_put(vitals, &figure, note->figure)))) {
		buf_printf(scratch_clear(), K_(note->words), buf_text(&figure));
		pen_whole(&pen, INK_DIM, scratch.data);
	}
	buf_free(&figure);
}

/* Most machines have none of some parts. */
static bool is_listed(const struct memory_parts *parts, enum memory_part part)
{
	bool optional = part == PART_HUGE_PAGES || part == PART_ZSWAP || part == PART_ZRAM ||
			part == PART_ARC;

	return !optional || parts->bytes[part] > 0;
}

static void draw_parts(struct vitals *vitals, struct rect *area)
{
	struct memory_parts parts = memory_parts_of(vitals->system);

	draw_heading(next_line(area), K_("Where it went"));
	for (enum memory_part part = 0; part < PART_COUNT; part++) {
		if (!is_listed(&parts, part))
			continue;
		struct pen pen = next_line(area), name = pen_take(&pen, NAME_WIDTH);
		double share = parts.bytes[part] / parts.total;

		memory_draw_part(&name, part, 1);
		pen_skip(&name, 1);
		pen_text(&name, INK_PLAIN, K_(memory_part_name(part)));
		draw_size(&pen, parts.bytes[part]);
		draw_share(&pen, share);
		pen_skip(&pen, 1);
		if (area->width >= BARS_FROM) {
			struct pen bar = pen_take(&pen, BAR_WIDTH + 1);

			memory_draw_part(&bar, part, (int)round(fmax(share, 0) * BAR_WIDTH));
		}
		draw_note(vitals, &notes[part], pen);
	}
}

/* NULL if the host has not got the figure. */
static const struct series *want_series(struct workspace *workspace, const char *figure, int points)
{
	const struct table *machine = workspace->vitals.system;
	struct selector selector;
	uint32_t slot = vitals_find(&workspace->vitals, figure, &selector);

	return slot == NONE ? NULL
			    : series_want(&workspace->series, machine, machine->rows[slot].id,
					  &selector, (uint32_t)MAX(points, 1));
}

static void draw_movement(struct vitals *vitals, const struct caption *movement,
			  const struct series *series, struct pen pen)
{
	struct pen name = pen_take(&pen, NAME_WIDTH);
	double value = vitals_put(vitals, scratch_clear(), movement->figure);

	pen_text(&name, INK_PLAIN, K_(movement->words));
	if (series && !isnan(value))
		usage_put_unit(&scratch, &series->selector);
	pen_right(&pen, value > 0 ? INK_PLAIN : INK_DIM, scratch.data, FIGURE_WIDTH);
	pen_skip(&pen, 1);
	if (series && pen_room(&pen) > 0)
		chart_sparkline(&pen, series,
				chart_scale(&series->selector, chart_peak(series, pen_room(&pen))),
				false);
}

static void draw_movements(struct workspace *workspace, struct rect *area)
{
	const struct series *series[COUNT_OF(movements)];

	if (area->height < 2)
		return;
	for (size_t i = 0; i < COUNT_OF(movements); i++)
		series[i] = want_series(workspace, movements[i].figure,
					area->width - NAME_WIDTH - FIGURE_WIDTH);
	workspace_fill_series(workspace, workspace->vitals.system);
	rect_take_lines(area, area->height > (int)COUNT_OF(movements) + 1);
	draw_heading(next_line(area), K_("Swap, reclaim and faults"));
	for (size_t i = 0; i < COUNT_OF(movements) && area->height; i++)
		draw_movement(&workspace->vitals, &movements[i], series[i], next_line(area));
}

static void draw_past(struct workspace *workspace, struct rect area)
{
	const struct resource *memory = &resources[RESOURCE_MEMORY];
	struct plot plot;

	if (area.height < PLOT_LEAST + 3 ||
	    !usage_want_plot(workspace, memory, area.width, 1, &plot))
		return;
	workspace_fill_series(workspace, workspace->vitals.system);
	rect_take_lines(&area, 1);
	draw_heading(next_line(&area), K_("Used over time, out of all memory"));
	plot_draw(&plot, rect_take_lines(&area, area.height - 1),
		  usage_scale(workspace, memory, &plot, area.width));
	time_axis_draw(workspace, plot.series[LAYER_LOWER], pen_at(area, 0), area.width, 1);
}

static const char *name_of(const struct table *tasks, const struct holder *holder)
{
	return value_text(tasks, holder->largest, schema_field(tasks->def, "comm"));
}

/* The cursor keeps to its program as the order changes. */
static void list_holders(struct memory_view *own, const struct holder *holders, int count, int page)
{
	own->count = count;
	own->page = MAX(page, 1);
	for (int i = 0; i < count; i++) {
		own->listed[i].name = map_text_key(name_of(own->tasks, &holders[i]));
		own->listed[i].largest = own->tasks->rows[holders[i].largest].id;
		own->listed[i].processes = holders[i].processes;
		if (own->listed[i].name == own->selected)
			own->cursor = i;
	}
	own->cursor = CLAMP(own->cursor, 0, MAX(count - 1, 0));
	own->top = CLAMP(own->top, MAX(own->cursor - own->page + 1, 0), own->cursor);
}

static void draw_holder(const struct table *tasks, const struct holder *holder, double total,
			struct pen pen)
{
	static const char *const signs[] = {
		[HOLDS_EXACTLY] = "", [HOLDS_UP_TO] = "<", [HOLDS_AT_LEAST] = ">"
	};

	if (pen.selected)
		pen_fill(&pen, INK_SELECTED);
	struct pen name = pen_take(&pen, MIN(pen_room(&pen) - FIGURE_WIDTH - SHARE_WIDTH, 28));

	buf_puts(scratch_clear(), "");
	if (holder->processes > 1)
		buf_printf(&scratch, " %s%zu", canvas_glyph("×", "x"), holder->processes);
	struct pen cut = name;

	cut.end -= text_width(scratch.data);
	pen_text(&cut, INK_PLAIN, name_of(tasks, holder));
	name.x = cut.x;
	pen_whole(&name, INK_DIM, scratch.data);
	buf_puts(scratch_clear(), signs[holder->how]);
	units_put_bytes(&scratch, holder->bytes);
	pen_right(&pen, INK_PLAIN, scratch.data, FIGURE_WIDTH);
	draw_share(&pen, holder->bytes / total);
	pen_skip(&pen, 1);
	pen_repeat(&pen, INK_MEMORY, canvas_glyph("■", "|"),
		   (int)round(fmin(fmax(holder->bytes / total, 0), 1) * pen_room(&pen)));
}

static void select_holder(struct memory_view *own, int place)
{
	own->cursor = CLAMP(place, 0, MAX(own->count - 1, 0));
	own->selected = own->count ? own->listed[own->cursor].name : 0;
}

static int click(struct ui *ui, const struct hotspot *spot, struct input input)
{
	struct memory_view *own = spot->subject;

	select_holder(own, own->top + input.y - spot->area.y);
	return ui_is_double_click(ui, input) ? KEY_RETURN : KEY_NONE;
}

static void draw_holders(struct ui *ui, struct memory_view *own, struct rect area)
{
	struct vitals *vitals = &ui->workspace->vitals;
	struct holder_scope scope = { NULL, vitals_number(vitals, "mem.anon") };
	struct holder holders[HOLDER_LIMIT];
	int count = (int)memory_holders(own->tasks, scope, holders, HOLDER_LIMIT);

	draw_heading(next_line(&area), K_("Largest programs"));
	list_holders(own, holders, count, area.height);
	area.height = MIN(area.height, count - own->top);
	for (int line = 0; line < area.height; line++) {
		struct pen pen = pen_at(area, line);

		pen.selected = own->top + line == own->cursor && ui_view(ui) == &own->view;
		draw_holder(own->tasks, &holders[own->top + line],
			    vitals_number(vitals, "mem.total"), pen);
	}
	ARRAY_PUSH(ui->hotspots, (struct hotspot){ area, .click = click, .subject = own });
}

static void draw(struct ui *ui, struct view *view, struct rect area)
{
	struct memory_view *own = (struct memory_view *)view;
	struct workspace *workspace = ui->workspace;

	if (area.height < 1 || list_draw_fault(workspace, own->machine, pen_at(area, 0)))
		return;
	/* The margins of the lists and pages. */
	area = (struct rect){ area.x + 1, area.y, MAX(area.width - 2, 0), area.height };
	draw_totals(&workspace->vitals, next_line(&area));
	memory_draw_bar(&workspace->vitals, next_line(&area));
	if (area.width < TWO_COLUMNS) {
		draw_parts(&workspace->vitals, &area);
		struct rect upper = rect_take_lines(&area, area.height / 2);

		draw_movements(workspace, &upper);
		draw_holders(ui, own, area);
		return;
	}
	struct rect left = area, right = area;

	right.width = CLAMP(area.width * 36 / 100, 0, 70);
	right.x += area.width - right.width;
	left.width -= right.width + GAP;
	draw_parts(&workspace->vitals, &left);
	draw_movements(workspace, &left);
	draw_past(workspace, left);
	draw_holders(ui, own, right);
}

static bool take_key(struct ui *ui, struct view *view, int key)
{
	struct memory_view *own = (struct memory_view *)view;
	int place = own->cursor;

	if (key == KEY_RETURN && own->count)
		jump_to_row(ui, own->tasks, own->listed[own->cursor].largest);
	else if (scroll_by_key(key, &place, own->count, own->page))
		select_holder(own, place);
	else
		return false;
	return true;
}

/* What is wanted of all rows is in sight, so it is read at every sample. */
static void want_field(struct demand *demand, const struct table *table, const char *name,
		       enum reach reach)
{
	const struct field *field = table ? schema_field(table->def, name) : NULL;

	if (field && reach == REACH_ALL)
		demand_compared(demand, table->def, field);
	else if (field)
		demand_field(demand, table->def, field, reach);
}

/* A field of the machine stands for its whole group. */
static void want(const struct view *view, struct wants *wants, bool in_sight)
{
	static const char *const of_machine[] = { "mem.total", "mem.stalls", "mem.zram", "mem.arc",
						  "psi.mem.pct" };
	const struct memory_view *own = (const struct memory_view *)view;

	if (!in_sight)
		return;
	for (size_t i = 0; i < COUNT_OF(of_machine); i++)
		want_field(wants->demand, own->machine, of_machine[i], REACH_ALL);
	want_field(wants->demand, own->tasks, "rss", REACH_ALL);
	want_field(wants->demand, own->tasks, "rss.anon", REACH_LATER);
	want_field(wants->demand, own->tasks, "pss", REACH_LATER);
	if (own->tasks)
		wants->all_processes[own->tasks->def->index] = true;
}

/* A program of several processes is no row, so keys such as k have nothing to act on there. */
static uint32_t target(const struct view *view, const struct table **table)
{
	const struct memory_view *own = (const struct memory_view *)view;
	bool is_process = own->count && own->listed[own->cursor].processes == 1;

	*table = is_process ? own->tasks : own->machine;
	return is_process ? table_find(*table, own->listed[own->cursor].largest)
			  : table_next(*table, 0);
}

static void draw_hints(struct ui *ui, const struct view *view, struct pen *footer)
{
	const struct source *source = ui->workspace->source;

	(void)view;
	hints_draw(footer, (const char *[]){ K_("Enter"), K_("largest process"), "[]", K_("rewind"),
					     NULL });
	if (source_is_rewound(source))
		hints_draw(footer,
			   (const char *[]){ "Z", source->live ? K_("live") : K_("play"), NULL });
	hints_draw(footer, (const char *[]){ "?", K_("help"), "q", K_("quit"), NULL });
}

struct view *memory_view_new(struct workspace *workspace)
{
	static const struct view_ops ops = {
		.draw = draw,
		.key = take_key,
		.want = want,
		.target = target,
		.draw_hints = draw_hints,
	};
	const struct table *machine = workspace->vitals.system;
	const struct table_def *tasks = schema_table_for(workspace->store->schema, TABLE_PROCESSES);

	if (!machine || !schema_field(machine->def, "mem.total"))
		return NULL;
	struct memory_view *own = mem_zero(1, sizeof(*own));

	own->view.ops = &ops;
	own->machine = machine;
	own->tasks = tasks ? &workspace->store->tables[tasks->index] : NULL;
	return &own->view;
}
