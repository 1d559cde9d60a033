/* However a frame is reached, it shows what it showed when it was new. */
#include <stdio.h>

#include "findings/bookmarks.h"
#include "history/recording/recorder.h"
#include "history/recording/recording.h"
#include "history/seek.h"
#include "model/snapshot.h"
#include "source/source.h"
#include "world.h"

enum { KIB = 1024, FRAMES = 640 };

/* The plain model: the digest of each frame as it went by, and where it is on the tape. */
struct past {
	uint64_t digests[FRAMES], places[FRAMES];
	size_t count;
	size_t first; /* that is still on the tape */
	size_t next;  /* to be visited */
};

static void step(struct rig *rig, struct past *past)
{
	world_step(rig);
	past->digests[past->count++] = store_digest(rig->store);
}

static void find_places(struct past *past, struct tape *tape)
{
	past->first = past->count;
	for (uint64_t at = tape_last(tape); at != NOWHERE; at = tape_step(tape, at, -1))
		past->places[--past->first] = at;
}

static void fill_ring(struct rig *rig, struct past *past, size_t limit, unsigned items)
{
	world_open(rig, limit, (struct world_options){ items, 40 });
	world_add_extras();
	rig->ring = ring_new(limit);
	while (past->count < FRAMES)
		step(rig, past);
	find_places(past, ring_tape(rig->ring));
}

/* Mostly near by, as with the keys. */
static size_t wander(const struct past *past, size_t from)
{
	size_t reach = random_chance(10) ? FRAMES : random_chance(30) ? 70 : 2;
	size_t low = MAX(from - MIN(from, reach), past->first);

	return low + random_below(MIN(from + reach + 1, past->count) - low);
}

static bool match_next(void *context, const struct store *store, uint64_t at)
{
	struct past *past = context;

	assert_int_equal(at, past->places[past->next]);
	CHECK(store_digest(store) == past->digests[past->next], "frame %zu differs", past->next);
	past->next++;
	return true;
}

static uint64_t play(struct past *past, struct tape *tape, struct store *store, uint64_t shown,
		     size_t from, size_t to)
{
	past->next = from;
	shown = seek_and_play(tape, store, shown, past->places[from], past->places[to],
			      &(struct playing){ NULL, match_next, past });
	assert_int_equal(past->next, to + 1);
	assert_int_equal(shown, past->places[to]);
	return shown;
}

static void assert_seeks(struct past *past, struct tape *tape, struct schema *schema)
{
	struct store *store = store_new(schema);
	uint64_t shown = NOWHERE;

	for (size_t i = past->count; i-- > past->first;)
		shown = play(past, tape, store, shown, i, i);
	for (size_t round = 0, to = past->first; round < 300; round++) {
		size_t from = wander(past, to), more = random_below(3);

		to = MIN(from + more, past->count - 1);
		shown = play(past, tape, store, shown, from, to);
	}
	store_free(store);
}

/* The smaller ones have dropped segments, and the undo records of some that they keep. */
static void any_frame_of_a_ring_is_reached_from_any_other(void **state)
{
	(void)state;
	for (size_t limit = 8 * KIB; limit < 3000 * KIB; limit *= 4) {
		struct past past = { 0 };
		struct rig rig;

		fill_ring(&rig, &past, limit, 15);
		assert_in_range(past.first, 0, FRAMES - 2);
		assert_seeks(&past, ring_tape(rig.ring), rig.schema);
		rig_close(&rig);
	}
}

static void record_run(const char *path, uint64_t seed, struct past *past)
{
	struct error error;
	struct recorder *recorder = recorder_open(path, &error);
	struct rig rig;

	CHECK(recorder, "%s", error.text);
	world_open(&rig, seed, (struct world_options){ 15, 40 });
	struct store *before = store_new(rig.schema);

	for (int frame = 0; frame < FRAMES / 4; frame++) {
		step(&rig, past);
		CHECK(recorder_add(recorder, before, wire_of(rig.frame.data, rig.frame.len), false,
				   &error),
		      "%s", error.text);
		assert_true(apply_bytes(&rig.frame, before));
	}
	assert_true(recorder_close(recorder, before, &error));
	store_free(before);
	rig_close(&rig);
}

/* Each frame that is undone or applied is one of the store's. A long step takes over a dozen. */
static size_t count_long_steps_back(struct past *past, struct tape *tape, struct schema *schema)
{
	struct store *store = store_new(schema);
	uint64_t shown = play(past, tape, store, NOWHERE, past->count - 1, past->count - 1);
	size_t count = 0;

	for (size_t i = past->count - 1; i-- > past->first;) {
		uint32_t before = store->frame;

		shown = play(past, tape, store, shown, i, i);
		count += store->frame - before > 12;
	}
	store_free(store);
	return count;
}

static void so_is_any_of_a_recording_of_several_runs(void **state)
{
	char *dir = tree_new(), path[256];
	struct past past = { 0 };
	struct error error;

	(void)state;
	snprintf(path, sizeof(path), "%s/runs.dtr", dir);
	record_run(path, 1, &past);
	record_run(path, 2, &past);
	struct recording *recording = recording_open(path, &error);

	CHECK(recording, "%s", error.text);
	struct tape *tape = recording_tape(recording);

	find_places(&past, tape);
	assert_int_equal(past.first, 0);
	assert_true(tape->end_segment > 2);
	assert_seeks(&past, tape, recording_schema(recording));
	/* Only the end of the first run cannot be reached from what follows it. */
	assert_in_range(count_long_steps_back(&past, tape, recording_schema(recording)), 0, 1);
	recording_close(recording);
	tree_free(dir);
}

