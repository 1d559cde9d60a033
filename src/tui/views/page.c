#include "tui/views/page.h"

#include "base/text.h"
#include "output/cell.h"
#include "tui/jump.h"
#include "tui/list/cells.h"
#include "tui/list/draw.h"
#include "tui/term/scroll.h"
#include "tui/views/page_columns.h"
#include "tui/views/page_graphs.h"
#include "tui/views/page_head.h"
#include "tui/views/page_lists.h"

enum {
	LIST_LEAST = 4,
	/* The graphs leave at least this many lines to the sections. */
	SECTIONS_LEAST = 5,
	GRAPHS_LEAST = 3,
};

struct page {
	struct view view;
	const struct table *table;
	uint64_t row;
	uint64_t pid; /* of its process, or 0 */
	char *name;   /* for when the row is gone */
	struct page_plan plan;
	struct page_lists lists;
	int shown, pages;
	bool by_name;               /* as last drawn */
	const struct field *sought; /* see page_turn_to(); or NULL */
};

/* The lines that each part has on the first page. The others have only sections. */
struct layout {
	struct page_head head;
	int graph_lines;
	struct page_columns columns;
};

static uint32_t slot_of(const struct page *page)
{
	return page->table->def->key ? table_find(page->table, page->row)
				     : table_next(page->table, 0);
}

static void cut_top(struct rect *area, int lines)
{
	lines = CLAMP(lines, 0, area->height);
	area->y += lines;
	area->height -= lines;
}

static int click_parent(struct ui *ui, const struct hotspot *spot, struct input click)
{
	const struct page *page = spot->subject;
	struct ancestors parents;

	(void)click;
	/* A sample may have come since it was drawn. */
	link_ancestors(&parents, page->table, slot_of(page));
	for (size_t i = 0; i < parents.count; i++)
		if (parents.slots[i] == (uint32_t)spot->value)
			workspace_open(ui->workspace,
				       page_new(ui->workspace, page->table, parents.slots[i]));
	return KEY_NONE;
}

/* The lists get more room once the user has moved into one. */
static int reserve_for_lists(const struct page *page, int height)
{
	const struct pane *list = page->view.list;
	int share = list && list->following ? height * 3 / 5 : height / 4;

	return MIN(page_lists_current_lines(&page->lists),
		   MAX(share, MIN(LIST_LEAST, height * 2 / 3)));
}

/* Names the sections on the later pages, at the end of a line. */
static void draw_more(struct ui *ui, const struct buf *titles, struct pen pen)
{
	struct buf text = { 0 };

	buf_printf(&text, "%s %s", canvas_glyph("→", ">"), buf_text(titles));
	pen.end -= pen_room(&pen) > 0;
	pen_skip(&pen, MAX(pen_room(&pen) - text_width(text.data), 1));
	if (titles->len) {
		ARRAY_PUSH(ui->hotspots, (struct hotspot){ { pen.x, pen.y, pen_room(&pen), 1 },
							   .key = SPECIAL(KEY_RIGHT) });
		pen_text(&pen, INK_CHART, text.data);
	}
	buf_free(&text);
}

/* The sections come first; spare lines go to the lists, and then to the graphs. */
static void share_lines(struct layout *layout, const struct page *page, int graphs_most, int height)
{
	struct page_columns *columns = &layout->columns;
	int reserved = reserve_for_lists(page, height - layout->head.lines);
	int room = height - layout->head.lines - reserved;
	int most = room >= GRAPHS_LEAST + SECTIONS_LEAST ? MIN(graphs_most, height * 3 / 5) : 0;
	int graphs = MIN(MAX(height / 6, GRAPHS_LEAST), most);
	int needed = page_columns_fit(columns, room - graphs), spare;

	if (needed <= room - graphs) {
		columns->first_height = columns->height = needed;
		spare = room + reserved - graphs - needed - 1 - page_lists_all_lines(&page->lists);
	} else {
		/* A list's title has room to say what follows; else that takes a line. */
		columns->height = height - reserved - (!reserved && room > SECTIONS_LEAST);
		columns->first_height = columns->height - layout->head.lines - graphs;
		spare = page_columns_trim_first(columns);
	}
	layout->graph_lines = MIN(graphs + MAX(spare, 0), most);
}

