/* Declarations, formulas, counters, totals and demand, on stores that the tests write themselves.
 */
#include <math.h>
#include <string.h>

#include "harness.h"
#include "model/total.h"
#include "query/columns.h"

enum { ROW_ID, ROW_WIDE, ROW_NARROW, ROW_OFFSET, ROW_ABSENT, ROW_NAME, ROW_LANES, ROW_FIELDS };

static const struct field_spec sum_fields[] = { COUNTER("wide", "", UNIT_COUNT, "") };
static const struct field_spec row_fields[] = {
	NUMBER("id", "", 1, ""),
	COUNTER("wide", "", UNIT_COUNT, ""),
	COUNTER("narrow", "", UNIT_COUNT, "", .flags = FIELD_32BIT),
	GAUGE("offset", "", UNIT_MEAN, "", .flags = FIELD_SIGNED, .scale = 5, .decimals = 1),
	GAUGE("absent", "", UNIT_COUNT, ""),
	TEXT("name", "", 1, ""),
	VECTOR("lanes", "", UNIT_COUNT, ""),
	DERIVED("twice", "", UNIT_COUNT, "2 * id", ""),
};
static const struct group_spec sum_group = GROUP("sum", "main", sum_fields, NULL);
static const struct group_spec row_group = GROUP("row", "main", row_fields, NULL);

/* Not yet finished. */
static struct schema *schema_with(const struct field_spec *extra)
{
	struct schema *schema = schema_new();

	schema_add_table(schema, &(struct table_spec)TABLE("sum", NULL));
	schema_add_table(schema, &(struct table_spec)TABLE("row", "id"));
	schema_add_group(schema, "test", &sum_group);
	schema_add_group(schema, "test", &row_group);
	if (extra)
		schema_add_group(
			schema, "test",
			&(struct group_spec){
				.table = "row", .name = "x", .fields = extra, .field_count = 1 });
	return schema;
}

struct bench {
	struct schema *schema;
	struct store *store;
	struct group_ref sum, row;
};

static struct bench bench_open(const struct field_spec *extra)
{
	struct schema *schema = schema_with(extra);
	struct error error;

	CHECK(schema_finish(schema, &error), "%s", error.text);
	struct store *store = store_new(schema);

	store_begin_frame(store, (struct moment){ 0 }, 0);
	return (struct bench){ schema, store, group_of(store, &sum_group),
			       group_of(store, &row_group) };
}

static void two_seconds_pass(const struct bench *bench)
{
	store_begin_frame(bench->store,
			  (struct moment){ bench->store->now.boot + 2 * NS_PER_SEC, 0 },
			  2 * NS_PER_SEC);
}

/* Stores `count` in both counters of a row, which is added if it is new. Returns its slot. */
static uint32_t put_row(const struct bench *bench, uint64_t id, uint64_t count)
{
	struct table *table = bench->row.table;
	uint32_t slot = table_find(table, id);

	if (slot == NONE)
		slot = table_insert(table, id, BORN_UNSEEN);
	group_put(&bench->row, slot, bench->store->now.boot,
		  (uint64_t[ROW_FIELDS]){ id, count, count, (uint64_t)-3, MISSING });
	return slot;
}

static void bench_close(const struct bench *bench)
{
	store_free(bench->store);
	schema_free(bench->schema);
}

static void formulas_give_the_right_figures(void **state)
{
	static const struct {
		const char *formula;
		double result;
	} cases[] = {
		{ "1 + 2 * 3", 7 },
		{ "(1+2)*3", 9 },
		{ "10 - 3 - 2", 5 },
		{ "12 / 3 / 8", 0.5 },
		{ "1 - wide", -129 },
		{ "offset", -1.5 },
		{ " max( min(WIDE, 5) , 2 ) ", 5 },
		{ "delta(wide)", 30 },
		{ "rate( wide )", 15 },
		{ "100 * delta(wide) / delta(sum.wide)", 25 },
		{ "1 / (id - 1)", NAN },
		{ "0 * absent", NAN },
		{ "max(1, absent)", NAN },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct bench bench = bench_open(
			&(struct field_spec)DERIVED("x", "", UNIT_MEAN, cases[i].formula, ""));

		for (uint64_t frame = 0; frame < 2; frame++) {
			two_seconds_pass(&bench);
			put_row(&bench, 1, 100 + 30 * frame);
			group_put(&bench.sum, row_only(bench.sum.table), bench.store->now.boot,
				  (uint64_t[]){ 120 * frame });
		}
		double found = figure(bench.store, "row", 1, "x");

		CHECK(same_number(found, cases[i].result), "%s is %g", cases[i].formula, found);
		bench_close(&bench);
	}
}

