/*
 * Turning a segment's entries into a reel. A frame whose predecessor is lost is given a keyframe,
 * which is worked out from the nearest one that intact frames lead to, later or earlier.
 */
#include "history/recording/parts.h"

enum {
	/* How many segments on either side are looked at. */
	REACH = 4,
	/* Real damage calls for two in a segment; a forged one could call for one at every frame.
	 */
	MOST_REBUILDS = 16,
	/* Row IDs start again in each run. */
	RUN_SHIFT = 40,
};

struct loading {
	struct recording *recording;
	struct loaded *loaded;
	struct entries around; /* those of this segment and its neighbours, once they are needed */
	size_t own;            /* where this segment's start among them */
	size_t count;          /* of the records so far */
	unsigned rebuilds;
};

static bool leads_to(const struct entry *first, const struct entry *second)
{
	return first->run == second->run && first->bytes.at && second->bytes.at &&
	       first->number + (first->type == PACKET_FRAME) == second->number;
}

static const struct dialect *dialect_of(const struct loading *loading, const struct entry *entry)
{
	return entry->run == NONE ? NULL : loading->recording->runs.at[entry->run].dialect;
}

/* In a packet, it follows the frame. */
static struct wire undo_of(struct wire frame)
{
	struct wire contents;
	uint64_t type;

	wire_record(&frame, &type, &contents);
	return frame;
}

static bool put_record(struct loading *loading, const struct entry *entry, struct wire record,
		       enum record_type type)
{
	const struct dialect *dialect = dialect_of(loading, entry);
	uint64_t order = (loading->recording->runs.count - 1 - entry->run) % (1 << 20);

	if (!dialect || !record.at || codec_heading(record).type != type ||
	    loading->count + 1 >= SEGMENT_RECORDS || loading->loaded->bytes.len > SEGMENT_BUDGET ||
	    !merge_translate(&loading->loaded->bytes, record, dialect, order << RUN_SHIFT))
		return false;
	if (!merge_translate(&loading->loaded->undos, undo_of(record), dialect, order << RUN_SHIFT))
		codec_put_no_undo(&loading->loaded->undos);
	loading->count++;
	return true;
}

static void gather_around(struct loading *loading)
{
	uint64_t segment = loading->loaded->segment;
	uint64_t end = MIN(segment + REACH + 1, loading->recording->places.count);

	for (uint64_t i = segment - MIN(segment, REACH); i < end; i++) {
		if (i == segment)
			loading->own = loading->around.count;
		recording_gather(loading->recording, i, false, &loading->around);
	}
}

/* The nearest keyframe that an unbroken row of frames joins to entry `at`, or NULL. Frame 0 is as
 * good as one. */
static const struct entry *find_keyframe(const struct entries *around, size_t at, int direction)
{
	for (size_t steps = 0; steps < (size_t)REACH * 1024; steps++) {
		size_t next = at + (size_t)direction;

		if (next >= around->count ||
		    !leads_to(&around->at[MIN(at, next)], &around->at[MAX(at, next)]))
			break;
		at = next;
		if (around->at[at].type == PACKET_KEYFRAME || !around->at[at].number)
			return &around->at[at];
	}
	return NULL;
}

/* Brings an empty store to what it held before `frame`. */
static bool work_out(struct store *store, const struct entry *key, const struct entry *frame)
{
	bool ok = codec_apply(key->bytes, store, NULL);

	for (; ok && key > frame; key--)
		ok = codec_undo(key[-1].bytes, undo_of(key[-1].bytes), store);
	while (ok && ++key < frame)
		ok = codec_apply(key->bytes, store, NULL);
	return ok;
}

static bool put_rebuilt_keyframe(struct loading *loading, const struct entry *frame, size_t index)
{
	const struct dialect *dialect = dialect_of(loading, frame);
	const struct entries *around = &loading->around;
	const struct entry *key = NULL;

	if (!dialect || !frame->bytes.at || loading->rebuilds == MOST_REBUILDS)
		return false;
	if (frame->number) {
		if (!around->count)
			gather_around(loading);
		index += loading->own;
		if (index >= around->count || around->at[index].offset != frame->offset)
			return false;
		key = find_keyframe(around, index, -1);
		key = key ? key : find_keyframe(around, index, 1);
		if (!key)
			return false;
	}
	struct store *store = store_new(dialect->schema);
	struct buf keyframe = { 0 };

	loading->rebuilds++;
	bool ok = !key || work_out(store, key, &around->at[index]);

	if (ok)
		codec_put_keyframe(&keyframe, store);
	ok = ok &&
	     put_record(loading, frame, wire_of(keyframe.data, keyframe.len), RECORD_KEYFRAME);
	buf_free(&keyframe);
	store_free(store);
	return ok;
}

/* Returns how many of the frames could not be used, and the first of those. */
static uint64_t put_entries(struct loading *loading, const struct entries *entries,
			    const struct entry **first_lost)
{
	uint64_t lost = 0;
	bool whole = false;

	for (size_t i = 0; i < entries->count; i++) {
		const struct entry *entry = &entries->at[i];

		if (entry->type != PACKET_FRAME)
			continue;
		const struct entry *before = i && leads_to(entry - 1, entry) ? entry - 1 : NULL;

		/* A packet that a copy has doubled is no second sample. */
		if (whole && entry[-1].type == PACKET_FRAME && entry[-1].run == entry->run &&
		    entry[-1].number == entry->number)
			continue;
		if (before && before->type == PACKET_KEYFRAME)
			whole = put_record(loading, before, before->bytes, RECORD_KEYFRAME);
		else
			whole &= before != NULL;
		whole = (whole || put_rebuilt_keyframe(loading, entry, i)) &&
			put_record(loading, entry, entry->bytes, RECORD_FRAME);
		if (!whole && !lost++)
			*first_lost = entry;
	}
	return lost;
}

void recording_load(struct recording *recording, struct loaded *loaded)
{
	struct place *place = &recording->places.at[loaded->segment];
	struct loading loading = { recording, .loaded = loaded };
	struct entries entries = { 0 };
	const struct entry *first_lost = NULL;

	buf_truncate(&loaded->bytes, 0);
	buf_truncate(&loaded->undos, 0);
	recording_gather(recording, loaded->segment, !place->examined, &entries);
	uint64_t lost = put_entries(&loading, &entries, &first_lost), type;

	if (lost && !place->examined) {
		recording->lost += lost;
		recording_note(recording, place->file,
			       _("from byte %jd on, what is needed to decode them is damaged; "
				 "samples lost: %ju"),
			       (intmax_t)first_lost->offset, (uintmax_t)lost);
	}
	place->examined = true;
	recording_free_entries(&entries);
	recording_free_entries(&loading.around);

	struct wire in = wire_of(buf_text(&loaded->bytes), loaded->bytes.len), contents;

	loaded->records.count = 0;
	for (const uint8_t *at = in.at; wire_record(&in, &type, &contents); at = in.at)
		ARRAY_PUSH(loaded->records, wire_of(at, (size_t)(in.at - at)));
}
