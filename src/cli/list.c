/* drilltop list [TABLE] */
#include <string.h>

#include "cli/cli.h"
#include "output/units.h"
#include "query/names.h"

static void put_tables(struct buf *out, const struct schema *schema,
		       const struct reader_set *readers)
{
	buf_printf(out, "%-10s %-6s %-8s %s\n", _("TABLE"), _("KEY"), _("READER"), _("HOLDS"));
	for (uint32_t i = 0; i < schema->table_count; i++) {
		const struct table_def *table = &schema->tables[i];

		buf_printf(out, "%-10s %-6s %-8s %s\n", table->spec.name,
			   table->key ? table->spec.key : "-", table->groups.at[0].reader,
			   _(table->spec.help));
	}
	buf_printf(out, "\n%-10s %-6s %s\n", _("READER"), _("STATE"), _("ABOUT"));
	for (size_t i = 0; i < readers->count; i++) {
		const struct reader_choice *choice = &readers->choices[i];

		buf_printf(out, "%-10s %-6s %s\n", choice->name, choice->on ? _("on") : _("off"),
			   choice->on ? _(choice->reader->help) : registry_reason_off(choice));
	}
}

static void put_fields(struct buf *out, const struct table_def *table)
{
	int width = 8;

	for (size_t i = 0; i < table->fields.count; i++)
		width = MAX(width, (int)strlen(table->fields.at[i].spec.name));
	buf_printf(out, "%-*s %-9s %-7s %s\n", width, _("FIELD"), _("KIND"), _("UNIT"),
		   _("MEANING"));
	for (size_t i = 0; i < table->fields.count; i++) {
		const struct field *field = &table->fields.at[i];
		const char *suffix = field->spec.kind == KIND_VECTOR ? ".N" : "";

		buf_printf(out, "%s%-*s %-9s %-7s %s\n", field->spec.name,
			   width - (int)strlen(field->spec.name), suffix, units_kind_name(field),
			   units_name(field->spec.unit), _(field->spec.help));
	}
}

int list_run(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	const char *name = options->operands.count ? options->operands.at[0] : NULL;
	struct buf out = { 0 };
	struct error error;
	const struct schema *schema = invocation->schema;
	const struct table_def *table = name ? names_table(schema, name, &error) : NULL;

	if (table)
		put_fields(&out, table);
	else
		put_tables(&out, schema, &invocation->live.readers);
	int status = name && !table ? cli_report(EXIT_USAGE, &error) : cli_print(&out);

	buf_free(&out);
	return status;
}
