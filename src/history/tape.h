/*
 * The past, as encoded frames that can be played from any point: the ring in memory, or a
 * recording. A tape is a row of numbered segments. Each starts with a keyframe, so it can be
 * decoded alone; a keyframe may also come in the middle, where the frames do not continue.
 */
#ifndef DRILLTOP_HISTORY_TAPE_H
#define DRILLTOP_HISTORY_TAPE_H

#include "history/codec/codec.h"

/* A position is a segment's number times SEGMENT_RECORDS, plus a frame's place in it. */
#define NOWHERE UINT64_MAX
enum { SEGMENT_RECORDS = 1 << 16 };

/* One segment: keyframe and frame records, fewer than SEGMENT_RECORDS. It may have none. */
struct reel {
	const struct wire *records;
	size_t count;
	/* An undo record for each of them, or one of type 0 in its place. It may also be empty. */
	struct wire undos;
};

/* The first member of whatever implements it. */
struct tape {
	/* The result is valid until the next call. Asking for the same one again must be cheap. */
	struct reel (*load)(struct tape *tape, uint64_t segment);
	/* The wall time of its first frame, or TIME_UNKNOWN; cheap for any segment. */
	int64_t (*starts_at)(struct tape *tape, uint64_t segment);
	uint64_t first_segment, end_segment;
	size_t undecodable;        /* counts the records that were loaded, but made no sense */
	enum codec_result refusal; /* the limit that a record was past, or CODEC_OK */
};

struct playing;

/* The frame that a store shows. With no tape, no past is kept. */
struct playhead {
	struct tape *tape;
	uint64_t at; /* NOWHERE if that frame is not on the tape */
	/* Does tape_review() for a store that is made from the tape's frames; NULL for any other.
	 */
	void (*review)(const struct playhead *playhead, uint64_t from,
		       const struct playing *playing);
};

/* The segment that a position is in, as `load` gives it; empty if there is no such segment. */
struct reel tape_reel(struct tape *tape, uint64_t at);

/* Each gives the position of a frame, or NOWHERE. */
uint64_t tape_first(struct tape *tape);
uint64_t tape_last(struct tape *tape);
/* `direction` is 1 or -1. From a frame that has been dropped, forward leads to the first. */
uint64_t tape_step(struct tape *tape, uint64_t at, int direction);
/* The first frame at or after a wall time, or with `direction` -1 the last at or before it. */
uint64_t tape_find(struct tape *tape, int64_t wall, int direction);

/* These stop at the ends of the tape. */
uint64_t tape_back(struct tape *tape, uint64_t at, size_t frames);
/* The first frame that is at least `span` nanoseconds later, or if negative earlier. */
uint64_t tape_move(struct tape *tape, uint64_t at, int64_t span);

/* Both times are TIME_UNKNOWN where there is no such frame. */
struct moment tape_time(struct tape *tape, uint64_t at);
/* Whether it is the first frame of a run, which has nothing before it to make rates from. */
bool tape_opens_run(struct tape *tape, uint64_t at);
/* Whether `next` applies to what the frame `at` leaves: a keyframe between only says that again. */
bool tape_continues(struct tape *tape, uint64_t at, uint64_t next);

/* What is done at each frame of a stretch. */
struct playing {
	const struct row_choice *only; /* NULL for all rows */
	/* May be NULL. It must not use the tape. False ends the playing. */
	bool (*visit)(void *context, const struct store *store, uint64_t at);
	void *context;
};

/*
 * Brings a store through the frames `from` to `to`. `shown` is the frame that it has now, or
 * NOWHERE. Returns the frame that it has afterwards, or NOWHERE if the last could not be decoded.
 */
uint64_t tape_play(struct tape *tape, struct store *store, uint64_t shown, uint64_t from,
		   uint64_t to, const struct playing *playing);
/* The same from `from` up to the playhead, in a store of its own. */
void tape_review(const struct playhead *playhead, struct schema *schema, uint64_t from,
		 const struct playing *playing);

#endif