static void another_tables_field_stamps_rows_only_while_it_is_read(void **state)
{
	struct bench bench =
		bench_open(&(struct field_spec)DERIVED("x", "", UNIT_MEAN, "sum.wide - id", ""));

	(void)state;
	for (uint64_t frame = 0; frame < 6; frame++) {
		two_seconds_pass(&bench);
		uint32_t slot = put_row(&bench, 1, 0);

		group_put(&bench.sum, row_only(bench.sum.table), bench.store->now.boot, &frame);
		assert_int_equal(store_row_stamp(bench.row.table, slot) == bench.store->frame,
				 frame == 0 || frame == 3);
		if (frame == 2)
			assert_true(same_number(figure(bench.store, "row", 1, "x"), 1));
	}
	bench_close(&bench);
}

/* Frees the schema. */
static void assert_refused(struct schema *schema, const char *named)
{
	struct error error = { "" };
	bool accepted = schema_finish(schema, &error);

	schema_free(schema);
	CHECK(!accepted, "a bad '%s' was accepted", named);
	CHECK(strstr(error.text, named), "\"%s\" does not name '%s'", error.text, named);
}

static void bad_formulas_are_refused(void **state)
{
	struct buf deep = { 0 }, long_sum = { 0 };

	(void)state;
	buf_pad(&deep, '(', 100000);
	for (int i = 0; i < 100000; i++)
		buf_puts(&long_sum, i ? "+1" : "1");

	const char *const formulas[] = {
		"",       "1 +",      "(1",        "1)",      "1 2",         "1.5",
		"-1",     "nothing",  "name",      "lanes",   "twice",       "x",
		"min(1)", "rate(id)", "rate(1)",   "sum",     "sum.nothing", "row.wide",
		"sum.",   "1 % 2",    "rate(wide", deep.data, long_sum.data,
	};

	for (size_t i = 0; i < COUNT_OF(formulas); i++)
		assert_refused(schema_with(&(struct field_spec)DERIVED("x", "", UNIT_MEAN,
								       formulas[i], "")),
			       "row.x");
	buf_free(&deep);
	buf_free(&long_sum);
}

