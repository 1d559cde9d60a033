/* The ring of frames, and the cache of series that is filled from it. */
#include <math.h>

#include "history/series.h"
#include "world.h"

enum { KIB = 1024, FRAME_LIMIT = 1000 };

static const char *const figures[] = { "bytes:rate", "lanes.1:delta", "load",
				       "pace",       "late:rate",     "waits" };

/* A digest of each frame as it went by, to hold a replay against. */
struct past {
	uint64_t digests[FRAME_LIMIT];
	size_t count, next;
};

/* It does not depend on slots, which a keyframe deals out anew. */
static uint64_t digest_of(const struct store *store)
{
	const struct table *table = store_table(store, "item");
	struct selector rate = selector_named(table, "bytes:rate");
	struct selector lane = selector_named(table, "lanes.1");
	uint64_t digest = (uint64_t)store->now.boot;

	table_for_each(slot, table) {
		struct value values[] = { value_of(table, slot, &rate),
					  value_of(table, slot, &lane) };

		for (size_t i = 0; i < COUNT_OF(values); i++)
			digest += table->rows[slot].id * (values[i].type == VALUE_MISSING
								  ? values[i].why
								  : values[i].unsigned_number);
	}
	return digest;
}

static void step(struct rig *rig, struct past *past, size_t limit)
{
	world_step(rig);
	past->digests[past->count++] = digest_of(rig->store);
	assert_in_range(ring_bytes(rig->ring), 0, limit);
}

static bool match_past(void *context, const struct store *store, uint64_t at)
{
	struct past *past = context;

	(void)at;
	CHECK(past->next < past->count, "too many frames were replayed");
	assert_int_equal(digest_of(store), past->digests[past->next++]);
	return true;
}

static void assert_replays(const struct rig *rig, struct past *past, size_t frames)
{
	past->next = past->count - MIN(frames, ring_frames(rig->ring));
	if (frames)
		tape_review(&rig->past, rig->schema,
			    tape_back(rig->past.tape, rig->past.at, frames - 1),
			    &(struct playing){ NULL, match_past, past });
	assert_int_equal(past->next, past->count);
}

static void any_bound_is_kept_and_the_rest_replays(void **state)
{
	(void)state;
	for (size_t limit = 1; limit < 300 * KIB; limit = limit * 3 + 500) {
		struct past past = { 0 };
		struct rig rig;

		world_open(&rig, limit, (struct world_options){ 20, 30 });
		rig.ring = ring_new(limit);
		while (past.count < 400) {
			step(&rig, &past, limit);
			if (random_chance(5))
				assert_replays(&rig, &past,
					       random_below(ring_frames(rig.ring) + 3));
		}
		assert_replays(&rig, &past, SIZE_MAX);
		assert_replays(&rig, &past, 0);
		rig_close(&rig);
	}
}

static void a_full_ring_drops_segments_and_stays_mostly_full(void **state)
{
	const size_t limit = 64 * KIB;
	size_t sizes[FRAME_LIMIT], evictions = 0;
	struct past past = { 0 };
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ 20, 30 });
	rig.ring = ring_new(limit);
	while (past.count < FRAME_LIMIT) {
		size_t before = ring_frames(rig.ring), held = 0;

		step(&rig, &past, limit);
		sizes[past.count - 1] = rig.frame.len;
		if (ring_frames(rig.ring) > before)
			continue;
		evictions++;
		assert_in_range(before - ring_frames(rig.ring), 10, before / 3);
		for (size_t age = 0; age < ring_frames(rig.ring) && age < past.count; age++)
			held += sizes[past.count - 1 - age];
		assert_in_range(held, limit / 2, ring_bytes(rig.ring));
		assert_replays(&rig, &past, SIZE_MAX);
	}
	assert_true(evictions > 5);
	rig_close(&rig);
}

static void a_roomy_ring_keeps_every_frame(void **state)
{
	struct past past = { 0 };
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ 5, 30 });
	rig.ring = ring_new(SIZE_MAX);
	while (past.count < 610)
		step(&rig, &past, SIZE_MAX);
	assert_int_equal(ring_frames(rig.ring), past.count);
	/* Segments of 300 frames: this starts on each side of a boundary. */
	for (size_t frames = 8; frames <= 12; frames++) {
		assert_replays(&rig, &past, frames);
		assert_replays(&rig, &past, frames + 300);
	}
	rig_close(&rig);
}

static void the_ring_recovers_from_a_keyframe_that_does_not_fit(void **state)
{
	const size_t limit = 8 * KIB;
	struct past past = { 0 };
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ 5, 10 });
	rig.ring = ring_new(limit);
	for (int round = 0; round < 4; round++) {
		bool crowded = round % 2 == 0;

		world_options.items = crowded ? WORLD_LIMIT : 5;
		for (int frame = 0; frame < 80; frame++)
			step(&rig, &past, limit);
		assert_in_range(ring_frames(rig.ring), crowded ? 0 : 10, crowded ? 0 : 80);
		assert_replays(&rig, &past, SIZE_MAX);
	}
	rig_close(&rig);
}

