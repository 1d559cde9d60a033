#include "query/columns.h"

#include <string.h>
#include <strings.h>

#include "base/scan.h"
#include "query/link.h"

#define SCREEN_SUFFIX ":screen"

static const char *const style_suffixes[] = {
	[STYLE_FIGURE] = "",
	[STYLE_HISTORY] = ":history",
	[STYLE_BAR] = ":bar",
};

uint32_t columns_find(const struct columns *columns, const struct selector *selector,
		      enum column_style style)
{
	for (uint32_t i = 0; i < columns->count; i++)
		if (columns->at[i].style == style &&
		    selector_equal(&columns->at[i].selector, selector))
			return i;
	return NONE;
}

void columns_insert(struct columns *columns, size_t position, struct column_choice column)
{
	if (columns_find(columns, &column.selector, column.style) != NONE)
		return;
	ARRAY_RESERVE(*columns, columns->count + 1);
	memmove(&columns->at[position + 1], &columns->at[position],
		(columns->count++ - position) * sizeof(column));
	columns->at[position] = column;
}

void columns_remove(struct columns *columns, size_t position)
{
	memmove(&columns->at[position], &columns->at[position + 1],
		(--columns->count - position) * sizeof(*columns->at));
}

void columns_keep_figures(struct columns *columns)
{
	for (size_t i = columns->count; i-- > 0;)
		if (columns->at[i].style != STYLE_FIGURE)
			columns_remove(columns, i);
}

bool columns_keep_reported(struct columns *columns)
{
	size_t before = columns->count;

	columns_keep_figures(columns);
	for (size_t i = columns->count; i-- > 0;)
		if (columns->at[i].screen_only)
			columns_remove(columns, i);
	return columns->count == before;
}

static void add_all(struct columns *columns, const struct table_def *table)
{
	for (size_t i = 0; i < table->fields.count; i++) {
		const struct field *field = &table->fields.at[i];
		struct selector selector = { field, OP_VALUE,
					     field->spec.kind == KIND_VECTOR ? NONE : 0, OVER_NOW };

		if (field->spec.flags & FIELD_NAMED_ONLY)
			continue;
		columns_insert(columns, field == table->key ? 0 : columns->count,
			       (struct column_choice){ .selector = selector });
	}
}

static bool add_named(struct columns *columns, const struct table_def *table, char *word,
		      struct error *error)
{
	struct column_choice column = { 0 };
	char *spare = word, *name = strsep(&spare, "@"), *suffix = strrchr(name, ':');
	uint64_t rank = 0;

	if (spare && (!scan_is_uint(spare, &rank) || rank > 99))
		return FAIL(error, _("after '%s@' there must be a number up to 99"), name);
	column.spare = (unsigned)rank;
	for (int style = STYLE_HISTORY; suffix && style <= STYLE_BAR; style++) {
		if (!strcasecmp(suffix, style_suffixes[style])) {
			column.style = (enum column_style)style;
			*suffix = '\0';
		}
	}
	column.screen_only = suffix && !strcasecmp(suffix, SCREEN_SUFFIX);
	if (column.screen_only)
		*suffix = '\0';
	if (!names_selector(table, name, column.style == STYLE_FIGURE, &column.selector, error))
		return false;
	if (column.style != STYLE_FIGURE && column.selector.field->spec.unit == UNIT_NONE)
		return FAIL(error, _("'%s' is not an amount, so it has no '%s'"), name,
			    style_suffixes[column.style]);
	columns_insert(columns, columns->count, column);
	return true;
}

bool columns_parse(struct columns *columns, const struct table_def *table, const char *text,
		   struct error *error)
{
	struct columns parsed = { 0 };
	char *copy = mem_string(text ? text : table->spec.columns);
	bool ok = true;

