/* Moving a source's store through its past. */
#include "source/source.h"

uint64_t source_last(const struct source *source)
{
	return !source->live ? source->last : source->ring ? tape_last(source->past.tape) : NOWHERE;
}

/* The first frame of a run has no rates, so the one after it is the better start. */
uint64_t source_first(const struct source *source)
{
	struct tape *tape = source->past.tape;
	uint64_t first = !source->live ? source->first : tape ? tape_first(tape) : NOWHERE;

	if (first != NOWHERE && first != source_last(source) && tape_opens_run(tape, first))
		return tape_step(tape, first, 1);
	return first;
}

void source_show_computed(struct source *source, bool present)
{
	if (source->follower && !source->unfollowed)
		source->follower->show(source->follower, present);
}

static void copy_state(struct store *to, const struct store *from)
{
	struct buf keyframe = { 0 };

	codec_put_keyframe(&keyframe, from);
	codec_apply(wire_of(keyframe.data, keyframe.len), to, NULL);
	buf_free(&keyframe);
}

void source_pause(struct source *source)
{
	if (source_is_rewound(source))
		return;
	source->newest = store_new(source->schema);
	copy_state(source->newest, source->store);
}

bool source_seek(struct source *source, uint64_t at)
{
	struct playhead *past = &source->past;
	uint64_t first = source->live ? source_first(source) : source->first, shown = past->at;

	source_pause(source);
	if (first == NOWHERE || at == NOWHERE)
		return false;
	uint64_t last = source_last(source);

	at = CLAMP(at, first, last);
	if (at == shown)
		return false;
	bool follows = tape_step(past->tape, shown, 1) == at && shown >= first;

	past->at = tape_play(past->tape, source->store, shown, at, at, &(struct playing){ 0 });
	/* Part of a frame is no state that the machine was ever in. */
	if (past->at == NOWHERE)
		store_clear(source->store);
	source->at_baseline = tape_opens_run(past->tape, at);
	follows &= past->at == at;
	source_show_computed(source, false);
	(follows ? windows_advance : windows_restart)(source->windows);
	return follows;
}

void source_resume(struct source *source)
{
	if (!source->newest)
		return;
	uint64_t last = source_last(source);

	source_seek(source, last);
	/* With no past to decode it from, the present has no rates until the next sample. */
	if (last == NOWHERE || source->past.at != last) {
		copy_state(source->store, source->newest);
		source->past.at = NOWHERE;
		windows_restart(source->windows);
	}
	source_show_computed(source, true);
	store_free(source->newest);
	source->newest = NULL;
}