static void a_step_back_is_short_at_any_depth(void **state)
{
	struct past past = { 0 };
	struct rig rig;

	(void)state;
	fill_ring(&rig, &past, SIZE_MAX, 15);
	assert_int_equal(count_long_steps_back(&past, ring_tape(rig.ring), rig.schema), 0);
	rig_close(&rig);
}

/* As while the screen is paused, and when it goes live again. */
static void a_snapshot_takes_frames_and_is_restored(void **state)
{
	struct past past = { 0 };
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ 30, 40 });
	world_add_extras();
	rig.ring = ring_new(SIZE_MAX);
	step(&rig, &past);
	while (past.count < FRAMES - 20) {
		struct store *paused = rig.store;
		size_t shown = past.count - 1;

		rig.store = snapshot_take(paused);
		for (uint64_t frames = random_below(20); frames--;) {
			step(&rig, &past);
			world_check(rig.store, true);
		}
		assert_int_equal(store_digest(paused), past.digests[shown]);
		find_places(&past, rig.past.tape);
		size_t elsewhere = wander(&past, shown);

		play(&past, rig.past.tape, paused, past.places[shown], elsewhere, elsewhere);
		snapshot_restore(paused, rig.store);
		rig.store = paused;
		world_check(rig.store, false);
		play(&past, rig.past.tape, rig.store, rig.past.at, past.count - 1, past.count - 1);
		world_check(rig.store, true);
	}
	rig_close(&rig);
}

/* A tracker that has missed a frame, or seen one twice, has another count and another clock. */
static void findings_see_each_frame_once_and_few_again(void **state)
{
	int64_t clocks[FRAMES];
	struct thresholds thresholds;
	struct past past = { 0 };
	struct source source;
	struct rig rig;

	(void)state;
	fill_ring(&rig, &past, SIZE_MAX, 200);
	/* The schema is about to gain a table that this store has not. */
	store_free(rig.store);
	rig.store = NULL;
	thresholds_init(&thresholds);
	source_open_replay(&source, rig.past.tape, rig.schema, past.places[0], rig.past.at, 0);
	source.follower = findings_new(source.store, &source.past,
				       &(struct findings_options){ .thresholds = &thresholds });
	assert_non_null(source.follower);
	for (size_t i = 0; i < FRAMES; i++) {
		source_seek(&source, past.places[i]);
		clocks[i] = findings_tracker(source.follower)->clock;
	}
	for (size_t round = 0, i = FRAMES - 1; round < 100; round++) {
		uint32_t before = source.store->frame;
		bool steps_back = i && round % 2;

		i = steps_back ? i - 1 : wander(&past, i);
		source_seek(&source, past.places[i]);
		assert_int_equal(store_digest(source.store), past.digests[i]);
		assert_int_equal(findings_tracker(source.follower)->frames, i + 1);
		assert_int_equal(findings_tracker(source.follower)->clock, clocks[i]);
		assert_true(!steps_back || source.store->frame - before < 100);
	}
	source_close(&source);
	rig_close(&rig);
}

static void bookmarks_between_do_not_push_out_those_of_segments(void **state)
{
	struct bookmarks bookmarks = { 0 };

	(void)state;
	for (uint64_t next = 1; next < 5000; next++)
		bookmarks_add(&bookmarks, &(struct tracker){ .frames = next }, next,
			      next % 100 == 1);
	assert_in_range(bookmarks.between.count, 100, 500);
	assert_null(bookmarks_find(&bookmarks, 0));
	assert_int_equal(bookmarks_find(&bookmarks, 250)->tracker.frames, 201);
	assert_int_equal(bookmarks_find(&bookmarks, 4950)->tracker.frames, 4950);
	bookmarks_forget(&bookmarks, 300);
	assert_null(bookmarks_find(&bookmarks, 300));
	assert_int_equal(bookmarks_find(&bookmarks, 301)->tracker.frames, 301);
	bookmarks_free(&bookmarks);
}

static void bookmarks_of_many_episodes_are_few(void **state)
{
	struct episode episodes[100];
	struct tracker tracker = { .open = { episodes, COUNT_OF(episodes) } };
	struct bookmarks bookmarks = { 0 };
	char key[] = "key";

	(void)state;
	for (size_t i = 0; i < COUNT_OF(episodes); i++)
		episodes[i] = (struct episode){ .finding.key = key };
	for (uint64_t next = 1; next <= 100; next++)
		bookmarks_add(&bookmarks, &tracker, next, next == 1);
	assert_in_range(bookmarks.between.count, 10, 30);
	assert_int_equal(bookmarks_find(&bookmarks, 50)->next, 1);
	assert_int_equal(bookmarks_find(&bookmarks, 99)->next, 99);
	bookmarks_free(&bookmarks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_frame_of_a_ring_is_reached_from_any_other),
		cmocka_unit_test(so_is_any_of_a_recording_of_several_runs),
		cmocka_unit_test(a_step_back_is_short_at_any_depth),
		cmocka_unit_test(a_snapshot_takes_frames_and_is_restored),
		cmocka_unit_test(findings_see_each_frame_once_and_few_again),
		cmocka_unit_test(bookmarks_between_do_not_push_out_those_of_segments),
		cmocka_unit_test(bookmarks_of_many_episodes_are_few),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
