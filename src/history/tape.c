#include "history/tape.h"

/* Bounds every span, so that adding them cannot overflow. */
#define LONGEST_SPAN (INT64_MAX / 4)

static struct reel load(struct tape *tape, uint64_t segment)
{
	if (segment < tape->first_segment || segment >= tape->end_segment)
		return (struct reel){ 0 };
	return tape->load(tape, segment);
}

struct reel tape_reel(struct tape *tape, uint64_t at)
{
	return load(tape, at / SEGMENT_RECORDS);
}

static struct frame_heading heading_at(struct tape *tape, uint64_t at)
{
	struct reel reel = tape_reel(tape, at);
	size_t index = at % SEGMENT_RECORDS;

	return codec_heading(index < reel.count ? reel.records[index] : wire_of("", 0));
}

/* The nearest frame in one direction, `at` included. */
static uint64_t settle(struct tape *tape, uint64_t at, int direction)
{
	uint64_t segment = at / SEGMENT_RECORDS;
	int64_t index = (int64_t)(at % SEGMENT_RECORDS);

	if (direction > 0 && segment < tape->first_segment) {
		segment = tape->first_segment;
		index = 0;
	}
	for (; segment >= tape->first_segment && segment < tape->end_segment;
	     segment += (uint64_t)direction) {
		struct reel reel = load(tape, segment);

		if (direction < 0)
			index = MIN(index, (int64_t)reel.count - 1);
		for (; index >= 0 && index < (int64_t)reel.count; index += direction)
			if (codec_heading(reel.records[index]).type == RECORD_FRAME)
				return segment * SEGMENT_RECORDS + (uint64_t)index;
		index = direction < 0 ? SEGMENT_RECORDS : 0;
	}
	return NOWHERE;
}

uint64_t tape_first(struct tape *tape)
{
	return settle(tape, 0, 1);
}

uint64_t tape_last(struct tape *tape)
{
	return settle(tape, tape->end_segment * SEGMENT_RECORDS - 1, -1);
}

uint64_t tape_step(struct tape *tape, uint64_t at, int direction)
{
	return at == NOWHERE ? NOWHERE : settle(tape, at + (uint64_t)direction, direction);
}

struct moment tape_time(struct tape *tape, uint64_t at)
{
	return heading_at(tape, at).now;
}

bool tape_opens_run(struct tape *tape, uint64_t at)
{
	struct frame_heading before = heading_at(tape, at - 1);

	return before.type == RECORD_KEYFRAME && before.is_empty;
}

bool tape_continues(struct tape *tape, uint64_t at, uint64_t next)
{
	if (next == NOWHERE || tape_step(tape, at, 1) != next)
		return false;
	if (next == at + 1)
		return true;
	struct moment left = tape_time(tape, at), restated = tape_time(tape, next - 1);

	return left.boot != TIME_UNKNOWN && left.boot == restated.boot &&
	       left.wall == restated.wall;
}

/* The wall clock can be set back, so this goes from one end rather than by halves. */
uint64_t tape_find(struct tape *tape, int64_t wall, int direction)
{
	uint64_t segment = direction > 0 ? tape->first_segment : tape->end_segment - 1;

	if (tape->first_segment == tape->end_segment)
		return NOWHERE;
	while (direction > 0 && segment + 1 < tape->end_segment &&
	       tape->starts_at(tape, segment + 1) < wall)
		segment++;
	while (direction < 0 && segment > tape->first_segment &&
	       tape->starts_at(tape, segment) > wall)
		segment--;
	uint64_t at =
		settle(tape, segment * SEGMENT_RECORDS + (direction < 0 ? SEGMENT_RECORDS - 1 : 0),
		       direction);

	for (; at != NOWHERE; at = tape_step(tape, at, direction)) {
		int64_t time = tape_time(tape, at).wall;

		if (time != TIME_UNKNOWN && (direction > 0 ? time >= wall : time <= wall))
			break;
	}
	return at;
}

uint64_t tape_back(struct tape *tape, uint64_t at, size_t frames)
{
	for (uint64_t before; frames && (before = tape_step(tape, at, -1)) != NOWHERE; frames--)
		at = before;
	return at;
}

/* Within a run the frames say how far apart they are. Between runs, only the wall clock does. */
static int64_t time_between(struct tape *tape, uint64_t earlier, uint64_t later)
{
	struct frame_heading first = heading_at(tape, earlier), second = heading_at(tape, later);

	if (second.interval && first.now.boot >= 0 && second.now.boot > first.now.boot)
		return MIN(second.now.boot - first.now.boot, LONGEST_SPAN);
	if (first.now.wall >= 0 && second.now.wall > first.now.wall)
		return MIN(second.now.wall - first.now.wall, LONGEST_SPAN);
	return second.interval;
}

uint64_t tape_move(struct tape *tape, uint64_t at, int64_t span)
{
	int direction = span < 0 ? -1 : 1;

	for (int64_t left = MIN(llabs(span), LONGEST_SPAN); left > 0;) {
		uint64_t next = tape_step(tape, at, direction);

		if (next == NOWHERE)
			break;
		left -= time_between(tape, MIN(at, next), MAX(at, next));
		at = next;
	}
	return at;
}

/* The keyframe that `at` is built on, or the record after `shown` if that is nearer. */
static uint64_t start_for(struct tape *tape, uint64_t shown, uint64_t at)
{
	if (shown < at && tape_continues(tape, shown, at))
		return at;
	struct reel reel = tape_reel(tape, at);

	for (; at % SEGMENT_RECORDS && at - 1 != shown; at--)
		if (at % SEGMENT_RECORDS < reel.count &&
		    codec_heading(reel.records[at % SEGMENT_RECORDS]).type == RECORD_KEYFRAME)
			break;
	return at;
}

static bool apply(struct tape *tape, struct wire record, struct store *store,
		  const struct row_choice *only)
{
	enum codec_result result = codec_decode(record, store, only);

	if (result == CODEC_DAMAGED)
		tape->undecodable++;
	else if (result != CODEC_OK)
		tape->refusal = result;
	return result == CODEC_OK;
}

uint64_t tape_play(struct tape *tape, struct store *store, uint64_t shown, uint64_t from,
		   uint64_t to, const struct playing *playing)
{
	if (from == NOWHERE || to == NOWHERE)
		return shown;
	uint64_t at = start_for(tape, shown, from);
	bool whole = at % SEGMENT_RECORDS != 0;

	for (; at <= to; at = (at / SEGMENT_RECORDS + 1) * SEGMENT_RECORDS, whole = false) {
		struct reel reel = tape_reel(tape, at);

		for (; at <= to && at % SEGMENT_RECORDS < reel.count; at++) {
			struct wire record = reel.records[at % SEGMENT_RECORDS];
			bool is_key = codec_heading(record).type == RECORD_KEYFRAME;

			/* After a record that made no sense, nothing does until a keyframe. */
			if (!whole && !is_key)
				continue;
			whole = apply(tape, record, store, playing->only);
			shown = whole && !is_key ? at : NOWHERE;
			if (shown != NOWHERE && at >= from && playing->visit &&
			    !playing->visit(playing->context, store, at))
				return shown;
		}
	}
	return shown;
}

void tape_review(const struct playhead *playhead, struct schema *schema, uint64_t from,
		 const struct playing *playing)
{
	if (playhead->review) {
		playhead->review(playhead, from, playing);
		return;
	}
	struct store *store = store_new(schema);

	tape_play(playhead->tape, store, NOWHERE, from, playhead->at, playing);
	store_free(store);
}
