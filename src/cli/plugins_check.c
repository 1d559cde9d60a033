/*
 * A name in a declaration that leads nowhere is passed over where it is used, since a build may
 * lack a reader. In a plugin it is a slip, which its author should hear of.
 */
#include <string.h>

#include "cli/plugins.h"
#include "query/columns.h"
#include "query/link.h"

static bool within(bool ok, const char *member, struct error *error)
{
	if (!ok)
		error_within(error, "%s", member);
	return ok;
}

static bool check_links(const struct schema *schema, const struct table_def *table,
			const char *names, struct error *error)
{
	char *copy = mem_string(names ? names : "");
	bool ok = true;

	for (char *rest = copy, *name; ok && (name = strsep(&rest, " "));) {
		const struct table_def *other = *name ? names_table(schema, name, error) : NULL;
		struct link link;

		if (!other)
			ok = !*name;
		else if (!table->key || !other->key || !link_find(&link, table, other))
			ok = FAIL(error, _("no field relates its rows to those of '%s'"), name);
	}
	free(copy);
	return ok;
}

static bool check_figure(const struct table_def *table, const char *name, struct error *error)
{
	struct selector selector;

	return !name || names_selector(table, name, false, &selector, error);
}

static bool check_key(const struct field *key, struct error *error)
{
	return !key || key->spec.kind == KIND_TEXT ||
	       (key->spec.unit == UNIT_NONE && !field_counts(key)) ||
	       FAIL(error, _("'%s' is not a TEXT, a NUMBER or a REFERENCE"), key->spec.name);
}

static bool check_table(const struct schema *schema, const struct table_def *table,
			struct error *error)
{
	const struct table_spec *spec = &table->spec;
	struct columns columns = { 0 };
	struct sort sort;
	bool ok = within(check_key(table->key, error), "key", error) &&
		  within(columns_parse(&columns, table, spec->columns, error), "columns", error) &&
		  within(names_sort(table, NULL, &sort, error), "sort", error) &&
		  within(check_figure(table, spec->activity, error), "activity", error) &&
		  within(check_figure(table, spec->spread, error), "spread", error) &&
		  within(check_links(schema, table, spec->opens, error), "opens", error) &&
		  within(check_links(schema, table, spec->unfolds, error), "unfolds", error);

	free(columns.at);
	return ok;
}

static bool check_needs(const struct schema *schema, const char *needs, struct error *error)
{
	char *copy = mem_string(needs), *group = copy;
	const struct table_def *table = schema_table(schema, strsep(&group, "/"));
	bool found = table && group && schema_group(table, group) != NONE;

	free(copy);
	return found || FAIL(error, _("the group '%s' that it needs was not declared"), needs);
}

static bool check_group(const struct schema *schema, const struct table_def *table,
			const struct group_def *group, struct error *error)
{
	for (uint32_t i = 0; i < group->field_count; i++) {
		const struct field_spec *spec = &table->fields.at[group->first_field + i].spec;

		if (spec->target && !names_table(schema, spec->target, error))
			return within(false, spec->name, error);
	}
	return !group->needs ||
	       within(check_needs(schema, group->needs, error), group->name, error);
}

bool plugins_check(const struct schema *schema, const char *reader, struct error *error)
{
	bool any = false;

	for (uint32_t t = 0; t < schema->table_count; t++) {
		const struct table_def *table = &schema->tables[t];

		for (size_t g = 0; g < table->groups.count; g++) {
			if (strcmp(table->groups.at[g].reader, reader) != 0)
				continue;
			any = true;
			if (check_group(schema, table, &table->groups.at[g], error) &&
			    (g || check_table(schema, table, error)))
				continue;
			error_within(error, _("table '%.60s'"), table->spec.name);
			return false;
		}
	}
	return any || FAIL(error, _("it declares no fields"));
}
