#include "tui/list/history.h"

#include "output/cell.h"
#include "tui/term/words.h"

/* A running total only ever rises, so its pace says more. A sparkline needs no window. */
static struct selector charted_for(struct selector sorted)
{
	sorted.over = OVER_NOW;
	if (selector_is_running_total(&sorted))
		sorted.op = OP_RATE;
	return sorted;
}

static bool is_usual_sort(const struct table_def *table, const struct selector *by)
{
	struct error ignored;
	struct sort usual;

	return names_sort(table, NULL, &usual, &ignored) && selector_equal(&usual.by, by);
}

/* Makes the first of the usual sparklines show a figure, and takes out the others. */
static void replace_usual(struct columns *columns, const struct columns *usual,
			  const struct selector *figure)
{
	bool replaced = false;

	for (size_t i = 0; i < columns->count; i++) {
		struct column_choice *column = &columns->at[i];

		if (column->style != STYLE_HISTORY ||
		    columns_find(usual, &column->selector, STYLE_HISTORY) == NONE)
			continue;
		if (replaced)
			columns_remove(columns, i--);
		else
			column->selector = *figure;
		replaced = true;
	}
}

void history_follow_sort(const struct pane *pane, struct columns *columns)
{
	const struct table_def *table = pane->table->def;
	const struct selector *by = &pane->listed.sort.by;
	struct selector figure = charted_for(*by);
	struct columns usual = { 0 };
	struct error ignored;

	if (!field_is_amount(by->field) || cell_is_moment(table, by) || is_usual_sort(table, by))
		return;
	if (columns_find(columns, &figure, STYLE_HISTORY) == NONE &&
	    columns_parse(&usual, table, NULL, &ignored))
		replace_usual(columns, &usual, &figure);
	free(usual.at);
}

void history_put_heading(struct buf *out, const struct selector *shown,
			 const struct column_choice *before)
{
	buf_puts(out, K_("HISTORY"));
	if (before && selector_equal(&before->selector, shown))
		return;
	buf_putc(out, ':');
	names_put_heading(out, shown);
}