/* Draws all but the lists, and returns the lines that it took. */
static int draw_row(struct ui *ui, struct page *page, struct rect area, struct buf *later)
{
	struct page_row row = { page->table, slot_of(page), page->by_name, page->sought };
	struct facts facts = { 0 };
	struct layout layout;
	struct rect rest = area;

	facts_gather(&facts, &page->plan, &row);
	page_head_measure(&layout.head, &row,
			  facts.has_unread && source_is_rewound(ui->workspace->source), area);
	page_columns_init(&layout.columns, &facts, area.width);
	share_lines(&layout, page, page_graphs_most_lines(&page->plan, &row), area.height);
	page->pages = page_columns_count_pages(&layout.columns);
	if (page->sought)
		page->shown = page_columns_find_sought(&layout.columns);
	page->shown = CLAMP(page->shown, 0, page->pages - 1);
	if (!page->shown) {
		page_head_draw(ui, &layout.head, &row,
			       (struct hotspot){ .click = click_parent, .subject = page }, area);
		cut_top(&rest, layout.head.lines);
		page_graphs_draw(ui->workspace, &page->plan, &row,
				 (struct rect){ rest.x, rest.y, rest.width, layout.graph_lines });
		cut_top(&rest, layout.graph_lines);
	}
	int lines = page->shown ? layout.columns.height : layout.columns.first_height;

	page_columns_draw(&layout.columns, page->shown,
			  (struct rect){ rest.x, rest.y, rest.width, lines }, later);
	cut_top(&rest, lines);
	cut_top(&rest, page_lists_all_lines(&page->lists) < rest.height);
	free(layout.columns.blocks.at);
	facts_free(&facts);
	/* The lists stay where they are while the pages are turned. */
	return page->pages > 1 ? MAX(layout.columns.height, 0) : rest.y - area.y;
}

/* Says why there is no row to show, if there is none. */
static bool draw_absence(const struct ui *ui, const struct page *page, struct pen pen)
{
	if (!page->table->def->key && list_draw_fault(ui->workspace, page->table, pen))
		return true;
	if (slot_of(page) != NONE)
		return false;
	if (!page->view.under)
		pen_text(&pen, INK_WARN, _("No rows."));
	else if (source_is_rewound(ui->workspace->source))
		pen_text(&pen, INK_WARN, _("It is gone, or not there yet; Esc goes back."));
	else
		pen_text(&pen, INK_WARN, _("It is gone; Esc goes back."));
	return true;
}

static void draw(struct ui *ui, struct view *view, struct rect area)
{
	struct page *page = (struct page *)view;
	struct rect inside = { area.x + 1, area.y, MAX(area.width - 2, 0), area.height };
	struct buf later = { 0 };

	page->by_name = ui->field_names;
	page->pages = 1;
	page_plan_update(&page->plan, page->table->def);
	view->list = page_lists_refresh(&page->lists, ui->workspace);
	if (draw_absence(ui, page, pen_at(inside, 0)))
		return;
	cut_top(&area, draw_row(ui, page, inside, &later));
	draw_more(ui, &later, page_lists_draw(ui, &page->lists, area));
	buf_free(&later);
}

/* On a split screen, Tab goes on from the last list to the other half. */
static bool turn_lists(struct ui *ui, struct page *page, int step)
{
	int current = page->lists.current, next = page_lists_next(&page->lists, step);

	if (next == current)
		return false;
	page->view.list = page_lists_choose(&page->lists, next);
	return (next - current) * step > 0 || !ui->workspace->halves[1].tab;
}

static bool take_key(struct ui *ui, struct view *view, int key)
{
	struct page *page = (struct page *)view;
	int step = (key == SPECIAL(KEY_RIGHT)) - (key == SPECIAL(KEY_LEFT));

	page->sought = NULL;
	view->list = page_lists_refresh(&page->lists, ui->workspace);
	if (key == KEY_TAB || key == SPECIAL(KEY_BTAB))
		return turn_lists(ui, page, key == KEY_TAB ? 1 : -1);
	if (key == KEY_RETURN && page->table->def->computed && !view->list) {
		jump_to_finding_row(ui, page->row);
		return true;
	}
	if (step && page->pages > 1) {
		page->shown = CLAMP(page->shown + step, 0, page->pages - 1);
		return true;
	}
	return !page_lists_all_lines(&page->lists) && page->pages > 1 &&
	       scroll_by_key(key, &page->shown, page->pages, 1);
}

