#include "cli/export_fields.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "model/formula.h"

static bool is_among(const char *name, const char *const *names)
{
	for (; *names; names++)
		if (!strcmp(name, *names))
			return true;
	return false;
}

/* Whether reading it takes a look at every process, at a cost that has no bound. */
static bool needs_processes(const struct schema *declared, const struct table_def *table,
			    const struct field *field)
{
	const struct table_def *tasks = schema_table(declared, "task");
	const struct table_def *ours = schema_table(declared, table->spec.name);
	const struct field *same = ours ? schema_field(ours, field->spec.name) : NULL;
	struct demand demand = { 0 };

	if (!tasks || !same)
		return false;
	demand_field(&demand, ours, same, REACH_ALL);
	demand_complete(&demand, declared);
	return demand_groups(&demand.tables[tasks->index]) != 0;
}

static bool is_of_processes(const struct schema *declared, const struct table_def *table)
{
	return table->key &&
	       (schema_field(table, "pid") || needs_processes(declared, table, table->key));
}

bool export_table_needs_interval(const struct table_def *table)
{
	return table->computed || !strcmp(table->spec.name, "exited") ||
	       (table->key && table->key->spec.flags & FIELD_INTERVAL);
}

/* A large card has thousands of statistics. */
bool export_table_is_usual(const struct schema *declared, const struct table_def *table)
{
	return strcmp(table->spec.name, "nicstat") != 0 && !export_table_needs_interval(table) &&
	       !is_of_processes(declared, table);
}

bool export_needs_interval(const struct selector *selector)
{
	const struct field *field = selector->field;

	return field && (selector->op != OP_VALUE || selector->over != OVER_NOW ||
			 field->spec.flags & FIELD_INTERVAL ||
			 (field->formula && field->formula->over_interval));
}

static bool is_usual(const struct schema *declared, const struct table_def *table,
		     const struct field *field)
{
	/* A file to read for each row, or prose that would keep starting new series. */
	static const char *const rare[] = { "task.pss", "irq.affinity", "net.queues.note",
					    "finding.summary", NULL };
	char name[128];

	snprintf(name, sizeof(name), "%s.%s", table->spec.name, field->spec.name);
	if (is_among(name, rare) || field->spec.flags & FIELD_COSTLY)
		return false;

	/* A command line may hold secrets, and sum() would count a sum of counters twice. */
	if (field == table->command || (field->formula && field_counts(field)))
		return false;
	return !export_table_is_usual(declared, table) || !needs_processes(declared, table, field);
}

void export_add_fields(struct columns *columns, const struct schema *declared,
		       const struct table_def *table, size_t first, enum export_breadth breadth)
{
	for (size_t i = first; breadth != EXPORT_NAMED && i < table->fields.count; i++) {
		const struct field *field = &table->fields.at[i];
		struct selector selector = { .field = field,
					     .element =
						     field->spec.kind == KIND_VECTOR ? NONE : 0 };

		if ((!export_needs_interval(&selector) || export_table_needs_interval(table)) &&
		    !(field->spec.flags & FIELD_ALIAS) &&
		    (breadth == EXPORT_ALL || is_usual(declared, table, field)))
			columns_insert(columns, columns->count,
				       (struct column_choice){ .selector = selector });
	}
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
