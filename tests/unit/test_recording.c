/* Recordings: every figure comes back, and damage costs no more than it must and falsifies none. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "history/recording/packet.h"
#include "history/recording/recorder.h"
#include "history/recording/recording.h"
#include "os/logfile.h"
#include "world.h"

enum { MOST = 400 };

struct samples {
	uint64_t digests[MOST];
	size_t count;
};

struct specimen {
	char *dir, path[256];
	int fd;
	struct buf bytes;
	struct samples written;
	struct {
		size_t from, to;
	} frames[MOST], keys[MOST];
	size_t key_count;
};

struct outcome {
	struct samples read;
	size_t notes;
	uint64_t lost;
	struct error note; /* the first */
};

static void record_run(struct specimen *specimen, uint64_t seed, unsigned items, size_t frames)
{
	struct error error;
	struct recorder *recorder = recorder_open(specimen->path, &error);
	struct rig rig;

	CHECK(recorder, "%s", error.text);
	world_open(&rig, seed, (struct world_options){ items, 60 });
	if (seed % 2)
		world_add_extras();
	struct store *before = store_new(rig.schema);

	while (frames--) {
		world_step(&rig);
		CHECK(recorder_add(recorder, before, wire_of(rig.frame.data, rig.frame.len), false,
				   &error),
		      "%s", error.text);
		assert_true(apply_bytes(&rig.frame, before));
		world_check(before, true);
		specimen->written.digests[specimen->written.count++] = store_digest(before);
	}
	assert_true(recorder_close(recorder, before, &error));
	store_free(before);
	rig_close(&rig);
}

static void find_packets(struct specimen *specimen)
{
	struct buf scratch = { 0 };
	struct packet packet;
	size_t frames = 0;

	logfile_read(specimen->fd, 0, (size_t)lseek(specimen->fd, 0, SEEK_END), &specimen->bytes);
	specimen->key_count = 0;
	for (size_t at = RECORDING_HEADER_SIZE; at < specimen->bytes.len; at += packet.size) {
		assert_true(
			packet_take(wire_of(specimen->bytes.data + at, specimen->bytes.len - at),
				    &packet, &scratch));
		if (packet.type == PACKET_FRAME) {
			specimen->frames[frames].from = at;
			specimen->frames[frames++].to = at + packet.size;
		} else if (packet.type == PACKET_KEYFRAME) {
			specimen->keys[specimen->key_count].from = at;
			specimen->keys[specimen->key_count++].to = at + packet.size;
		}
	}
	assert_int_equal(frames, specimen->written.count);
	buf_free(&scratch);
}

static struct specimen *specimen_new(uint64_t seed, unsigned items, size_t frames)
{
	struct specimen *specimen = mem_zero(1, sizeof(*specimen));

	specimen->dir = tree_new();
	snprintf(specimen->path, sizeof(specimen->path), "%s/a.dtr", specimen->dir);
	record_run(specimen, seed, items, frames);
	specimen->fd = open(specimen->path, O_RDWR);
	find_packets(specimen);
	return specimen;
}

static void specimen_free(struct specimen *specimen)
{
	close(specimen->fd);
	buf_free(&specimen->bytes);
	tree_free(specimen->dir);
	free(specimen);
}

static void overwrite(const struct specimen *specimen, size_t at, const void *bytes, size_t size)
{
	assert_int_equal(pwrite(specimen->fd, bytes, size, (off_t)at), size);
}

static void restore(const struct specimen *specimen)
{
	overwrite(specimen, 0, specimen->bytes.data, specimen->bytes.len);
	assert_int_equal(ftruncate(specimen->fd, (off_t)specimen->bytes.len), 0);
}

static bool collect(void *context, const struct store *store, uint64_t at)
{
	struct samples *samples = context;

	(void)at;
	samples->digests[samples->count++] = store_digest(store);
	return samples->count < MOST;
}

static struct outcome replay(const struct specimen *specimen)
{
	struct outcome outcome = { 0 };
	struct error error;
	struct recording *recording = recording_open(specimen->path, &error);

	CHECK(recording, "%s", error.text);
	struct tape *tape = recording_tape(recording);

	tape_review(
		&(struct playhead){ .tape = tape, .at = tape->end_segment * SEGMENT_RECORDS - 1 },
		recording_schema(recording), 0, &(struct playing){ NULL, collect, &outcome.read });
	while (recording_next_note(recording, outcome.notes ? &error : &outcome.note))
		outcome.notes++;
	outcome.lost = recording_lost(recording);
	recording_close(recording);
	return outcome;
}

/* It must have exactly the frames that lie outside the bytes `from` to `to`. */
static void assert_all_but(const struct specimen *specimen, const struct outcome *outcome,
			   size_t from, size_t to)
{
	size_t found = 0;

	for (size_t i = 0; i < specimen->written.count; i++) {
		if (specimen->frames[i].to > from && specimen->frames[i].from < to)
			continue;
		CHECK(found < outcome->read.count &&
			      outcome->read.digests[found] == specimen->written.digests[i],
		      "without bytes %zu to %zu, sample %zu is wrong or lost: %s", from, to, i,
		      outcome->note.text);
		found++;
	}
	assert_int_equal(found, outcome->read.count);
}

