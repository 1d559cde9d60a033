#include "query/totals_schema.h"

#include <string.h>

#include "model/formula.h"

#define READER "totals"

/* A table that has a `count` of its own keeps it, and adds it up. */
#define COUNT_HELP N_("Rows that have this value")
static const struct field_spec count_spec = GAUGE("count", "COUNT", UNIT_COUNT, COUNT_HELP);
static const struct field_spec rows_spec = GAUGE("rows", "ROWS", UNIT_COUNT, COUNT_HELP);

static const struct field_spec memory_specs[] = {
	GAUGE("mem", "MEM", UNIT_BYTES,
	      N_("Resident memory: each member's pss where that can be read, else its rss")),
	TEXT("mem.from", "FROM", 5,
	     N_("pss; or rss or mixed, in which a shared page can count more than once")),
};

/* A number is a key as it is stored. No field refers to a table, since this schema has no others.
 */
static struct field_spec spec_of_total(const struct field *field, struct sum_rule rule, bool is_key)
{
	struct field_spec spec = field->spec;

	spec.target = NULL;
	spec.flags &= ~(unsigned)FIELD_PATH;
	if (spec.kind == KIND_REFERENCE || (is_key && spec.kind == KIND_COUNTER))
		spec.kind = KIND_GAUGE;
	if (field->formula && field->formula->over_interval)
		spec.flags |= FIELD_INTERVAL;
	if (rule.method != SUM_AGAIN)
		spec.formula = NULL;
	return spec;
}

static bool declares(const struct table_def *table, const char *name)
{
	const struct field *field = schema_field(table, name);

	return field && field->index < schema_first_extra(table);
}

static bool has_memory(const struct adder *adder)
{
	for (size_t i = 0; i < COUNT_OF(memory_specs); i++)
		if (schema_field(adder->table, memory_specs[i].name))
			return false;
	return adder->rss != NULL;
}

static void declare(struct schema *schema, struct adder *adder)
{
	const struct table_def *members = adder->table;
	const char *key = adder->by->spec.name;
	struct table_spec table = {
		.name = members->spec.name,
		.title = members->spec.title,
		.help = N_("The rows that have the same value, taken together"),
		.key = key,
		.label = key,
		.command = members->command ? key : NULL,
		.activity = members->spec.activity,
		.columns = key,
	};
	ARRAY(struct field_spec) fields = { 0 };

	for (size_t i = 0; i < schema_first_extra(members); i++) {
		const struct field *field = &members->fields.at[i];

		ARRAY_PUSH(fields,
			   spec_of_total(field, adder_rule(adder, field), field == adder->by));
	}
	const struct field *share = has_memory(adder) ? schema_field(members, "mem.pct") : NULL;

	if (share && share->index < fields.count)
		fields.at[share->index].help = N_("mem as a share of the machine's memory");
	ARRAY_PUSH(fields, declares(members, count_spec.name) ? rows_spec : count_spec);
	for (size_t i = 0; has_memory(adder) && i < COUNT_OF(memory_specs); i++)
		ARRAY_PUSH(fields, memory_specs[i]);
	/* The key has to be in the first group. */
	if (adder->by->index >= schema_first_extra(members))
		ARRAY_PUSH(fields, spec_of_total(adder->by, adder_rule(adder, adder->by), true));

	schema_add_table(schema, &table);
	schema_add_group(schema, READER,
			 &(struct group_spec){ .table = table.name,
					       .name = "declared",
					       .fields = fields.at,
					       .field_count = fields.count });
	if (members->open)
		schema_add_group(
			schema, READER,
			&(struct group_spec){ .table = table.name, .name = "extra", .open = true });
	free(fields.at);
}

/* Says of each new field where its figures come from. */
static void link_fields(struct totals_schema *schema)
{
	struct table_def *table = &schema->schema->tables[0];

	for (size_t i = schema->origins.count; i < table->fields.count; i++) {
		struct field *field = &table->fields.at[i];
		const struct field *origin = schema_field(schema->adder.table, field->spec.name);

		if (field == schema->memory || field == schema->memory_source)
			origin = schema->adder.rss;
		ARRAY_PUSH(schema->origins, field == schema->count ? NULL : origin);
		field->added_up = field != table->key && field != schema->count;
	}
}

static void choose_default_columns(struct totals_schema *schema)
{
	struct columns of_members = { 0 }, own = { 0 };
	struct error ignored;

	columns_parse(&of_members, schema->adder.table, NULL, &ignored);
	totals_columns_for(schema, &of_members, &own);
	columns_put(&schema->default_columns, &own);
	schema->schema->tables[0].spec.columns = schema->default_columns.data;
	free(of_members.at);
	free(own.at);
}

struct totals_schema *totals_schema_new(const struct table_def *members, const struct field *by,
					struct error *error)
{
	struct totals_schema *schema = mem_zero(1, sizeof(*schema));

