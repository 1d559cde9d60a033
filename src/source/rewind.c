/* Moving a source's store through its past. */
#include "history/seek.h"
#include "model/snapshot.h"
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

void source_pause(struct source *source)
{
	if (!source_is_rewound(source))
		source->newest = snapshot_take(source->store);
}

/* The follower sees the frames that it needs on the way, so they are decoded only once. */
static uint64_t move_store(struct source *source, uint64_t at)
{
	struct follower *follower = source->unfollowed ? NULL : source->follower;
	uint64_t from = follower ? follower->prepare(follower, at) : NOWHERE;
	struct playing playing = { NULL, from == NOWHERE ? NULL : follower->retake, follower };

	return seek_and_play(source->past.tape, source->store, source->past.at, MIN(from, at), at,
			     &playing);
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

	past->at = move_store(source, at);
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
	struct playhead *past = &source->past;
	uint64_t last = source_last(source);

	if (last != NOWHERE && past->at == last) {
		store_free(source->newest);
	} else {
		snapshot_restore(source->store, source->newest);
		/* The rates come from the last frame. With no past, there are none until the next.
		 */
		past->at = seek_and_play(past->tape, source->store, last, last, last,
					 &(struct playing){ 0 });
		source->at_baseline = last != NOWHERE && tape_opens_run(past->tape, last);
		windows_restart(source->windows);
	}
	source->newest = NULL;
	source_show_computed(source, true);
}