static void every_figure_comes_back(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 12; seed++) {
		struct specimen *specimen = specimen_new(seed, 3 * seed, 25 * seed);

		record_run(specimen, seed + 101, 5, 70);
		find_packets(specimen);
		struct outcome outcome = replay(specimen);

		assert_all_but(specimen, &outcome, 0, 0);
		CHECK(!outcome.notes, "%s", outcome.note.text);
		specimen_free(specimen);
	}
}

static void a_seek_gives_what_playing_does(void **state)
{
	struct specimen *specimen = specimen_new(5, 20, 300);
	struct error error;
	struct recording *recording = recording_open(specimen->path, &error);
	struct tape *tape = recording_tape(recording);
	struct store *store = store_new(recording_schema(recording));
	uint64_t shown = NOWHERE;

	(void)state;
	assert_in_range(tape->end_segment, 5, 9);
	for (int i = 0; i < 200; i++) {
		size_t back = random_below(300);
		uint64_t at = tape_back(tape, tape_last(tape), back);

		shown = tape_play(tape, store, shown == at ? NOWHERE : shown, at, at,
				  &(struct playing){ 0 });
		assert_int_equal(store_digest(store), specimen->written.digests[299 - back]);
		assert_int_equal(tape_time(tape, tape_find(tape, store->now.wall, 1)).wall,
				 store->now.wall);
	}
	store_free(store);
	recording_close(recording);
	specimen_free(specimen);
}

static void cut_at_every_byte(void **state)
{
	struct specimen *specimen = specimen_new(3, 3, 24);

	(void)state;
	/* Each extra field begins a segment. */
	assert_true(specimen->key_count > 2);
	for (size_t size = specimen->bytes.len; size-- > 0;) {
		assert_int_equal(ftruncate(specimen->fd, (off_t)size), 0);
		struct outcome outcome = replay(specimen);

		assert_all_but(specimen, &outcome, size, SIZE_MAX);
		CHECK(size <= RECORDING_HEADER_SIZE || strstr(outcome.note.text, "cut short"),
		      "at %zu: %s", size, outcome.note.text);
		assert_int_equal(outcome.lost, 0);
	}
	specimen_free(specimen);
}

static void a_changed_byte_loses_nothing(void **state)
{
	struct specimen *specimen = specimen_new(3, 3, 24);

	(void)state;
	for (size_t at = 0; at < specimen->bytes.len; at++) {
		uint8_t old = (uint8_t)specimen->bytes.data[at];
		uint8_t choices[] = { 0, PACKET_MARKER, old ^ 1, (uint8_t)random_below(256) };
		uint8_t changed = choices[random_below(4)];
		char place[64];

		overwrite(specimen, at, &(uint8_t){ changed == old ? ~old : changed }, 1);
		struct outcome outcome = replay(specimen);

		assert_all_but(specimen, &outcome, 0, 0);
		snprintf(place, sizeof(place), "byte %zu is damaged", at);
		CHECK(strstr(outcome.note.text,
			     at < RECORDING_HEADER_SIZE ? "bytes 0 to 15" : place),
		      "at %zu: %s", at, outcome.note.text);
		assert_int_equal(outcome.lost, 0);
		overwrite(specimen, at, &old, 1);
	}
	specimen_free(specimen);
}

static void every_value_of_every_byte_is_repaired(void **state)
{
	static const uint8_t payload[] = { 0xff, 0xff, 1, 0, 0xff, 4, 0x80, 0x7f, 0xff };
	struct buf bytes = { 0 }, scratch = { 0 };
	struct packet packet = { PACKET_FRAME, 0xff, 7,
				 .payload = wire_of(payload, sizeof(payload)) };

	(void)state;
	assert_true(packet_put(&bytes, &packet));
	assert_ptr_equal(packet_find(wire_of(bytes.data + 1, bytes.len - 1)),
			 bytes.data + bytes.len);
	for (size_t at = 0; at < bytes.len; at++) {
		for (int step = 1; step <= 256; step++) {
			bytes.data[at] = (char)((uint8_t)bytes.data[at] + 1);
			assert_true(packet_take(wire_of(bytes.data, bytes.len), &packet, &scratch));
			assert_int_equal(packet.repaired, step == 256 ? 0 : at + 1);
			assert_true(packet.type == PACKET_FRAME && packet.run == 0xff);
			assert_int_equal(wire_size(packet.payload), sizeof(payload));
			assert_memory_equal(packet.payload.at, payload, sizeof(payload));
		}
	}
	buf_free(&bytes);
	buf_free(&scratch);
}

/* Every byte changes, and at least three in each packet that is touched. */
static void spoil(const struct specimen *specimen, size_t from, size_t to)
{
	char *bytes = mem_copy(specimen->bytes.data + from, to - from);

	for (size_t i = 0; i < to - from; i++)
		bytes[i] = (char)(bytes[i] ^ (1 + random_below(255)));
	overwrite(specimen, from, bytes, to - from);
	free(bytes);
}

