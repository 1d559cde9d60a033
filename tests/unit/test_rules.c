/* A misspelt name in a rule is no error at run time, since a recording may lack any field. */
#include <string.h>

#include "findings/rulebook.h"
#include "harness.h"
#include "sampler/registry.h"

static void check_inputs(const struct schema *schema, const char *kind, const char *inputs)
{
	char *copy = mem_string(inputs);

	for (char *rest = copy, *field; (field = strsep(&rest, " "));) {
		const char *name = strsep(&field, "/");
		const struct table_def *table = schema_table(schema, name);

		CHECK(table && field && schema_field(table, field), "%s: there is no %s/%s", kind,
		      name, field ? field : "");
	}
	free(copy);
}

static void triggers_name_what_exists(void **state)
{
	struct reader_set readers = { 0 };
	struct error error;

	(void)state;
	assert_true(registry_choose(&readers, NULL, &error));
	for (size_t i = 0; i < readers.count; i++)
		if (!readers.choices[i].reader)
			skip();
	struct schema *schema = registry_schema(&readers, &error);

	for (int kind = 0; kind < RULE_COUNT; kind++) {
		const struct rule *rule = all_rules[kind];

		for (size_t i = 0; i < rule->trigger_count; i++) {
			const struct trigger *trigger = &rule->triggers[i];
			struct bound_trigger bound;

			CHECK(rulebook_bind(&bound, schema, kind, i), "%s: there is no %s/%s",
			      rule->kind, trigger->table, trigger->figure);
			assert_true(trigger->threshold < rule->threshold_count);
			assert_true(!trigger->judge != !trigger->watch);
			if (trigger->inputs)
				check_inputs(schema, rule->kind, trigger->inputs);
		}
	}
	schema_free(schema);
}

static void thresholds_are_named_after_their_kinds(void **state)
{
	(void)state;
	for (int kind = 0; kind < RULE_COUNT; kind++) {
		const struct rule *rule = all_rules[kind];
		size_t len = strlen(rule->kind);

		for (size_t i = 0; i < rule->threshold_count; i++) {
			const char *name = rule->thresholds[i].name;

			CHECK(!strncmp(name, rule->kind, len) && name[len] == (i ? '.' : '\0'),
			      "%s has a threshold called %s", rule->kind, name);
		}
	}
}

static void every_rule_has_advice(void **state)
{
	(void)state;
	for (int kind = 0; kind < RULE_COUNT; kind++) {
		const char *advice = all_rules[kind]->advice;

		CHECK(advice && *advice, "%s has no advice", all_rules[kind]->kind);
	}
}

static void each_name_sets_its_own_threshold(void **state)
{
	struct thresholds found, expected;
	struct error error;

	(void)state;
	thresholds_init(&found);
	thresholds_init(&expected);
	for (int kind = 0; kind < RULE_COUNT; kind++) {
		for (size_t i = 0; i < all_rules[kind]->threshold_count; i++) {
			const struct threshold *threshold = &all_rules[kind]->thresholds[i];

			assert_number(found.of[kind][i], threshold->by_default);
			assert_true(thresholds_set(&found, threshold->name, "37.5", &error));
			expected.of[kind][i] = 37.5;
			assert_memory_equal(found.of, expected.of, sizeof(found.of));
			assert_memory_equal(found.timing, expected.timing, sizeof(found.timing));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(triggers_name_what_exists),
		cmocka_unit_test(thresholds_are_named_after_their_kinds),
		cmocka_unit_test(every_rule_has_advice),
		cmocka_unit_test(each_name_sets_its_own_threshold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