/* It keeps reading what the list that it was opened from has begun to. */
static bool may_ask_for(const struct page *page, const struct field *field)
{
	if (!(field->spec.flags & FIELD_NAMED_ONLY))
		return true;
	if (slot_of(page) == NONE)
		return false;
	struct value value = value_of_field(page->table, slot_of(page), field);

	return value.type != VALUE_MISSING || value.why != STATUS_UNASKED;
}

static void want_item(struct wants *wants, const struct page *page, const struct page_item *item)
{
	const struct field *fields[] = { item->field, item->limit, item->beside };

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (fields[i] && may_ask_for(page, fields[i]))
			demand_field(wants->demand, page->table->def, fields[i], REACH_SHOWN);
}

/* It asks for its later pages too, since what they hold decides how many there are. */
static void want_own_row(const struct page *page, struct wants *wants)
{
	const struct table_def *table = page->table->def;

	for (size_t i = 0; i < page->plan.sections.count; i++) {
		const struct page_section *section = &page->plan.sections.at[i];

		for (size_t k = 0; k < section->items.count; k++)
			if (page->by_name || section->items.at[k].label)
				want_item(wants, page, &section->items.at[k]);
	}
	for (size_t i = 0; i < page->plan.graphs.count; i++)
		want_item(wants, page, &page->plan.graphs.at[i]);
	if (page->sought)
		demand_field(wants->demand, table, page->sought, REACH_SHOWN);
	if (page_headline(table))
		demand_field(wants->demand, table, page_headline(table), REACH_SHOWN);
	ARRAY_PUSH(wants->demand->tables[table->index].shown, page->row);
}

static void want(const struct view *view, struct wants *wants, bool in_sight)
{
	const struct page *page = (const struct page *)view;

	page_lists_want(&page->lists, wants, &page->pid, in_sight);
	if (in_sight)
		want_own_row(page, wants);
}

/* The list takes over once the user has moved in it. */
static uint32_t target(const struct view *view, const struct table **table)
{
	const struct page *page = (const struct page *)view;
	bool in_list = view->list && view->list->following;

	*table = in_list ? view->list->part->table : page->table;
	return in_list ? pane_selected_slot(view->list) : slot_of(page);
}

static void put_name(const struct view *view, struct buf *out)
{
	const struct page *page = (const struct page *)view;
	const struct table_def *table = page->table->def;

	if (slot_of(page) == NONE)
		buf_puts(out, page->name);
	else if (table->key && table->label && table->label == page_headline(table))
		cell_put(out, page->table, slot_of(page), &(struct selector){ .field = table->key },
			 true);
	else
		row_put_name(out, page->table, slot_of(page));
}

static void put_position(const struct view *view, struct buf *out)
{
	const struct page *page = (const struct page *)view;

	if (page->pages > 1)
		buf_printf(out, K_("%s page %d of %d  "), canvas_glyph("←→", "<>"), page->shown + 1,
			   page->pages);
}

static void release(struct view *view)
{
	struct page *page = (struct page *)view;

	page_lists_free(&page->lists);
	page_plan_free(&page->plan);
	free(page->name);
}

static const struct view_ops page_ops = {
	.draw = draw,
	.key = take_key,
	.want = want,
	.target = target,
	.put_name = put_name,
	.put_position = put_position,
	.release = release,
};

const struct table *page_table(const struct view *view)
{
	return view->ops == &page_ops ? ((const struct page *)view)->table : NULL;
}

void page_turn_to(struct view *view, const struct field *field)
{
	((struct page *)view)->sought = field;
}

struct view *page_new(const struct workspace *workspace, const struct table *table, uint32_t slot)
{
	struct page *page = mem_zero(1, sizeof(*page));
	struct buf name = { 0 };

	page->view.ops = &page_ops;
	page->table = table;
	row_put_name(&name, table, slot);
	page->name = mem_string(buf_text(&name));
	buf_free(&name);
	if (table->def->key) {
		struct value pid = value_of_field(table, slot, schema_field(table->def, "pid"));

		page->row = table->rows[slot].id;
		page->pid = pid.type == VALUE_UINT ? pid.unsigned_number : 0;
		page_plan_update(&page->plan, table->def);
		page_lists_init(&page->lists, workspace, table, page->row);
		page->view.list = page->lists.at[0].pane;
	}
	return &page->view;
}