static void bad_fields_are_refused(void **state)
{
	static const struct field_spec fields[] = {
		GAUGE("WIDE", "", UNIT_COUNT, ""),
		GAUGE("headless", NULL, UNIT_COUNT, ""),
		GAUGE("helpless", "", UNIT_COUNT, NULL),
		GAUGE("unit", "", UNIT_KINDS, ""),
		GAUGE("fine", "", UNIT_MEAN, "", .decimals = 10),
		GAUGE("aimed", "", UNIT_NONE, "", .target = "row"),
		FIELD_SPEC("kind", "", KIND_COUNT, UNIT_NONE, ""),
		REFERENCE("aimless", "", NULL, ""),
		COUNTER("derived", "", UNIT_COUNT, "", .formula = "1"),
		TEXT("broad", "", 256, ""),
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		assert_refused(schema_with(&fields[i]), fields[i].name);
}

/* The first two differ only in the bit that tells a letter's case, and so share a hash. */
static void fields_are_found_by_name(void **state)
{
	static const struct field_spec alike[] = { GAUGE("a[", "", UNIT_COUNT, ""),
						   GAUGE("a{", "", UNIT_COUNT, ""),
						   GAUGE("b[", "", UNIT_COUNT, "") };
	struct schema *schema = schema_with(NULL);

	(void)state;
	schema_add_group(schema, "test", &(struct group_spec)GROUP("row", "alike", alike, NULL));
	const struct table_def *table = schema_table(schema, "row");

	assert_int_equal(schema_field(table, "nARRow")->index, ROW_NARROW);
	assert_string_equal(schema_field(table, "A[")->spec.name, "a[");
	assert_string_equal(schema_field(table, "A{")->spec.name, "a{");
	assert_null(schema_field(table, "b{"));
	assert_null(schema_field(table, ""));
	schema_free(schema);
}

static void bad_tables_and_groups_are_refused(void **state)
{
	static const struct group_spec groups[] = {
		GROUP("nowhere", "lost", sum_fields, NULL),
		GROUP(NULL, "homeless", sum_fields, NULL),
		{ .table = "row", .name = "MAIN" },
	};
	/* Unknown, derived, a vector, and outside the first group. */
	static const char *const keys[] = { "nothing", "twice", "lanes", "late" };
	static const struct field_spec late[] = { NUMBER("late", "", 1, "") };
	struct schema *schema;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		schema_add_group(schema = schema_with(NULL), "test", &groups[i]);
		assert_refused(schema, groups[i].name);
	}
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		schema_add_table(schema = schema_new(), &(struct table_spec)TABLE("row", keys[i]));
		schema_add_group(schema, "test", &row_group);
		schema_add_group(schema, "test", &(struct group_spec)GROUP("row", "b", late, NULL));
		assert_refused(schema, keys[i]);
	}
	schema_add_table(schema = schema_with(NULL), &(struct table_spec)TABLE("Row", NULL));
	assert_refused(schema, "Row");
	schema_add_table(schema = schema_with(NULL), &(struct table_spec)TABLE("bare", NULL));
	assert_refused(schema, "bare");
}

static void a_table_says_how_it_is_read_in_the_background(void **state)
{
	static const struct field_spec fields[] = { NUMBER("id", "", 1, "") };
	static const struct table_spec tables[] = {
		{ "usual", "", "", "id", .columns = "id" },
		{ "busy", "", "", "id", .columns = "id", .flags = TABLE_BUSY_ONLY },
		{ "costly", "", "", "id", .columns = "id", .pane = 1, .flags = TABLE_ON_DEMAND },
	};
	struct schema *schema = schema_new();
	struct demand demand = { 0 };
	struct error error;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		schema_add_table(schema, &tables[i]);
		schema_add_group(schema, "test",
				 &(struct group_spec)GROUP(tables[i].name, "id", fields, NULL));
	}
	CHECK(schema_finish(schema, &error), "%s", error.text);
	columns_demand_base(schema, &demand);
	assert_int_equal(demand.tables[0].groups[REACH_LATER], 1);
	assert_int_equal(demand.tables[1].groups[REACH_LATER], 0);
	assert_int_equal(demand.tables[1].groups[REACH_BUSY], 1);
	assert_int_equal(demand_groups(&demand.tables[2]), 0);
	schema_free(schema);
}

static void there_is_a_limit_to_tables_and_groups(void **state)
{
	struct schema *tables = schema_new(), *groups = schema_with(NULL);

	(void)state;
	for (int i = 0; i <= TABLE_LIMIT; i++)
		schema_add_table(tables, &(struct table_spec)TABLE(PATH_OF("t%d", i), NULL));
	assert_refused(tables, PATH_OF("t%d", TABLE_LIMIT));
	for (int i = 1; i <= GROUP_LIMIT; i++)
		schema_add_group(groups, "test",
				 &(struct group_spec){ .table = "row", .name = PATH_OF("g%d", i) });
	assert_refused(groups, PATH_OF("g%d", GROUP_LIMIT));
}

static struct schema *open_tables(const char *const *names)
{
	struct schema *schema = schema_new();
	struct error error;

	for (; *names; names++) {
		schema_add_table(schema, &(struct table_spec)TABLE(*names, NULL));
		schema_add_group(schema, "test",
				 &(struct group_spec)GROUP(*names, "main", sum_fields, NULL));
		schema_add_group(
			schema, "test",
			&(struct group_spec){ .table = *names, .name = "extra", .open = true });
	}
	CHECK(schema_finish(schema, &error), "%s", error.text);
	return schema;
}

