/* Every field of one row, by the names that columns and filters take. */
#include "base/text.h"
#include "tui/ui.h"

enum { GAP = 2, RATE_WIDTH = 9, VALUE_MAX = 24, LIST_LINES = 4 };

struct grid {
	struct columns items;
	const struct table *table;
	uint32_t slot;
	int rows;
	bool rates;
};

/* One column of the grid. */
struct stack {
	size_t first, count;
	int name_width, value_width, width;
};

static void gather(struct grid *grid)
{
	const struct table_def *def = grid->table->def;
	struct columns all = { 0 };
	struct error ignored;

	columns_parse(&all, def, "all", &ignored);
	for (size_t i = all.count; i-- > 0;) {
		const struct field *field = all.at[i].selector.field;

		if (field == def->key || field == def->label || field == def->command ||
		    field->spec.flags & FIELD_ALIAS)
			columns_remove(&all, i);
	}
	columns_spread(&grid->items, &all, grid->table);
	free(all.at);
}

/* A rate of time is better told by the share that is derived from it. */
static bool has_rate(const struct grid *grid, const struct selector *selector)
{
	return grid->rates && field_counts(selector->field) &&
	       selector->field->spec.unit != UNIT_NS;
}

static struct stack measure(struct ui *ui, const struct grid *grid, size_t first)
{
	struct stack stack = { first, MIN((size_t)grid->rows, grid->items.count - first), 0, 6, 0 };
	bool rates = false;

	for (size_t i = first; i < first + stack.count; i++) {
		const struct selector *selector = &grid->items.at[i].selector;

		names_put_selector(ui_scratch(ui), selector);
		stack.name_width = MAX(stack.name_width, (int)ui->scratch.len + 1);
		list_cell(ui, grid->table, grid->slot, selector);
		stack.value_width =
			MAX(stack.value_width, MIN(text_width(ui->scratch.data), VALUE_MAX));
		rates |= has_rate(grid, selector);
	}
	stack.width = stack.name_width + stack.value_width + (rates ? RATE_WIDTH : 0);
	return stack;
}

static void draw_item(struct ui *ui, const struct grid *grid, const struct stack *stack,
		      struct selector selector, struct pen *pen)
{
	struct pen name = pen_take(pen, stack->name_width),
		   value = pen_take(pen, stack->value_width);

	names_put_selector(ui_scratch(ui), &selector);
	pen_text(&name, INK_CHART, ui->scratch.data);
	enum ink ink = list_cell(ui, grid->table, grid->slot, &selector);

	if (selector.field->spec.kind == KIND_TEXT &&
	    text_width(ui->scratch.data) > pen_room(&value))
		pen_text(&value, ink, ui->scratch.data);
	else
		pen_right(&value, ink, ui->scratch.data, stack->value_width);
	selector.op = OP_RATE;
	if (!has_rate(grid, &selector) ||
	    value_of(grid->table, grid->slot, &selector).type == VALUE_MISSING)
		return;
	ink = list_cell(ui, grid->table, grid->slot, &selector);
	buf_puts(&ui->scratch, "/s");
	pen_right(pen, ink, ui->scratch.data, RATE_WIDTH);
}

/* Lays the stacks out in pages, draws one of those unless it is -1, and returns their number. */
static int flow(struct ui *ui, const struct grid *grid, struct rect area, int drawn)
{
	int page = 0, x = 0;

	for (size_t first = 0; first < grid->items.count; first += (size_t)grid->rows) {
		struct stack stack = measure(ui, grid, first);

		if (x && x + stack.width > area.width) {
			page++;
			x = 0;
		}
		for (size_t i = 0; page == drawn && i < stack.count; i++) {
			struct pen pen = pen_at(area, (int)i);

			pen_skip(&pen, x);
			draw_item(ui, grid, &stack, grid->items.at[first + i].selector, &pen);
		}
		x += stack.width + GAP;
	}
	return page + 1;
}

/* The fewest rows that show everything at once, with rates if they fit too. */
static void fit(struct ui *ui, struct grid *grid, struct rect area)
{
	int fewest = CLAMP((int)grid->items.count * 24 / MAX(area.width, 1), 1, area.height);

	for (int rates = 1; rates >= 0; rates--) {
		grid->rates = rates;
		for (grid->rows = fewest; grid->rows <= area.height; grid->rows++)
			if (flow(ui, grid, area, -1) == 1)
				return;
	}
	grid->rows = area.height;
	/* Counters by CPU run to pages anyway, and their rates are the point. */
	grid->rates = flow(ui, grid, area, -1) > 2;
}

/* The command line, over as many as `most` lines. Returns how many it took. */
static int draw_command(struct ui *ui, const struct grid *grid, struct rect area, int most)
{
	const struct field *command = grid->table->def->command;

	if (!command)
		return 0;
	list_cell(ui, grid->table, grid->slot, &(struct selector){ .field = command });
	area.height = most;
	return canvas_wrap(area, INK_STRONG, ui->scratch.data);
}

int details_draw(struct ui *ui, struct pane *pane, struct rect area)
{
	const struct table *table = pane->subject_table;
	struct grid grid = { .table = table };

	area.x++;
	area.width -= 2;
	area.height -=
		pane->table ? MIN(CLAMP(pane_rows(pane) + 1, 2, LIST_LINES), area.height / 2) : 0;
	grid.slot = table->def->key ? table_find(table, pane->subject) : table_next(table, 0);
	pane->pages = 1;
	if (grid.slot == NONE) {
		struct pen pen = pen_at(area, 0);

		pen_text(&pen, INK_WARN,
			 pane->under ? _("It is gone; Esc goes back.") : _("No rows."));
		return MIN(area.height, 1);
	}
	int used = draw_command(ui, &grid, area, MIN(area.height, MAX(area.height / 7, 1)));

	area.y += used;
	area.height -= used;
	if (area.height <= 0)
		return used;
	gather(&grid);
	fit(ui, &grid, area);
	pane->pages = flow(ui, &grid, area, -1);
	pane->page = CLAMP(pane->page, 0, pane->pages - 1);
	flow(ui, &grid, area, pane->page);
	free(grid.items.at);
	return used + grid.rows +
	       (grid.rows < area.height &&
		pane_rows(pane) + grid.rows < area.height + LIST_LINES - 1);
}
