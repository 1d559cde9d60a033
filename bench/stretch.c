/*
 * stretch IN OUT SECONDS: makes a long recording from a short one, for the benchmarks.
 *
 * IN's frames are played over and over, a second apart, with a frame between the rounds that
 * takes every row back to where it began. They also go into a ring that drops nothing, and the
 * bytes that it took for the first hour are printed.
 */
#include <stdio.h>

#include "history/recording/recorder.h"
#include "history/recording/recording.h"
#include "history/ring.h"

/* The first few frames hold what is read only once. */
enum { WARM_UP = 5, HOUR = 3600 };

static void need(bool ok, const char *reason)
{
	if (ok)
		return;
	fprintf(stderr, "stretch: %s\n", reason);
	exit(1);
}

static void copy_row(struct table *to, const struct table *from, uint32_t source)
{
	uint32_t slot = table_find(to, from->rows[source].id);

	if (slot == NONE)
		slot = table_insert(to, from->rows[source].id, BORN_UNSEEN);
	for (uint32_t i = 0; i < to->def->groups.count; i++)
		table_set_status(to, slot, i, table_status(from, source, i));
	for (uint32_t i = 0; i < to->def->fields.count; i++) {
		if (field_is_blob(&to->def->fields.at[i])) {
			const struct blob *blob = table_blob(from, source, i);

			table_set_blob(to, slot, i, blob_text(blob), blob ? blob->size : 0, true);
		} else {
			table_set_number(to, slot, i, table_number(from, source, i), true);
		}
	}
}

static void return_to(struct store *store, const struct store *start)
{
	store_begin_frame(store, store->now, NS_PER_SEC);
	store->host = start->host;
	store->host_stamp = store->frame;
	for (uint32_t i = 0; i < store->schema->table_count; i++) {
		struct table *table = &store->tables[i];

		table_for_each(slot, table)
			if (table_find(&start->tables[i], table->rows[slot].id) == NONE)
				table_remove(table, slot);
		table_for_each(slot, &start->tables[i])
			copy_row(table, &start->tables[i], slot);
	}
}

static void stretch(struct recording *in, struct recorder *out, long seconds)
{
	struct tape *tape = recording_tape(in);
	struct schema *schema = recording_schema(in);
	struct store *start = store_new(schema), *store = store_new(schema);
	struct store *before = store_new(schema);
	struct ring *ring = ring_new(SIZE_MAX);
	uint64_t first = tape_move(tape, tape_first(tape), WARM_UP * NS_PER_SEC), at = NOWHERE;
	struct buf frame = { 0 };
	struct error error;

	tape_play(tape, start, NOWHERE, first, first, &(struct playing){ 0 });
	for (long i = 0; i <= seconds; i++) {
		at = tape_step(tape, at, 1);
		if (at == NOWHERE) {
			at = first;
			return_to(store, start);
		} else {
			struct wire real = tape->load(tape, at / SEGMENT_RECORDS)
						   .records[at % SEGMENT_RECORDS];

			need(codec_apply(real, store, NULL),
			     "a frame does not follow the one before");
		}
		store->now = (struct moment){ start->now.boot + i * NS_PER_SEC,
					      start->now.wall + i * NS_PER_SEC };
		buf_truncate(&frame, 0);
		codec_put_frame(&frame, store);
		struct wire bytes = wire_of(frame.data, frame.len);

		if (i <= HOUR)
			ring_add(ring, before, bytes, false);
		need(recorder_add(out, before, bytes, false, &error), error.text);
		need(codec_apply(bytes, before, NULL), "a frame that was made is damaged");
	}
	need(recorder_close(out, before, &error), error.text);
	printf("%zu\n", ring_bytes(ring));
}

int main(int argc, char **argv)
{
	struct error error;

	need(argc == 4, "usage: stretch IN OUT SECONDS");
	struct recording *in = recording_open(argv[1], &error);

	need(in, error.text);
	struct recorder *out = recorder_open(argv[2], &error);

	need(out, error.text);
	stretch(in, out, strtol(argv[3], NULL, 10));
	return 0;
}