	adder_init(&schema->adder, members, by);
	schema->schema = schema_new();
	declare(schema->schema, &schema->adder);
	if (!schema_finish(schema->schema, error)) {
		totals_schema_free(schema);
		return NULL;
	}
	schema->schema->tables[0].is_totals = true;
	schema->table = &schema->schema->tables[0];
	schema->fields_taken = schema_first_extra(members);
	schema->count = &schema->table->fields.at[schema->fields_taken];
	if (has_memory(&schema->adder)) {
		schema->memory = schema->count + 1;
		schema->memory_source = schema->count + 2;
		schema->memory_share = schema_field(schema->table, "mem.pct");
	}
	totals_schema_follow(schema);
	choose_default_columns(schema);
	return schema;
}

void totals_schema_set_title(struct totals_schema *schema, const char *title)
{
	schema->schema->tables[0].spec.title = title;
}

void totals_schema_follow(struct totals_schema *schema)
{
	const struct table_def *members = schema->adder.table;

	for (; schema->fields_taken < members->fields.count; schema->fields_taken++)
		schema_add_extra(schema->schema, 0, &members->fields.at[schema->fields_taken].spec);
	link_fields(schema);
}

void totals_schema_free(struct totals_schema *schema)
{
	if (!schema)
		return;
	schema_free(schema->schema);
	adder_free(&schema->adder);
	buf_free(&schema->default_columns);
	free(schema->origins.at);
	free(schema);
}

bool totals_is_memory(const struct totals_schema *schema, const struct field *field)
{
	return field && (field == schema->memory || field == schema->memory_share ||
			 field == schema->memory_source);
}

bool totals_has_sum(struct totals_schema *schema, const struct field *field)
{
	return field == schema->count || totals_is_memory(schema, field) ||
	       adder_rule(&schema->adder, schema->origins.at[field->index]).method != SUM_SAME;
}

/* Rows that belong to one process, as sockets do, all have its name. */
static bool names_the_group(const struct adder *adder, const struct field *field)
{
	return !table_is(adder->table, TABLE_TASKS) && !strcmp(adder->by->spec.name, "pid") &&
	       !strcmp(field->spec.name, "comm");
}

const struct field *totals_field_for(struct totals_schema *schema, const struct field *field)
{
	const struct field *total = schema_field(schema->table, field->spec.name);

	if (field == schema->adder.by || names_the_group(&schema->adder, field))
		return total;
	if (field == schema->adder.rss && schema->memory)
		return schema->memory;
	return total && totals_has_sum(schema, total) ? total : NULL;
}

/* Where the members' list ends in their name, the totals' ends in theirs. */
static bool ends_in_name(const struct table_def *table, const struct columns *columns)
{
	const struct field *last =
		columns->count > 1 ? columns->at[columns->count - 1].selector.field : NULL;

	return last && (last == table->label || last == table->command);
}

void totals_columns_for(struct totals_schema *schema, const struct columns *from,
			struct columns *to)
{
	const struct field *key = schema->table->key;
	bool key_last = key->spec.kind == KIND_TEXT && ends_in_name(schema->adder.table, from);

	to->count = 0;
	columns_insert(to, 0, (struct column_choice){ .selector.field = schema->count });
	for (size_t i = 0; i < from->count; i++) {
		struct column_choice column = from->at[i];

		column.selector.field = totals_field_for(schema, column.selector.field);
		if (column.selector.field && column.selector.field != key)
			columns_insert(to, to->count, column);
	}
	columns_insert(to, key_last ? to->count : 0,
		       (struct column_choice){ .selector.field = key });
	totals_complete_columns(schema, to);
}

struct sort totals_sort_for(struct totals_schema *schema, const struct sort *sort)
{
	struct sort same = *sort;

	same.by.field = sort->by.field ? totals_field_for(schema, sort->by.field) : NULL;
	return same.by.field ? same
			     : names_natural_sort(&(struct selector){ .field = schema->count });
}

void totals_complete_columns(const struct totals_schema *schema, struct columns *columns)
{
	for (size_t i = columns->count; i-- > 0;) {
		if (totals_is_memory(schema, columns->at[i].selector.field)) {
			columns_insert(
				columns, i + 1,
				(struct column_choice){ .selector.field = schema->memory_source });
			return;
		}
	}
}

bool totals_parse_columns(const struct totals_schema *schema, const char *text,
			  struct columns *columns, struct error *error)
{
	if (!columns_parse(columns, schema->table, text, error))
		return false;
	bool key_first = columns->at[0].selector.field == schema->table->key;

	columns_insert(columns, key_first,
		       (struct column_choice){ .selector.field = schema->count });
	totals_complete_columns(schema, columns);
	return true;
}
