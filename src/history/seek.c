#include "history/seek.h"

/* A way costs about as much as the bytes that are decoded on it. */
static size_t cost_from_keyframe(struct tape *tape, uint64_t frame)
{
	struct reel reel = tape_reel(tape, frame);
	size_t cost = 0;

	for (size_t i = MIN(frame % SEGMENT_RECORDS, reel.count); i-- > 0;) {
		cost += wire_size(reel.records[i]);
		if (codec_heading(reel.records[i]).type == RECORD_KEYFRAME)
			break;
	}
	return cost;
}

/* Whether an unbroken row of frames leads from one to the other, within a cost. */
static bool is_near(struct tape *tape, uint64_t earlier, uint64_t later, size_t cost)
{
	if (later / SEGMENT_RECORDS - earlier / SEGMENT_RECORDS > 1)
		return false;
	for (uint64_t at = earlier; at != later;) {
		uint64_t next = tape_step(tape, at, 1);

		if (next > later || !tape_continues(tape, at, next))
			return false;
		size_t size = wire_size(tape_reel(tape, next).records[next % SEGMENT_RECORDS]);

		if (size > cost)
			return false;
		cost -= size;
		at = next;
	}
	return true;
}

static bool undo(struct tape *tape, struct store *store, uint64_t frame)
{
	struct reel reel = tape_reel(tape, frame);
	size_t index = frame % SEGMENT_RECORDS;
	struct wire skipped;
	uint64_t type;

	for (size_t i = 0; i < index; i++)
		wire_record(&reel.undos, &type, &skipped);
	return index < reel.count && codec_undo(reel.records[index], reel.undos, store);
}

/* Each returns `to`, or NOWHERE if the store has been left part-way. */
static uint64_t go_back(struct tape *tape, struct store *store, uint64_t at, uint64_t to)
{
	while (at != NOWHERE && at > to)
		at = undo(tape, store, at) ? tape_step(tape, at, -1) : NOWHERE;
	return at == to ? to : NOWHERE;
}

static uint64_t go_on(struct tape *tape, struct store *store, uint64_t at, uint64_t to)
{
	while (at < to) {
		uint64_t next = tape_step(tape, at, 1);

		if (next == NOWHERE ||
		    tape_play(tape, store, at, next, next, &(struct playing){ 0 }) != next)
			return NOWHERE;
		at = next;
	}
	return at == to ? to : NOWHERE;
}

/* Gives the store the values of the frame before `frame`, if that is cheaper than a keyframe. */
static uint64_t approach(struct tape *tape, struct store *store, uint64_t shown, uint64_t frame)
{
	if (shown == NOWHERE || tape_step(tape, shown, 1) == frame)
		return shown;
	uint64_t before = tape_step(tape, frame, -1);

	if (!tape_continues(tape, before, frame) ||
	    !is_near(tape, MIN(shown, before), MAX(shown, before), cost_from_keyframe(tape, frame)))
		return shown;
	return (before < shown ? go_back : go_on)(tape, store, shown, before);
}

uint64_t seek_and_play(struct tape *tape, struct store *store, uint64_t shown, uint64_t from,
		       uint64_t to, const struct playing *playing)
{
	if (from == NOWHERE || to == NOWHERE)
		return shown;
	uint64_t reached =
		tape_play(tape, store, approach(tape, store, shown, from), from, to, playing);

	/* A store that has only been undone has neither the time nor the deltas of its frame. */
	return reached < from && reached != shown ? NOWHERE : reached;
}
