/* Figures at the points where they round, change their unit or grow wider. */
#include <math.h>

#include "harness.h"
#include "model/formula.h"
#include "output/units.h"

#define SECONDS(count) ((count)*1e9)
#define DAYS(count) SECONDS((count)*86400.0)

enum form { BYTES, COUNT, COUNT_RATE, PERCENT, MEAN, LOAD, BITS, DURATION, LATENCY, CLOCK, FORMS };

static struct formula any_formula;

static const struct {
	struct field field;
	enum selector_op op;
	double most; /* that must fit in units_width() */
} forms[FORMS] = {
	[BYTES] = { { .spec = GAUGE("bytes", "", UNIT_BYTES, "") }, OP_VALUE, 1.8e19 },
	[COUNT] = { { .spec = GAUGE("count", "", UNIT_COUNT, "") }, OP_VALUE, 1.8e19 },
	[COUNT_RATE] = { { .spec = COUNTER("rate", "", UNIT_COUNT, "") }, OP_RATE, 1.8e19 },
	[PERCENT] = { { .spec = GAUGE("percent", "", UNIT_PCT, "") }, OP_VALUE, 99999 },
	[MEAN] = { { .spec = GAUGE("mean", "", UNIT_MEAN, "") }, OP_VALUE, 1.8e19 },
	[LOAD] = { { .spec = GAUGE("load", "", UNIT_MEAN, "", .decimals = 2) }, OP_VALUE, 1.8e19 },
	[BITS] = { { .spec = GAUGE("bits", "", UNIT_BITS_PER_SEC, "") }, OP_VALUE, 1.8e19 },
	[DURATION] = { { .spec = GAUGE("duration", "", UNIT_NS, "") }, OP_VALUE, DAYS(9999) },
	[LATENCY] = { { .spec = GAUGE("latency", "", UNIT_NS, ""), .formula = &any_formula },
		      OP_VALUE,
		      DAYS(99) },
	[CLOCK] = { { .spec = COUNTER("clock", "", UNIT_NS, "") }, OP_VALUE, 1.8e19 },
};

static struct selector selector_of(enum form form)
{
	return (struct selector){ &forms[form].field, forms[form].op, 0, OVER_NOW };
}

static void figures_round_at_the_right_points(void **state)
{
	static const struct {
		enum form form;
		double number;
		const char *text;
	} cases[] = {
		{ BYTES, 0, "0" },
		{ BYTES, 999.49, "999" },
		{ BYTES, 999.5, "1.0K" },
		{ BYTES, 1023, "1.0K" },
		{ BYTES, 1536, "1.5K" },
		{ BYTES, 102348, "99.9K" },
		{ BYTES, 102349, "100K" },
		{ BYTES, 1023487, "999K" },
		{ BYTES, 1023488, "1.0M" },
		{ BYTES, 0x1p64, "16.0E" },
		{ BYTES, -2048, "-2.0K" },
		{ BYTES, -0.4, "0" },
		{ COUNT, 7, "7" },
		{ COUNT, 99999, "99999" },
		{ COUNT, 99999.5, "100k" },
		{ COUNT, 999500, "1.0M" },
		{ COUNT, 999e18, "999E" },
		{ COUNT, 999.6e18, "1e21" },
		{ COUNT, 1e308, "1e308" },
		{ COUNT, -3.2e40, "-3e40" },
		{ BYTES, 1e308, "1e308" },
		{ DURATION, 1e308, "1e308ns" },
		{ DURATION, -1e308, "-1e308ns" },
		{ COUNT_RATE, 0, "0" },
		{ COUNT_RATE, 31, "31.0" },
		{ COUNT_RATE, 9.96, "10.0" },
		{ COUNT_RATE, 99.96, "100" },
		{ PERCENT, 0, "0.0" },
		{ PERCENT, 99.96, "100.0" },
		{ PERCENT, 999.96, "1000" },
		{ MEAN, 9.994, "9.99" },
		{ MEAN, 9.996, "10.0" },
		{ LOAD, 12.34, "12.34" },
		{ BITS, 1e9, "1.0Gb" },
		{ DURATION, 0, "0" },
		{ DURATION, 999, "999ns" },
		{ DURATION, 999500, "1.0ms" },
		{ DURATION, SECONDS(119), "119s" },
		{ DURATION, SECONDS(120), "2m00s" },
		{ DURATION, SECONDS(3599.9), "59m59s" },
		{ DURATION, SECONDS(3600), "1h00m" },
		{ DURATION, DAYS(2), "2d00h" },
		{ CLOCK, SECONDS(62.3), "1:02.30" },
		{ CLOCK, SECONDS(3599.999), "59:59.99" },
		{ CLOCK, SECONDS(3600), "1h00m" },
	};
	struct buf out = { 0 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct selector selector = selector_of(cases[i].form);

		buf_truncate(&out, 0);
		units_put_number(&out, &selector, cases[i].number);
		assert_string_equal(buf_text(&out), cases[i].text);
	}
	buf_free(&out);
}

static void assert_fits(enum form form, double number)
{
	struct selector selector = selector_of(form);
	struct buf out = { 0 };

	if (number > forms[form].most)
		return;
	units_put_number(&out, &selector, number);
	CHECK((int)out.len <= units_width(&selector), "%s %.17g is too wide as '%s'",
	      selector.field->spec.name, number, out.data);
	buf_free(&out);
}

static void figures_fit_their_columns(void **state)
{
	static const double edges[] = { 9.995, 99.95, 99.995, 999.5, 999.95, 1024, 99999.5 };

	(void)state;
	for (int form = 0; form < FORMS; form++) {
		for (int step = -100; step < 1300; step++)
			assert_fits(form, exp2(step / 20.0));
		for (size_t i = 0; i < COUNT_OF(edges) * 14; i++) {
			int power = (int)(i % 7);
			double edge = edges[i / 14] * pow(i % 14 < 7 ? 1000 : 1024, power);

			assert_fits(form, nextafter(edge, 0));
			assert_fits(form, edge);
			assert_fits(form, nextafter(edge, INFINITY));
		}
	}
}

static void plain_numbers_keep_their_digits(void **state)
{
	static const struct {
		struct value value;
		const char *text;
	} cases[] = {
		{ { VALUE_UINT, .unsigned_number = UINT64_MAX }, "18446744073709551615" },
		{ { VALUE_INT, .signed_number = -20 }, "-20" },
		{ { VALUE_REAL, .real = 1000 }, "1000" },
		{ { VALUE_REAL, .real = -0.25 }, "-0.25" },
		{ { VALUE_REAL, .real = -1e-9 }, "0" },
		{ { VALUE_REAL, .real = 9.9999999 }, "10" },
		{ { VALUE_REAL, .real = 1e20 }, "100000000000000000000" },
	};
	struct buf out = { 0 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		buf_truncate(&out, 0);
		units_put_plain(&out, &cases[i].value);
		assert_string_equal(buf_text(&out), cases[i].text);
	}
	buf_truncate(&out, 0);
	units_put_timestamp(&out, 1700000000 * NS_PER_SEC + 999999999);
	assert_string_equal(buf_text(&out), "2023-11-14T22:13:20.999Z");
	buf_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(figures_round_at_the_right_points),
		cmocka_unit_test(figures_fit_their_columns),
		cmocka_unit_test(plain_numbers_keep_their_digits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
