/* The freshness rule: whose turn it is under any intervals, and which rows are due. */
#include "harness.h"
#include "model/freshness.h"

enum { KEYS = 1000, SEEDS = 20, SAMPLES = 1000, ROWS = 3 };

static const struct root live = { .real_proc = true }, tree = { .real_proc = false };

static void advance(struct store *store, int64_t interval)
{
	store->interval = interval;
	fresh_advance(store, &live);
}

static unsigned count_turns(const struct store *store, uint32_t first_key)
{
	unsigned turns = 0;

	for (uint32_t i = 0; i < KEYS; i++)
		turns += fresh_turn(store, first_key + i * FRESH_NEIGHBOURS);
	return turns;
}

/* From 50 ms to 51 s, with as many short ones as long ones. */
static int64_t any_interval(void)
{
	int64_t least = 50 * NS_PER_MS << random_below(10);

	return least + (int64_t)random_below((uint64_t)least);
}

/* What a key's last turn is older than the limit by, at worst: before and after each sample. */
struct excess {
	int64_t before, after;
};

static struct excess run_samples(int64_t (*next)(int64_t usual), int64_t usual)
{
	struct store store = { 0 };
	struct excess excess = { 0 };
	int64_t ages[KEYS] = { 0 };
	uint32_t first_key = (uint32_t)random_below(INT32_MAX);

	advance(&store, 0);
	for (int sample = 0; sample < SAMPLES; sample++) {
		advance(&store, next(usual));
		for (uint32_t i = 0; i < KEYS; i++) {
			ages[i] += store.interval;
			excess.before = MAX(excess.before, ages[i] - FRESH_LIMIT);
			ages[i] =
				fresh_turn(&store, first_key + i * FRESH_NEIGHBOURS) ? 0 : ages[i];
			excess.after = MAX(excess.after, ages[i] - FRESH_LIMIT);
		}
	}
	return excess;
}

static int64_t now_and_then_any(int64_t usual)
{
	return random_chance(5) ? any_interval() : usual;
}

static int64_t up_to_a_second_late(int64_t usual)
{
	return usual + (random_chance(10) ? (int64_t)random_below(NS_PER_SEC) : 0);
}

static void no_sample_holds_an_old_value_under_any_intervals(void **state)
{
	(void)state;
	for (unsigned seed = 1; seed <= SEEDS; seed++) {
		random_seed(seed);
		CHECK(!run_samples(now_and_then_any, any_interval()).after, "seed %u", seed);
	}
}

static void no_value_grows_old_between_samples_that_come_a_little_late(void **state)
{
	(void)state;
	for (unsigned seed = 1; seed <= SEEDS; seed++) {
		random_seed(seed);
		int64_t usual = any_interval();

		usual = MIN(usual, FRESH_LIMIT - NS_PER_SEC);
		CHECK(!run_samples(up_to_a_second_late, usual).before, "seed %u", seed);
	}
}

static void each_sample_has_its_share_of_the_turns(void **state)
{
	(void)state;
	for (unsigned seed = 1; seed <= SEEDS; seed++) {
		struct store store = { 0 };

		random_seed(seed);
		uint32_t first_key = (uint32_t)random_below(4000000);

		for (int sample = 0; sample < SAMPLES; sample++) {
			advance(&store, 50 * NS_PER_MS + (int64_t)random_below(3 * NS_PER_SEC));
			double least = KEYS * (double)store.interval / (double)FRESH_LIMIT;
			unsigned turns = count_turns(&store, first_key);

			CHECK(turns > least - 5 && turns < least * 1.2 + 5,
			      "seed %u: %u turns for a share of %.1f", seed, turns, least);
		}
	}
}

static void a_tree_or_an_unknown_interval_is_the_turn_of_all(void **state)
{
	struct store store = { .interval = NS_PER_SEC };

	(void)state;
	fresh_advance(&store, &tree);
	assert_int_equal(count_turns(&store, 0), KEYS);
	advance(&store, 0);
	assert_int_equal(count_turns(&store, 0), KEYS);
}

/* A bit for each row. */
static unsigned due_rows(const struct sample *sample, const struct group_ref *group)
{
	unsigned due = 0;

	table_for_each(slot, group->table)
		due |= (unsigned)fresh_is_due(sample, group, slot) << slot;
	return due;
}

static void a_row_is_due_when_unread_shown_compared_or_reported(void **state)
{
	static const struct field_spec fields[] = { NUMBER("port", "", 1, "") };
	static const struct group_spec spec = GROUP("port", "key", fields, NULL);
	struct schema *schema = schema_new();
	struct demand demand = { .tables[0].groups[REACH_ALL] = 1 };
	struct error error;

	(void)state;
	schema_add_table(schema, &(struct table_spec)TABLE("port", "port"));
	schema_add_group(schema, "ports", &spec);
	CHECK(schema_finish(schema, &error), "%s", error.text);
	struct store *store = store_new(schema);
	struct sample sample = { &live, store, &demand };
	struct group_ref group = group_of(store, &spec);

	store_begin_frame(store, store->now, 0);
	for (uint64_t port = 0; port < ROWS; port++)
		row_add(group.table, BORN_UNSEEN);
	assert_int_equal(due_rows(&sample, &group), 7);
	table_for_each(slot, group.table)
		group_put(&group, slot, 0, (uint64_t[]){ slot });
	assert_int_equal(due_rows(&sample, &group), 0);

	ARRAY_PUSH(demand.tables[0].shown, group.table->rows[1].id);
	demand.tables[0].groups[REACH_SHOWN] = 1;
	assert_int_equal(due_rows(&sample, &group), 2);
	demand.tables[0].compared = 1;
	assert_int_equal(due_rows(&sample, &group), 7);
	demand.tables[0].compared = 0;
	demand.freshness = FRESH_REPORT;
	assert_int_equal(due_rows(&sample, &group), 7);
	demand.freshness = FRESH_SHOWN;
	advance(store, FRESH_LIMIT);
	assert_int_equal(due_rows(&sample, &group), 7);

	demand_free(&demand);
	store_free(store);
	schema_free(schema);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_sample_holds_an_old_value_under_any_intervals),
		cmocka_unit_test(no_value_grows_old_between_samples_that_come_a_little_late),
		cmocka_unit_test(each_sample_has_its_share_of_the_turns),
		cmocka_unit_test(a_tree_or_an_unknown_interval_is_the_turn_of_all),
		cmocka_unit_test(a_row_is_due_when_unread_shown_compared_or_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
