/* Reports for people and for awk: aligned columns under the screen's headings. */
#include <string.h>

#include "base/text.h"
#include "output/cell.h"
#include "output/report.h"
#include "output/unattributed.h"
#include "output/units.h"

/* What a last column of text keeps before spare ones are left out: a whole `comm`. */
enum { LAST_TEXT_LEAST = 15 };

/* Each {NAME} is a figure of `system`. */
static const char summary[] =
	"up {uptime}, load {load.1m} {load.5m} {load.15m}, {tasks} tasks, "
	"{threads.runnable} running\n"
	"CPU%: {busy.pct} busy, {user.pct} user, {nice.pct} nice, {kernel.pct} sys, "
	"{iowait.pct} iowait, {steal.pct} steal\n"
	"Mem: {mem.used} used of {mem.total}, {mem.available} available; "
	"swap {swap.used} of {swap.total}\n";

/* Copies text up to the next {NAME}, and gives that name; false at the end. */
static bool next_figure(const char **at, struct buf *out, struct buf *name)
{
	size_t len = strcspn(*at, "{");

	buf_add(out, *at, len);
	if (!(*at)[len])
		return false;
	*at += len + 1;
	len = strcspn(*at, "}");
	buf_truncate(name, 0);
	buf_add(name, *at, len);
	*at += len + 1;
	return true;
}

void report_demand_summary(const struct schema *schema, struct demand *demand)
{
	const struct table_def *system = schema_table_for(schema, TABLE_MACHINE);
	struct buf skipped = { 0 }, name = { 0 };

	for (const char *at = summary; system && next_figure(&at, &skipped, &name);)
		if (schema_field(system, name.data))
			demand_field(demand, system, schema_field(system, name.data), REACH_ALL);
	buf_free(&skipped);
	buf_free(&name);
}

static void put_unattributed(struct buf *out, const struct report *report)
{
	struct buf line = { 0 };

	for (size_t i = 0; i < report->listing_count; i++)
		if (unattributed_put(&line, report->listings[i].table,
				     &report->listings[i].columns))
			buf_printf(out, "  %s", line.data);
	buf_free(&line);
}

static void put_title(struct buf *out, const struct report *report)
{
	const struct store *store = report->store;
	const struct table *system = store_table_for(store, TABLE_MACHINE);
	struct buf name = { 0 };

	text_append(out, *store->host.name ? store->host.name : "-", -1);
	buf_putc(out, ' ');
	units_put_local_time(out, store->now.wall, true);
	put_unattributed(out, report);
	buf_puts(out, report->summary ? ", " : "\n");
	for (const char *at = summary; report->summary && next_figure(&at, out, &name);)
		cell_put_named(out, system,
			       strcmp(name.data, "threads.runnable") ? name.data
								     : cell_runnable_name(system));
	buf_free(&name);
}

struct grid_cell {
	uint32_t bytes, width;
};

/* Sanitised cells, row after row. */
struct grid {
	struct buf text;
	ARRAY(struct grid_cell) cells;
	size_t columns, next_column;
	int *widths;
	bool *left;
	int limit;     /* of a line's width, or 0 */
	size_t beside; /* columns on a row's line; if not all, the last goes under it */
};

static void add_cell(struct grid *grid, struct buf *raw)
{
	int *width = &grid->widths[grid->next_column];
	size_t start = grid->text.len;
	int used = text_append(&grid->text, buf_text(raw), -1);

	*width = MAX(*width, used);
	grid->next_column = grid->next_column + 1 < grid->columns ? grid->next_column + 1 : 0;
	ARRAY_PUSH(grid->cells,
		   (struct grid_cell){ (uint32_t)(grid->text.len - start), (uint32_t)used });
	buf_truncate(raw, 0);
}

static void fill_rows(struct grid *grid, const struct listing *listing, struct buf *raw)
{
	const struct row_list *listed = &listing->listed;
	bool unicode = text_locale_is_utf8();

	for (size_t c = 0; c < grid->columns; c++) {
		grid->left[c] = listing->columns.at[c].selector.field->spec.kind == KIND_TEXT;
		names_put_heading(raw, &listing->columns.at[c].selector);
		add_cell(grid, raw);
	}
	for (size_t row = 0; row < listing_rows(listing); row++) {
		for (size_t c = 0; c < grid->columns; c++) {
			const struct selector *selector = &listing->columns.at[c].selector;

			if (listed->branches.count && cell_is_name(listing->table->def, selector))
				cell_put_branch(raw, &listed->branches.at[row], unicode);
			cell_put(raw, listing->table, listed->slots.at[row], selector, true);
			add_cell(grid, raw);
		}
	}
}

/* A table of one row is easier to read, and to grep, as a line for each field. */
static void fill_pairs(struct grid *grid, const struct listing *listing, struct buf *raw)
{
	grid->left[0] = true;
	for (size_t c = 0; listing_rows(listing) && c < listing->columns.count; c++) {
		names_put_selector(raw, &listing->columns.at[c].selector);
		add_cell(grid, raw);
		cell_put(raw, listing->table, listing->listed.slots.at[0],
			 &listing->columns.at[c].selector, true);
		add_cell(grid, raw);
	}
}

static void put_under(struct buf *out, const char *text, size_t bytes, int width)
{
	struct buf line = { 0 };

	buf_puts(&line, "  ");
	buf_add(&line, text, bytes);
	buf_putc(&line, '\n');
	text_fold(out, buf_text(&line), width);
	buf_free(&line);
}