static size_t inside_frame(const struct specimen *specimen, size_t frame)
{
	return specimen->frames[frame].from + 3 +
	       random_below(specimen->frames[frame].to - specimen->frames[frame].from - 6);
}

static void a_hole_loses_only_the_samples_in_it(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 6; seed++) {
		struct specimen *specimen = specimen_new(seed, 4 * seed, 200);

		for (int i = 0; i < 24; i++) {
			size_t first = random_below(199);
			size_t last = first + 1 + random_below(i % 4 ? 3 : 100);

			last = MIN(last, 199);
			size_t from = inside_frame(specimen, first),
			       to = inside_frame(specimen, last);

			if (i % 2) {
				spoil(specimen, from, to);
			} else {
				overwrite(specimen, from, specimen->bytes.data + to,
					  specimen->bytes.len - to);
				assert_int_equal(
					ftruncate(specimen->fd,
						  (off_t)(specimen->bytes.len - (to - from))),
					0);
			}
			struct outcome outcome = replay(specimen);

			assert_all_but(specimen, &outcome, from, to);
			assert_int_equal(outcome.lost, 200 - outcome.read.count);
			restore(specimen);
		}
		specimen_free(specimen);
	}
}

static void a_file_that_has_lost_its_start_is_read(void **state)
{
	struct specimen *specimen = specimen_new(3, 10, 150);

	(void)state;
	for (size_t frame = 0; frame < 149; frame += 7) {
		size_t to = inside_frame(specimen, frame);

		spoil(specimen, 0, to);
		struct outcome outcome = replay(specimen);

		assert_all_but(specimen, &outcome, 0, to);
		/* With no mark left, nothing says which frame the file began with. */
		assert_int_equal(outcome.lost,
				 to < specimen->keys[specimen->key_count - 2].from ? frame + 1 : 1);
	}
	specimen_free(specimen);
}

static void keyframes_can_be_done_without(void **state)
{
	struct specimen *specimen = specimen_new(4, 10, 230);

	(void)state;
	for (size_t i = specimen->key_count; i-- > 0;) {
		spoil(specimen, specimen->keys[i].from, specimen->keys[i].to);
		struct outcome outcome = replay(specimen);

		assert_all_but(specimen, &outcome, 0, 0);
		assert_true(outcome.notes && !outcome.lost);
	}
	specimen_free(specimen);
}

static void many_holes_falsify_nothing(void **state)
{
	struct specimen *specimen = specimen_new(7, 12, 300);

	(void)state;
	for (int i = 0; i < 72; i++) {
		for (int holes = 0; holes <= i % 12; holes++) {
			size_t from =
				random_below(specimen->keys[specimen->key_count - 1].from / 8 * 7);

			spoil(specimen, from, from + 1 + random_below(300));
		}
		struct outcome outcome = replay(specimen);
		size_t at = 0;

		for (size_t found = 0; found < outcome.read.count; found++, at++) {
			while (at < 300 &&
			       specimen->written.digests[at] != outcome.read.digests[found])
				at++;
			CHECK(at < 300, "in round %d, sample %zu was never written", i, found);
		}
		assert_int_equal(outcome.lost, 300 - outcome.read.count);
		assert_true(outcome.notes);
		restore(specimen);
	}
	specimen_free(specimen);
}

static void a_run_can_follow_any_cut(void **state)
{
	struct specimen *specimen = specimen_new(2, 3, 3);
	struct samples first = specimen->written;

	(void)state;
	for (size_t size = specimen->frames[1].from; size <= specimen->frames[2].to; size++) {
		size_t whole =
			1 + (size >= specimen->frames[1].to) + (size == specimen->frames[2].to);

		restore(specimen);
		assert_int_equal(ftruncate(specimen->fd, (off_t)size), 0);
		specimen->written.count = 0;
		record_run(specimen, 4, 2, 2);
		struct outcome outcome = replay(specimen);

		/* One that lacks a byte or so is repaired. */
		assert_in_range(outcome.read.count, whole + 2, MIN(whole + 3, 5));
		assert_memory_equal(outcome.read.digests, first.digests,
				    (outcome.read.count - 2) * sizeof(uint64_t));
		assert_memory_equal(outcome.read.digests + outcome.read.count - 2,
				    specimen->written.digests, 2 * sizeof(uint64_t));
		assert_true(outcome.notes && !outcome.lost);
	}
	specimen_free(specimen);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_figure_comes_back),
		cmocka_unit_test(a_seek_gives_what_playing_does),
		cmocka_unit_test(cut_at_every_byte),
		cmocka_unit_test(a_changed_byte_loses_nothing),
		cmocka_unit_test(every_value_of_every_byte_is_repaired),
		cmocka_unit_test(a_hole_loses_only_the_samples_in_it),
		cmocka_unit_test(a_file_that_has_lost_its_start_is_read),
		cmocka_unit_test(keyframes_can_be_done_without),
		cmocka_unit_test(many_holes_falsify_nothing),
		cmocka_unit_test(a_run_can_follow_any_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