static const struct series *want(struct series_cache *cache, const struct rig *rig, uint64_t row,
				 const char *name, uint32_t capacity)
{
	const struct table *table = store_table(rig->store, "item");
	struct selector selector = selector_named(table, name);

	return series_want(cache, table, row, &selector, capacity);
}

static float value_at(const struct series *series, uint32_t age)
{
	return age < series->count ? series_point(series, age).value : NAN;
}

static void assert_same_series(const struct series *late, const struct series *live)
{
	assert_in_range(late->count, 0, live->count);
	for (uint32_t age = 0; age < live->count; age++)
		assert_number(value_at(late, age), value_at(live, age));
	for (uint32_t age = 0; age < late->count; age++)
		assert_number(series_point(late, age).seconds, series_point(live, age).seconds);
}

/* Asks for every figure of every row, at two lengths. */
static void follow(struct series_cache *cache, const struct rig *rig, struct series_cache *same_as)
{
	const struct table *table = store_table(rig->store, "item");

	for (int pass = 0; pass < 2; pass++) {
		table_for_each(slot, table) {
			for (size_t i = 0; i < 2 * COUNT_OF(figures); i++) {
				uint64_t row = table->rows[slot].id;
				const char *name = figures[i / 2];
				uint32_t capacity = i % 2 ? 7 : 90;
				const struct series *series = want(cache, rig, row, name, capacity);

				if (pass)
					assert_number(value_at(series, 0),
						      (float)figure(rig->store, "item", row, name));
				if (pass && same_as)
					assert_same_series(series,
							   want(same_as, rig, row, name, capacity));
			}
		}
		series_fill(cache, &rig->past, rig->store);
	}
}

static void a_series_from_the_ring_equals_one_followed_live(void **state)
{
	struct series_cache live = { 0 }, late = { 0 };
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ 12, 30 });
	world_add_extras();
	while (!schema_field(schema_table(rig.schema, "item"), "waits"))
		world_step(&rig);
	rig.ring = ring_new(128 * KIB);
	for (int frame = 0; frame < 400; frame++) {
		world_step(&rig);
		series_advance(&live, rig.store);
		series_advance(&late, rig.store);
		follow(&live, &rig, NULL);
		if (random_chance(10)) {
			series_cache_free(&late);
			late = (struct series_cache){ 0 };
		}
		if (random_chance(20))
			follow(&late, &rig, &live);
	}
	assert_in_range(ring_frames(rig.ring), 90, 399);
	series_cache_free(&live);
	series_cache_free(&late);
	rig_close(&rig);
}

static void a_series_needs_neither_a_ring_nor_any_room(void **state)
{
	struct series_cache cache = { 0 };
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ 5, 0 });
	for (int frame = 0; frame < 3; frame++)
		world_step(&rig);
	const struct table *table = store_table(rig.store, "item");
	uint64_t row = table->rows[table_next(table, 0)].id;

	for (uint32_t frame = 1; frame <= 3; frame++) {
		const struct series *roomy = want(&cache, &rig, row, "id", 10);
		const struct series *cramped = want(&cache, &rig, row, "id", 0);

		series_fill(&cache, &rig.past, rig.store);
		assert_int_equal(roomy->count, frame);
		assert_in_range(cramped->count, 0, 1);
		world_step(&rig);
		series_advance(&cache, rig.store);
	}
	series_cache_free(&cache);
	rig_close(&rig);
}

static void the_cache_is_bounded_and_keeps_what_is_shown(void **state)
{
	enum { PAGE = 200, KEPT = 1024 };
	struct series_cache cache = { 0 };
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ 5, 0 });
	world_step(&rig);
	const struct table *host = store_table(rig.store, "host");
	struct selector total = selector_named(host, "total");

	for (uint64_t frame = 1; frame < 100; frame++) {
		const struct series *shown = series_want(&cache, host, 1, &total, 100);

		for (uint64_t row = 0; frame < 30 && row < PAGE; row++)
			want(&cache, &rig, frame * PAGE + row, "size", 10);
		series_fill(&cache, &rig.past, rig.store);
		assert_int_equal(shown->count, frame);
		world_step(&rig);
		series_advance(&cache, rig.store);
		assert_in_range(cache.all.count, 1, KEPT);
		assert_int_equal(cache.index_of.count, cache.all.count);
	}
	assert_int_equal(cache.all.count, 1);
	series_cache_free(&cache);
	rig_close(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bound_is_kept_and_the_rest_replays),
		cmocka_unit_test(a_full_ring_drops_segments_and_stays_mostly_full),
		cmocka_unit_test(a_roomy_ring_keeps_every_frame),
		cmocka_unit_test(the_ring_recovers_from_a_keyframe_that_does_not_fit),
		cmocka_unit_test(a_series_from_the_ring_equals_one_followed_live),
		cmocka_unit_test(the_cache_is_bounded_and_keeps_what_is_shown),
		cmocka_unit_test(a_series_needs_neither_a_ring_nor_any_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
