#include "output/cell.h"

#include "output/buckets.h"
#include "output/units.h"

/* Deeper rows are drawn at this depth, so that their names stay in sight. */
enum { DEPTH_SHOWN = 16 };

void cell_put_value(struct buf *out, const struct table *table, uint32_t slot,
		    const struct selector *selector, const struct value *value, bool whole)
{
	bool blank = value->type == VALUE_MISSING || (value->type == VALUE_TEXT && !*value->text);
	const char *label = blank && selector->field == table->def->command
				    ? value_text(table, slot, table->def->label)
				    : NULL;

	/* As in ps, the short name in brackets stands for a command line that is not there. */
	if (label)
		buf_printf(out, "[%s]", label);
	else if (selector_is_histogram(selector))
		buckets_put_cell(out, table, slot, selector);
	else
		units_put_value(out, selector, value, whole);
}

bool cell_is_of_value(const struct table_def *table, const struct selector *selector)
{
	return selector->field != table->command && !selector_is_histogram(selector);
}

struct value cell_put(struct buf *out, const struct table *table, uint32_t slot,
		      const struct selector *selector, bool whole)
{
	struct value value = value_of(table, slot, selector);

	cell_put_value(out, table, slot, selector, &value, whole);
	return value;
}

void cell_put_branch(struct buf *out, const struct branch *branch, bool unicode)
{
	uint32_t depth = MIN(branch->depth, DEPTH_SHOWN);

	for (uint32_t level = 1; level <= depth; level++) {
		bool more = branch->continuing >> (level - 1) & 1;

		if (level < depth)
			buf_puts(out, !more ? "  " : unicode ? "│ " : "| ");
		else if (unicode)
			buf_puts(out, more ? "├─" : "└─");
		else
			buf_puts(out, more ? "|-" : "`-");
	}
	if (branch->folded)
		buf_putc(out, '+');
}

bool cell_is_name(const struct table_def *table, const struct selector *selector)
{
	return selector->field == table->label || selector->field == table->command;
}

struct value cell_put_named(struct buf *out, const struct table *table, const char *name)
{
	uint32_t slot = table ? table_next(table, 0) : NONE;
	struct selector selector;
	struct error ignored;

	if (slot != NONE && names_selector(table->def, name, false, &selector, &ignored))
		return cell_put(out, table, slot, &selector, false);
	buf_putc(out, '-');
	return value_missing(STATUS_UNSUPPORTED);
}
