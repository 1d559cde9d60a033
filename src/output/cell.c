#include "output/cell.h"

#include <math.h>
#include <string.h>

#include "base/when.h"
#include "output/buckets.h"
#include "output/units.h"
#include "query/totals.h"

/* Deeper rows are drawn at this depth, so that their names stay in sight. */
enum { DEPTH_SHOWN = 16 };

static struct memory_scales scales;

void cell_set_scales(struct memory_scales chosen)
{
	scales = chosen;
}

struct memory_scales cell_scales(void)
{
	return scales;
}

/* The unit that was chosen for a figure, or 0. Amounts of memory are the gauges of bytes. */
static char scale_of(const struct table_def *table, const struct field *field)
{
	if (field->spec.unit != UNIT_BYTES || field->spec.kind != KIND_GAUGE)
		return 0;
	if (!table->key)
		return scales.machine;
	return table->command ? scales.tasks : '\0';
}

bool cell_is_moment(const struct table_def *table, const struct selector *selector)
{
	const struct field_spec *spec = &selector->field->spec;

	if (spec->kind == KIND_TEXT)
		return spec->flags & FIELD_MOMENT;
	if (spec->unit != UNIT_NS || selector_is_signed(selector))
		return false;
	return spec->flags & FIELD_MOMENT || (table->command && !strcmp(spec->name, "start"));
}

static void put_timestamp(struct buf *out, struct moment now, const char *text)
{
	struct error ignored;
	int64_t wall;
	bool known = when_parse(text, (struct when_span){ 0 }, false, &wall, &ignored);

	units_put_past_time(out, known ? wall : TIME_UNKNOWN, now.wall);
}

static void put_start(struct buf *out, struct moment now, double after_boot)
{
	double wall = (double)now.wall - (double)now.boot + after_boot;
	bool known = now.wall != TIME_UNKNOWN && now.boot != TIME_UNKNOWN;

	units_put_past_time(out, known && wall > 0 && wall < 9e18 ? (int64_t)wall : TIME_UNKNOWN,
			    now.wall);
}

void cell_put_at_least(struct buf *out, const struct selector *selector, double least)
{
	buf_putc(out, '>');
	units_put_number(out, selector, least);
}

void cell_put_value(struct buf *out, const struct table *table, uint32_t slot,
		    const struct selector *selector, const struct value *value, bool whole)
{
	bool blank = value->type == VALUE_MISSING || (value->type == VALUE_TEXT && !*value->text);
	const char *label = blank && selector->field == table->def->command
				    ? value_text(table, slot, table->def->label)
				    : NULL;
	double least = blank ? totals_at_least(table, slot, selector) : NAN;

	/* As in ps, the short name in brackets stands for a command line that is not there. */
	if (label)
		buf_printf(out, "[%s]", label);
	else if (!isnan(least))
		cell_put_at_least(out, selector, least);
	else if (selector_is_histogram(selector))
		buckets_put_cell(out, table, slot, selector);
	else if (!blank && value->type == VALUE_TEXT && cell_is_moment(table->def, selector))
		put_timestamp(out, table->store->now, value->text);
	else if (!blank && cell_is_moment(table->def, selector))
		put_start(out, table->store->now, value_number(value));
	else if (!blank && scale_of(table->def, selector->field))
		units_put_bytes_in(out, units_put_sign(out, selector, value_number(value)),
				   scale_of(table->def, selector->field));
	else
		units_put_value(out, selector, value, whole);
}

bool cell_is_of_value(const struct table_def *table, const struct selector *selector)
{
	return selector->field != table->command && !selector_is_histogram(selector) &&
	       !selector->field->added_up;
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

static double system_number(const struct table *system, const char *name)
{
	struct value value =
		value_of_field(system, table_next(system, 0), schema_field(system->def, name));

	return value_number(&value);
}

/*
 * The kernel's count leaves out threads that a CPU limit holds back, and a sandbox or a tree may
 * not have it. Each process in state R is at least one such thread.
 */
const char *cell_runnable_name(const struct table *system)
{
	if (!system || table_next(system, 0) == NONE)
		return "threads.runnable";
	double threads = system_number(system, "threads.runnable");

	return isnan(threads) || system_number(system, "tasks.running") > threads
		       ? "tasks.running"
		       : "threads.runnable";
}
