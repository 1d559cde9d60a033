/* Which idle processes are read again, and when: what covers the CPU clock's blind spots. */
#include <string.h>

#include "harness.h"
#include "readers/procfs/task_sweep.h"

enum { SLOTS = 1000 };

struct bench {
	char *tree;
	struct root root;
	struct store store;
	struct sweep sweep;
	struct buf text;
	int64_t read_at[SLOTS];
};

static int set_up(void **state)
{
	struct bench *bench = *state = mem_zero(1, sizeof(*bench));
	struct error error;

	bench->tree = tree_new();
	tree_write(bench->tree, "proc/vmstat", "pgfault 1\npgsteal_kswapd 5\npswpout 0\n");
	CHECK(root_open(&bench->root, bench->tree, &error), "%s", error.text);
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	root_close(&bench->root);
	tree_free(bench->tree);
	buf_free(&bench->text);
	free(bench);
	return 0;
}

/* Returns how many slots the sample covers. */
static int step(struct bench *bench, int64_t interval)
{
	int covered = 0;

	bench->store.interval = interval;
	bench->store.now.boot += interval;
	sweep_plan(&bench->sweep, &(struct sample){ &bench->root, &bench->store, NULL }, SLOTS,
		   &bench->text);
	for (uint32_t slot = 0; slot < SLOTS; slot++) {
		if (sweep_covers(&bench->sweep, slot)) {
			bench->read_at[slot] = bench->store.now.boot;
			covered++;
		}
	}
	return covered;
}

static void every_slot_is_read_within_30_seconds(void **state)
{
	struct bench *bench = *state;

	random_seed(1);
	step(bench, 0);
	for (int i = 0; i < 400; i++) {
		int64_t interval = 50 * NS_PER_MS + (int64_t)random_below(950 * NS_PER_MS);

		assert_in_range(step(bench, interval), 0, SLOTS / 25);
		for (int slot = 0; slot < SLOTS; slot++)
			assert_true(bench->store.now.boot - bench->read_at[slot] <=
				    30 * NS_PER_SEC);
	}
	assert_int_equal(step(bench, 60 * NS_PER_SEC), SLOTS);
}

/* Takes a sample a second, and gives '#' for each full sweep and '.' for each other. */
static void expect_sweeps(struct bench *bench, const char *expected, bool reclaiming, int starved)
{
	char found[32] = "";

	for (size_t i = 0; expected[i]; i++) {
		if (reclaiming)
			tree_write(
				bench->tree, "proc/vmstat",
				PATH_OF("pgsteal_kswapd %jd\n", (intmax_t)bench->store.now.boot));
		found[i] = step(bench, NS_PER_SEC) == SLOTS ? '#' : '.';
		sweep_note_runnable(&bench->sweep, 2 + starved, 2);
	}
	assert_string_equal(found, expected);
}

static void reclaim_brings_a_full_sweep_every_5_seconds(void **state)
{
	struct bench *bench = *state;

	step(bench, 0);
	tree_write(bench->tree, "proc/vmstat", "pgfault 999\npgsteal_kswapd 5\npswpout 0\n");
	expect_sweeps(bench, "........", false, 0);
	expect_sweeps(bench, "#....#..", true, 0);
	/* What was reclaimed since the last one is still owed a sweep. */
	expect_sweeps(bench, "..#.........", false, 0);
}

static void lasting_starvation_brings_a_full_sweep(void **state)
{
	struct bench *bench = *state;

	step(bench, 0);
	expect_sweeps(bench, "......", false, 0);
	expect_sweeps(bench, "..", false, 1);
	expect_sweeps(bench, "...", false, 0);
	expect_sweeps(bench, "...#....#.", false, 1);
	expect_sweeps(bench, "........", false, 0);
}

static void only_a_lasting_imbalance_ends_skimming(void **state)
{
	static const char balanced[] = "-+--+----+", expected[] = "-++++++--+";
	struct sweep sweep = { .count = 1, .slot_count = 100, .lap = 1 };

	(void)state;
	for (size_t i = 0; balanced[i]; i++) {
		sweep_note_balance(&sweep, balanced[i] == '+');
		assert_int_equal(sweep_may_skim(&sweep, 0), expected[i] == '+');
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(every_slot_is_read_within_30_seconds, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(reclaim_brings_a_full_sweep_every_5_seconds, set_up,
						tear_down),
		cmocka_unit_test(only_a_lasting_imbalance_ends_skimming),
		cmocka_unit_test_setup_teardown(lasting_starvation_brings_a_full_sweep, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