static void extras_are_copied_by_the_name_of_their_table(void **state)
{
	struct schema *ours = open_tables((const char *const[]){ "a", "b", NULL });
	struct schema *theirs = open_tables((const char *const[]){ "b", "c", NULL });

	(void)state;
	assert_non_null(
		schema_add_extra(theirs, 0, &(struct field_spec)GAUGE("of_b", "", UNIT_COUNT, "")));
	assert_non_null(
		schema_add_extra(theirs, 1, &(struct field_spec)GAUGE("of_c", "", UNIT_COUNT, "")));
	schema_copy_extras(ours, theirs);
	assert_int_equal(ours->tables[0].fields.count, 1);
	assert_int_equal(ours->tables[1].fields.count, 2);
	assert_string_equal(ours->tables[1].fields.at[1].spec.name, "of_b");
	schema_free(ours);
	schema_free(theirs);
}

static void counters_wrap_reset_and_drop_out(void **state)
{
	static const struct {
		const char *name;
		uint64_t readings[5];
		double deltas[5];
	} cases[] = {
		{ "narrow:delta", { 4294967000, 704, 705, 705, 2 }, { NAN, 1000, 1, 0, NAN } },
		{ "wide:delta", { 4294967000, 704, 705, 705, 2 }, { NAN, NAN, 1, 0, NAN } },
		{ "wide:delta",
		  { 5000000000, 0, 0, 5000001000, 5000001001 },
		  { NAN, NAN, 0, NAN, 1 } },
		{ "wide:delta", { 500, 0, MISSING, 600, 601 }, { NAN, NAN, NAN, NAN, 1 } },
		{ "wide:delta", { 500, 0, MISSING, 0, 600 }, { NAN, NAN, NAN, NAN, NAN } },
		{ "narrow:delta",
		  { 4294967295, 0, 4294967295, 5, 5 },
		  { NAN, 1, 4294967295, 6, 0 } },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct bench bench = bench_open(NULL);

		for (size_t frame = 0; frame < COUNT_OF(cases[i].readings); frame++) {
			two_seconds_pass(&bench);
			put_row(&bench, 1, cases[i].readings[frame]);
			double found = figure(bench.store, "row", 1, cases[i].name);

			CHECK(same_number(found, cases[i].deltas[frame]),
			      "case %zu, frame %zu: the delta is %g", i, frame, found);
		}
		bench_close(&bench);
	}
}

static void a_restart_makes_a_gap_in_counters_and_vectors(void **state)
{
	struct bench bench = bench_open(NULL);
	struct store *decoded = store_new(bench.schema);
	struct buf frame = { 0 };

	(void)state;
	for (uint64_t i = 0; i < 4; i++) {
		two_seconds_pass(&bench);
		uint32_t slot = put_row(&bench, 1, 10 * i);

		group_put_vector(&bench.row, slot, ROW_LANES, (uint64_t[]){ 10 * i }, 1);
		if (i == 2)
			group_restart(&bench.row, slot);
		buf_truncate(&frame, 0);
		codec_put_frame(&frame, bench.store);
		assert_true(apply_bytes(&frame, decoded));
		assert_number(figure(decoded, "row", 1, "wide:rate"), i % 2 ? 5 : NAN);
		assert_number(figure(decoded, "row", 1, "lanes.0:rate"), i % 2 ? 5 : NAN);
		assert_number(figure(decoded, "row", 1, "lanes.0"), 10 * i);
	}
	buf_free(&frame);
	store_free(decoded);
	bench_close(&bench);
}

