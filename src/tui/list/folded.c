#include "tui/list/folded.h"

#include <math.h>

#include "output/buckets.h"
#include "output/cell.h"
#include "tui/list/cells.h"
#include "tui/term/scratch.h"

bool folded_is_summed(const struct row_list *list, const struct table *table, uint32_t position)
{
	return position < list->branches.count && list->branches.at[position].folded &&
	       !sum_rules_path(table->def);
}

static bool is_memory(const struct adder *adder, const struct field *field)
{
	return adder->rss &&
	       (field == adder->rss || field == schema_field(adder->table, "mem.pct"));
}

/* "Σ41 PSS nginx". It comes first, since a long name is cut. */
static void put_marked_name(struct adder *adder, const struct row_set *rows,
			    const struct selector *name, bool of_changes)
{
	static const char *const notes[] = { [MEMORY_UNKNOWN] = "",
					     [MEMORY_PSS] = " PSS",
					     [MEMORY_MIXED] = " PSS+RSS",
					     [MEMORY_RSS] = " RSS" };
	enum memory_source source = MEMORY_UNKNOWN;

	if (adder->rss && of_changes)
		source = MEMORY_RSS;
	else if (adder->rss)
		sum_of_memory(adder, rows, &(struct selector){ .field = adder->rss }, &source);
	buf_printf(scratch_clear(), "%s%zu%s ", canvas_glyph("Σ", "sum:"), rows->count,
		   notes[source]);
	cell_put(&scratch, rows->table, rows->slots[0], name, false);
}

static struct sum add_up(struct adder *adder, const struct row_set *rows,
			 const struct selector *figure)
{
	enum memory_source source;

	/* The highest of a sum is not the sum of the highest, and no past of the sum is kept. */
	if (figure->over != OVER_NOW && figure->over != OVER_CHANGE)
		return (struct sum){ value_missing(STATUS_OK), value_missing(STATUS_OK) };
	return is_memory(adder, figure->field) ? sum_of_memory(adder, rows, figure, &source)
					       : sum_of(adder, rows, figure);
}

/* Of the rows that are there now. Those that have gone since the mark are listed apart. */
static struct value add_up_changes(struct adder *adder, const struct comparison *comparison,
				   const struct row_set *rows, const struct selector *figure)
{
	double sum = 0;

	if (adder_rule(adder, figure->field).method != SUM_ADD)
		return value_missing(STATUS_OK);
	for (size_t i = 0; i < rows->count; i++) {
		struct value change =
			comparison_change(comparison, rows->table, rows->slots[i], figure);

		if (change.type == VALUE_MISSING)
			return change;
		sum += value_number(&change);
	}
	return value_real(sum);
}

static enum ink show_buckets(struct adder *adder, const struct row_set *rows,
			     const struct selector *figure)
{
	struct histogram sum;
	bool is_known = sum_of_buckets(adder, rows, figure->field, false, &sum);

	buckets_put_quantiles(scratch_clear(), figure, is_known ? &sum : NULL);
	return is_known && histogram_count(&sum) ? INK_LABEL : INK_DIM;
}

/* Such a field tells of the row at the top of the branch, as its PID does. */
static bool is_own(const struct adder *adder, const struct selector *figure)
{
	return figure->field->spec.unit == UNIT_NONE || cell_is_moment(adder->table, figure);
}

enum ink folded_show(struct adder *adder, const struct row_list *list, const struct table *table,
		     uint32_t position, const struct selector *figure)
{
	const struct branch *branch = &list->branches.at[position];
	struct row_set rows = { table, list->folded_rows.at + branch->first, branch->count };

	if (cell_is_name(table->def, figure)) {
		put_marked_name(adder, &rows, figure, list->comparison);
		return INK_LABEL;
	}
	if (is_own(adder, figure))
		return cell_show(table, rows.slots[0], figure);
	if (row_list_shows_change(list, figure))
		return cell_show_change(table, rows.slots[0], figure,
					add_up_changes(adder, list->comparison, &rows, figure));
	if (selector_is_histogram(figure))
		return show_buckets(adder, &rows, figure);
	struct sum sum = add_up(adder, &rows, figure);
	double least = sum_at_least(sum, figure);

	if (sum.whole.type == VALUE_MISSING && !isnan(least)) {
		cell_put_at_least(scratch_clear(), figure, least);
		return INK_LABEL;
	}
	enum ink ink = cell_show_value(table, rows.slots[0], figure, sum.whole);

	return ink == INK_PLAIN ? INK_LABEL : ink;
}

void folded_demand(const struct row_list *list, const struct table *table,
		   const struct columns *columns, struct demand *demand)
{
	struct adder adder;

	if (!list->branches.count || !list->folded_rows.count || sum_rules_path(table->def))
		return;
	adder_init(&adder, table->def, NULL);
	adder_demand_pss(&adder, demand);
	for (size_t i = 0; i < columns->count; i++)
		if (!is_own(&adder, &columns->at[i].selector))
			adder_demand(&adder, columns->at[i].selector.field, demand);
	adder_free(&adder);
}
