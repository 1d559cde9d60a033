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

/* A path or a reason would be cut in the grid, so it gets a line of its own. */
static bool is_long_text(const struct grid *grid, const struct field *field)
{
	const char *text = value_text(grid->table, grid->slot, field);

	return text && field != grid->table->def->command && text_width(text) > VALUE_MAX;
}

static void gather(struct grid *grid)
{
	const struct table_def *def = grid->table->def;
	struct columns all = { 0 };
	struct error ignored;

	columns_parse(&all, def, "all", &ignored);
	for (size_t i = all.count; i-- > 0;) {
		const struct field *field = all.at[i].selector.field;

		if (field->spec.flags & FIELD_ALIAS || field == def->label ||
		    field == def->command || (field == def->key && field->spec.kind != KIND_TEXT) ||
		    is_long_text(grid, field))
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

/* Returns how many lines they took, of at most `most`. */
static int draw_long_texts(struct ui *ui, const struct grid *grid, struct rect area, int most)
{
	const struct table_def *def = grid->table->def;
	int used = 0;

	for (size_t i = 0; i < def->fields.count && used < most; i++) {
		const struct field *field = &def->fields.at[i];

		if (field->spec.kind != KIND_TEXT || !is_long_text(grid, field))
			continue;
		struct pen pen = pen_at(area, used);

		pen_text(&pen, INK_CHART, field->spec.name);
		enum ink ink = list_cell(ui, grid->table, grid->slot,
					 &(struct selector){ .field = field });

		used += MAX(canvas_wrap((struct rect){ pen.x + 1, area.y + used, pen_room(&pen) - 1,
						       MIN(most - used, 2) },
					ink, ui->scratch.data),
			    1);
	}
	return used;
}

/* The list gets more room once the user has moved into it. */
static int list_lines(const struct pane *pane, int height)
{
	int most = pane->following ? height * 2 / 3
				   : CLAMP(height / 3, MIN(LIST_LINES, height / 2), height);

	return pane->table ? MIN(MAX(pane_rows(pane) + 1, 2), most) : 0;
}

int details_draw(struct ui *ui, struct pane *pane, struct rect area)
{
	const struct table *table = pane->subject_table;
	struct grid grid = { .table = table };

	area.x++;
	area.width -= 2;
	int kept = list_lines(pane, area.height);

	area.height -= kept;
	grid.slot = table->def->key ? table_find(table, pane->subject) : table_next(table, 0);
	pane->pages = 1;
	if (!table->def->key && area.height > 0 && list_draw_fault(ui, table, pen_at(area, 0)))
		return 1;
	if (grid.slot == NONE) {
		struct pen pen = pen_at(area, 0);

		pen_text(&pen, INK_WARN,
			 pane->under ? _("It is gone; Esc goes back.") : _("No rows."));
		return MIN(area.height, 1);
	}
	int used = draw_command(ui, &grid, area, MIN(area.height, MAX(area.height / 7, 1)));

	used += draw_long_texts(
		ui, &grid, (struct rect){ area.x, area.y + used, area.width, area.height - used },
		(area.height - used) / 2);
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
	       (grid.rows < area.height && pane_rows(pane) + grid.rows < area.height + kept - 1);
}
