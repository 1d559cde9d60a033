#include "cli/export_fields.h"

#include <string.h>
#include <strings.h>

#include "model/formula.h"
#include "query/totals.h"

bool export_table_needs_interval(const struct table_def *table)
{
	return table->key && table->key->spec.flags & FIELD_INTERVAL;
}

/* Tasks come and go without bound, and so do rows that have a task for their key. */
bool export_table_is_usual(const struct schema *schema, const struct table_def *table)
{
	if (table_is(table, TABLE_NOT_EXPORTED | TABLE_ON_DEMAND | TABLE_TASKS))
		return false;
	return !export_table_needs_interval(table) &&
	       !table_is(schema_target(schema, table->key), TABLE_TASKS);
}

bool export_needs_interval(const struct selector *selector)
{
	const struct field *field = selector->field;

	return field && (selector->op != OP_VALUE || selector->over != OVER_NOW ||
			 field->spec.flags & FIELD_INTERVAL ||
			 (field->formula && field->formula->over_interval));
}

static bool is_usual(const struct table_def *table, const struct field *field)
{
	/* Prose would keep starting new series. */
	if (field->spec.flags & (FIELD_NOT_EXPORTED | FIELD_COSTLY | FIELD_PROSE))
		return false;

	/* A command line may hold secrets, and sum() would count a sum of counters twice. */
	return field != table->command && !(field->formula && field_counts(field));
}

/* Whether it is exported without being named. */
static bool is_within(const struct table_def *table, const struct field *field,
		      enum export_breadth breadth)
{
	if (export_needs_interval(&(struct selector){ .field = field }) &&
	    !export_table_needs_interval(table))
		return false;
	return !(field->spec.flags & (FIELD_ALIAS | FIELD_NAMED_ONLY)) &&
	       (breadth == EXPORT_ALL || is_usual(table, field));
}

/* What the members merely happen to have in common would make series come and go. */
static bool total_is_within(struct totals_schema *schema, const struct field *field,
			    enum export_breadth breadth)
{
	const struct field *origin = schema->origins.at[field->index];

	return totals_has_sum(schema, field) &&
	       (!origin || is_within(schema->adder.table, origin, breadth));
}

void export_add_fields(struct columns *columns, const struct table *table, size_t first,
		       enum export_breadth breadth)
{
	const struct totals *totals = totals_of(table);

	for (size_t i = first; breadth != EXPORT_NAMED && i < table->def->fields.count; i++) {
		const struct field *field = &table->def->fields.at[i];
		struct selector selector = { .field = field,
					     .element =
						     field->spec.kind == KIND_VECTOR ? NONE : 0 };

		if (totals ? total_is_within(totals->schema, field, breadth)
			   : is_within(table->def, field, breadth))
			columns_insert(columns, columns->count,
				       (struct column_choice){ .selector = selector });
	}
	if (totals)
		totals_complete_columns(totals->schema, columns);
}

static bool add_named(struct columns *columns, const struct table_def *table, const char *word,
		      struct error *error)
{
	struct column_choice column = { 0 };

	if (!names_selector(table, word, true, &column.selector, error))
		return false;
	if (column.selector.op != OP_VALUE || column.selector.over != OVER_NOW)
		return FAIL(error, _("Prometheus works out '%s' itself; export '%s'"), word,
			    column.selector.field->spec.name);
	columns_insert(columns, columns->count, column);
	return true;
}

bool export_parse_fields(struct columns *columns, const struct table_def *table, const char *text,
			 enum export_breadth *breadth, struct error *error)
{
	char *copy = mem_string(text);
	bool ok = true;

	for (char *rest = copy, *word; ok && (word = strsep(&rest, ", \t"));) {
		if (!strcasecmp(word, "all"))
			*breadth = EXPORT_ALL;
		else if (*word)
			ok = add_named(columns, table, word, error);
	}
	free(copy);
	return ok;
}