static void put_grid(struct buf *out, const struct grid *grid)
{
	const char *text = grid->text.data;

	for (size_t i = 0, c = 0; i < grid->cells.count; text += grid->cells.at[i++].bytes) {
		struct grid_cell cell = grid->cells.at[i];
		bool last = c + 1 == grid->beside;

		if (c < grid->beside) {
			size_t padding =
				last && grid->left[c] ? 0 : (size_t)grid->widths[c] - cell.width;
			char *at = buf_room(out, padding + cell.bytes + 1);

			memset(at, ' ', padding + cell.bytes);
			memcpy(grid->left[c] ? at : at + padding, text, cell.bytes);
			at[padding + cell.bytes] = last ? '\n' : ' ';
			buf_commit(out, padding + cell.bytes + 1);
		} else if (c + 1 == grid->columns) {
			put_under(out, text, cell.bytes, grid->limit);
		}
		c = c + 1 < grid->columns ? c + 1 : 0;
	}
}

/* Where rows are named by a sentence, cutting the last column would lose what they say. */
static size_t count_beside(const struct grid *grid, const struct listing *listing)
{
	const struct table_def *table = listing->table->def;
	size_t fit = 1;

	if (!grid->limit || !table->key || !table->label ||
	    !(table->label->spec.flags & FIELD_PROSE) ||
	    listing->columns.at[grid->columns - 1].selector.field != table->label)
		return grid->columns;
	for (int used = grid->widths[0]; fit < grid->columns; fit++) {
		used += 1 + grid->widths[fit];
		if (used > grid->limit)
			break;
	}
	return fit;
}

/* As on the screen, the sort column always stays. */
static unsigned rank_of(const struct listing *listing, size_t c)
{
	const struct column_choice *column = &listing->columns.at[c];

	return selector_equal(&column->selector, &listing->listed.sort.by) ? 0 : column->spare;
}

/* The highest rank that has to go for the rows to fit, or 0 if they fit or none can go. */
static unsigned rank_to_shed(const struct grid *grid, const struct listing *listing)
{
	unsigned highest = 0;
	int used = -1;

	for (size_t c = 0; c < grid->columns; c++) {
		bool gives_way = c + 1 == grid->columns && grid->left[c] && !rank_of(listing, c);

		used += 1 + (gives_way ? MIN(grid->widths[c], LAST_TEXT_LEAST) : grid->widths[c]);
		highest = MAX(highest, rank_of(listing, c));
	}
	return used > grid->limit ? highest : 0;
}

static void shed(struct listing *listing, unsigned rank)
{
	for (size_t c = listing->columns.count; c-- > 0;)
		if (rank_of(listing, c) == rank)
			columns_remove(&listing->columns, c);
}

/* Puts nothing if it returns a rank, which is to be shed first. */
static unsigned try_listing(struct buf *out, const struct listing *listing,
			    const struct report *report)
{
	bool pairs = !listing->table->def->key;
	struct grid grid = { .columns = pairs ? 2 : listing->columns.count,
			     .limit = report->width };
	struct buf raw = { 0 };

	grid.widths = mem_zero(grid.columns, sizeof(*grid.widths));
	grid.left = mem_zero(grid.columns, sizeof(*grid.left));
	(pairs ? fill_pairs : fill_rows)(&grid, listing, &raw);
	grid.beside = count_beside(&grid, listing);
	bool sheds = report->sheds && grid.limit && !pairs && grid.beside == grid.columns;
	unsigned rank = sheds ? rank_to_shed(&grid, listing) : 0;

	if (!rank)
		put_grid(out, &grid);
	free(grid.widths);
	free(grid.left);
	free(grid.cells.at);
	buf_free(&grid.text);
	buf_free(&raw);
	return rank;
}

static void put_listing(struct buf *out, const struct listing *whole, const struct report *report)
{
	struct listing listing = *whole;

	listing.columns = (struct columns){ 0 };
	for (size_t c = 0; c < whole->columns.count; c++)
		ARRAY_PUSH(listing.columns, whole->columns.at[c]);
	for (unsigned rank; (rank = try_listing(out, &listing, report));)
		shed(&listing, rank);
	free(listing.columns.at);
}

/* Cuts each line of `text` to a width. One that ended inside a figure would show a wrong one. */
static void put_cut(struct buf *out, char *text, int width)
{
	for (char *line; text && *text && (line = strsep(&text, "\n"));) {
		size_t start = out->len;

		text_append(out, line, width);
		size_t kept = out->len - start, word = kept;

		while (word && line[word - 1] != ' ')
			word--;
		char first = line[word + (line[word] == '-')];

		if (line[kept] && line[kept] != ' ' && first >= '0' && first <= '9')
			buf_truncate(out, start + word);
		buf_putc(out, '\n');
	}
}

void report_text(struct buf *out, const struct report *report)
{
	struct buf whole = { 0 }, *text = report->width ? &whole : out;

	if (!report->first)
		buf_putc(text, '\n');
	put_title(text, report);
	for (size_t i = 0; i < report->listing_count; i++) {
		if (i || report->summary)
			buf_putc(text, '\n');
		put_listing(text, &report->listings[i], report);
	}
	put_cut(out, whole.data, report->width);
	buf_free(&whole);
}
