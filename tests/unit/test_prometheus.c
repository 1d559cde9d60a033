/* The names that dashboards rely on, and those that awkward declarations get. */
#include <stdio.h>
#include <string.h>

#include "findings/findings.h"
#include "harness.h"
#include "output/prometheus_names.h"
#include "sampler/registry.h"

/* A line for each field: its name, then its metric and type, or "label" and the label. */
#define PINNED "tests/data/prometheus-names.txt"

static void put_line(struct buf *out, const struct table_def *table, const struct field *field,
		     const struct prom_name *name)
{
	buf_printf(out, "%s.%s ", table->spec.name, field->spec.name);
	if (name->type == PROM_LABEL) {
		buf_printf(out, "label %s\n", name->label);
		return;
	}
	const char *type = strstr(name->heading, "\n# TYPE ") + strlen("\n# TYPE ");

	buf_printf(out, "%.*s%s%s\n", (int)strlen(type) - 1, type, name->label ? " " : "",
		   name->label ? name->label : "");
}

/* It starts with a newline, so that every line can be looked for whole. */
static struct buf list_names(const struct schema *schema)
{
	struct prom_names names = { 0 };
	struct buf out = { 0 };

	prom_names_update(&names, schema);
	buf_putc(&out, '\n');
	for (const struct table_def *table = schema->tables;
	     table < schema->tables + schema->table_count; table++)
		for (size_t i = 0; i < table->fields.count; i++)
			put_line(&out, table, &table->fields.at[i],
				 &names.tables[table->index].fields.at[i]);
	prom_names_free(&names);
	return out;
}

/* New fields pass. With PRINT_NAMES set, it prints the list to pin for a release. */
static void released_names_stay(void **state)
{
	struct reader_set readers = { 0 };
	struct error error;
	char path[4096], line[256] = "\n";
	size_t count = 0;

	(void)state;
	assert_true(registry_choose(&readers, NULL, &error));
	for (size_t i = 0; i < readers.count; i++)
		if (!readers.choices[i].reader)
			skip();
	struct schema *schema = registry_schema(&readers, &error);

	findings_declare(schema);
	struct buf names = list_names(schema);

	if (getenv("PRINT_NAMES"))
		fputs(names.data + 1, stdout);
	snprintf(path, sizeof(path), "%s/" PINNED, getenv("srcdir") ? getenv("srcdir") : ".");
	FILE *pinned = fopen(path, "r");

	assert_non_null(pinned);
	for (; fgets(line + 1, sizeof(line) - 1, pinned); count++)
		if (!strstr(names.data, line))
			fail_msg("this is no longer exported:%s", line);
	assert_true(count > 300);
	fclose(pinned);
	buf_free(&names);
	schema_free(schema);
}

static void awkward_names_are_valid_and_distinct(void **state)
{
	static const struct table_spec table = {
		.name = "My-T", .title = "", .help = "", .key = "le", .columns = ""
	};
	static const struct field_spec fields[] = {
		TEXT("le_", "", 1, ""),
		TEXT("le", "", 1, ""),
		TEXT("9p", "", 1, ""),
		COUNTER("a.b", "", UNIT_BYTES, ""),
		COUNTER("a_b_bytes", "", UNIT_BYTES, ""),
		COUNTER("all.total", "", UNIT_COUNT, ""),
		GAUGE("info", "", UNIT_COUNT, ""),
		GAUGE("wait_seconds", "", UNIT_COUNT, ""),
		HISTOGRAM("wait_ns", "", UNIT_NS, ""),
		VECTOR("by.le", "", UNIT_COUNT, ""),
	};
	struct schema *schema = schema_new();
	struct error error;

	(void)state;
	schema_add_table(schema, &table);
	schema_add_group(schema, "r", &(struct group_spec)GROUP("My-T", "g", fields, NULL));
	assert_true(schema_finish(schema, &error));
	struct buf names = list_names(schema);

	assert_string_equal(names.data, "\nMy-T.le_ label le__\n"
					"My-T.le label le_\n"
					"My-T.9p label x9p\n"
					"My-T.a.b drilltop_my_t_a_b_bytes_total counter\n"
					"My-T.a_b_bytes drilltop_my_t_a_b_2_bytes_total counter\n"
					"My-T.all.total drilltop_my_t_all_total counter\n"
					"My-T.info drilltop_my_t_info_value gauge\n"
					"My-T.wait_seconds drilltop_my_t_wait_seconds gauge\n"
					"My-T.wait_ns drilltop_my_t_wait_2_seconds histogram\n"
					"My-T.by.le drilltop_my_t_by_le_total counter le___\n");
	buf_free(&names);
	schema_free(schema);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(released_names_stay),
		cmocka_unit_test(awkward_names_are_valid_and_distinct),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