static void a_total_does_not_jump_with_its_parts(void **state)
{
	/* Zero stands for a part that is not there. */
	static const struct {
		uint64_t parts[2];
		double value, delta;
	} frames[] = {
		{ { 100, 0 }, 100, NAN },   { { 110, 0 }, 110, 10 }, { { 120, 9000 }, 120, 10 },
		{ { 130, 9005 }, 135, 15 }, { { 1, 9010 }, 140, 5 }, { { 3, 0 }, 142, 2 },
		{ { 0, 7000 }, 142, NAN },  { { 0, 7000 }, 142, 0 }, { { 0, 0 }, NAN, NAN },
		{ { 40, 50 }, 90, NAN },
	};
	struct bench bench = bench_open(NULL);

	(void)state;
	for (size_t i = 0; i < COUNT_OF(frames); i++) {
		struct total total = { 0 };

		two_seconds_pass(&bench);
		for (uint64_t id = 1; id <= 2; id++) {
			uint64_t count = frames[i].parts[id - 1];
			uint32_t slot = put_row(&bench, id, count ? count : MISSING);
			struct total one = { 0 };

			total_add(&one, &bench.row, slot, ROW_WIDE, 0);
			total_merge(&total, &one);
		}
		total_put(&bench.sum, row_only(bench.sum.table), bench.store->now.boot, &total);
		assert_number(figure(bench.store, "sum", 1, "wide"), frames[i].value);
		assert_number(figure(bench.store, "sum", 1, "wide:rate"), frames[i].delta / 2);
	}
	bench_close(&bench);
}

static void demand_grows_only_by_what_is_new(void **state)
{
	struct demand before = { 0 }, after = { 0 };

	(void)state;
	before.tables[1].groups[REACH_ALL] = 3;
	before.tables[1].only_pids = true;
	ARRAY_PUSH(before.pids, 7);
	demand_copy(&after, &before);
	after.tables[1].groups[REACH_SHOWN] = 2;
	ARRAY_PUSH(after.tables[1].shown, 5);
	assert_false(demand_grew(&before, &after));
	after.tables[1].groups[REACH_SHOWN] = 4;
	assert_true(demand_grew(&before, &after));
	assert_false(demand_grew(&after, &before));

	demand_copy(&after, &before);
	after.pids.at[0] = 8;
	assert_true(demand_grew(&before, &after));

	demand_copy(&after, &before);
	after.tables[1].only_pids = false;
	assert_true(demand_grew(&before, &after));
	demand_free(&before);
	demand_free(&after);
}

/* A number at or next to the edge of some width, of at most so many bits, or MISSING. */
static uint64_t edge_number(unsigned bits)
{
	uint64_t number = (UINT64_C(1) << random_below(bits)) - 1 + random_below(3);

	return random_chance(10) ? MISSING : random_chance(50) ? -number : number;
}

static void narrow_cells_hold_what_a_plain_array_does(void **state)
{
	enum { ROOM = 40 };

	(void)state;
	for (unsigned bits = 1; bits <= 64; bits++) {
		struct numbers numbers = { 0 };
		uint64_t plain[ROOM];

		random_seed(bits);
		for (size_t used = 1; used <= ROOM; used++) {
			numbers_resize(&numbers, used);
			numbers_clear(&numbers, used - 1);
			plain[used - 1] = MISSING;
			for (int change = 0; change < 20; change++) {
				size_t index = random_below(used);

				plain[index] = edge_number(1 + (bits - 1) * (unsigned)used / ROOM);
				numbers_set(&numbers, index, plain[index], used, used);
				struct numbers copy = numbers_copy(&numbers, used);

				for (size_t i = 0; i < used; i++)
					assert_int_equal(numbers_get(&copy, i), plain[i]);
				free(copy.cells);
			}
		}
		/* It is no wider than it has to be. */
		assert_true(numbers.width == 1 || numbers.width * 4 <= bits);
		free(numbers.cells);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(narrow_cells_hold_what_a_plain_array_does),
		cmocka_unit_test(formulas_give_the_right_figures),
		cmocka_unit_test(bad_formulas_are_refused),
		cmocka_unit_test(bad_fields_are_refused),
		cmocka_unit_test(fields_are_found_by_name),
		cmocka_unit_test(a_table_says_how_it_is_read_in_the_background),
		cmocka_unit_test(there_is_a_limit_to_tables_and_groups),
		cmocka_unit_test(extras_are_copied_by_the_name_of_their_table),
		cmocka_unit_test(counters_wrap_reset_and_drop_out),
		cmocka_unit_test(a_restart_makes_a_gap_in_counters_and_vectors),
		cmocka_unit_test(a_total_does_not_jump_with_its_parts),
		cmocka_unit_test(another_tables_field_stamps_rows_only_while_it_is_read),
		cmocka_unit_test(demand_grows_only_by_what_is_new),
		cmocka_unit_test(bad_tables_and_groups_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