	for (char *rest = copy, *word; ok && (word = strsep(&rest, ", \t"));) {
		if (!strcasecmp(word, "all"))
			add_all(&parsed, table);
		else if (*word)
			ok = add_named(&parsed, table, word, error) || !text;
	}
	free(copy);
	if (!ok || (!parsed.count && text)) {
		free(parsed.at);
		return ok && FAIL(error, _("the list of fields is empty"));
	}
	if (table->key)
		columns_insert(&parsed, 0, (struct column_choice){ .selector.field = table->key });
	for (size_t i = 0; i < parsed.count; i++)
		parsed.at[i].screen_only &= parsed.at[i].selector.field != table->key;
	free(columns->at);
	*columns = parsed;
	return true;
}

void columns_put(struct buf *out, const struct columns *columns)
{
	for (size_t i = 0; i < columns->count; i++) {
		if (i)
			buf_puts(out, ", ");
		names_put_selector(out, &columns->at[i].selector);
		buf_puts(out, columns->at[i].screen_only ? SCREEN_SUFFIX
							 : style_suffixes[columns->at[i].style]);
		if (columns->at[i].spare)
			buf_printf(out, "@%u", columns->at[i].spare);
	}
}

void columns_spread(struct columns *to, const struct columns *from, const struct table *table)
{
	to->count = 0;
	for (size_t i = 0; i < from->count; i++) {
		struct column_choice column = from->at[i];
		size_t length = 0;

		if (column.selector.element != NONE) {
			columns_insert(to, to->count, column);
			continue;
		}
		table_for_each(slot, table)
			length = MAX(length, blob_length(table_blob(table, slot,
								    column.selector.field->index)));
		for (column.selector.element = 0; column.selector.element < length;
		     column.selector.element++)
			columns_insert(to, to->count, column);
	}
}

void columns_use_command(struct columns *columns, const struct table_def *table)
{
	uint32_t label =
		columns_find(columns, &(struct selector){ .field = table->label }, STYLE_FIGURE);

	if (label != NONE && table->command &&
	    columns_find(columns, &(struct selector){ .field = table->command }, STYLE_FIGURE) ==
		    NONE)
		columns->at[label].selector.field = table->command;
}

void columns_use_cumulative(struct columns *columns, struct sort *sort,
			    const struct table_def *table)
{
	const struct field *own = schema_field(table, "cpu.time");
	const struct field *cumulative = schema_field(table, "time.cumulative");

	if (!own || !cumulative)
		return;
	if (sort->by.field == own)
		sort->by.field = cumulative;
	if (columns_find(columns, &(struct selector){ .field = cumulative }, STYLE_FIGURE) != NONE)
		return;
	for (size_t i = 0; i < columns->count; i++)
		if (columns->at[i].selector.field == own)
			columns->at[i].selector.field = cumulative;
}

void columns_demand(const struct columns *columns, const struct table_def *table,
		    struct demand *demand, enum reach reach)
{
	for (size_t i = 0; i < columns->count; i++) {
		demand_field(demand, table, columns->at[i].selector.field, reach);
		demand_timing(demand, &columns->at[i].selector);
	}
}

static enum reach base_reach(const struct table_def *table)
{
	return table_is(table, TABLE_BUSY_ONLY) ? REACH_BUSY : REACH_LATER;
}

static void demand_links(const struct schema *schema, const struct table_def *table,
			 const char *names, struct demand *demand)
{
	struct link link;

	for (const struct table_def *other; (other = link_next_table(schema, &names));)
		if (!table_is(other, TABLE_ON_DEMAND) && link_find(&link, table, other))
			demand_field(demand, other, link.field, base_reach(other));
}

void columns_demand_base(const struct schema *schema, struct demand *demand)
{
	struct columns columns = { 0 };
	struct error ignored;

	for (uint32_t i = 0; i < schema->table_count; i++) {
		const struct table_def *table = &schema->tables[i];
		enum reach reach = base_reach(table);

		if (table_is(table, TABLE_ON_DEMAND))
			continue;
		if (columns_parse(&columns, table, NULL, &ignored))
			columns_demand(&columns, table, demand, reach);
		if (table->command)
			demand_field(demand, table, table->command, reach);
		demand_links(schema, table, table->spec.opens, demand);
		demand_links(schema, table, table->spec.unfolds, demand);
	}
	free(columns.at);
}
