/*
 * The findings at any frame. Those of the present come from a tracker that sees every frame as it
 * arrives. For the past, a tracker is copied now and then as a bookmark, and run on from there, so
 * a rewind shows what was shown at the time.
 */
#include "findings/bookmarks.h"
#include "findings/table.h"
#include "findings/tracker.h"
#include "os/clock.h"

/* What is looked back over, beyond the time that a finding lingers, where there is no bookmark. */
#define WARM_UP (60 * NS_PER_SEC)

/* About what it takes, in nanoseconds, to undo a row's change and to decode it again. */
enum { ROW_EFFORT = 400 };

/* A tracker, and the last frame that it has seen. */
struct reading {
	struct tracker tracker;
	uint64_t at;
	uint64_t sound_from; /* before this frame it has seen too little to be bookmarked */
	int64_t effort;      /* the time that it would take to come here from its last bookmark */
};

struct findings {
	struct follower follower;
	struct store *store;
	const struct playhead *playhead;
	struct rulebook book;
	struct reading present, past, *shown;
	struct bookmarks bookmarks;
	struct finding_list list;
};

static size_t count_changed_rows(const struct store *store)
{
	size_t count = 0;

	for (uint32_t i = 0; i < store->schema->table_count; i++)
		count += store->tables[i].touched.count;
	return count;
}

static void read_frame(struct findings *findings, struct reading *reading,
		       const struct store *store, uint64_t at)
{
	bool opens_segment = at / SEGMENT_RECORDS != reading->at / SEGMENT_RECORDS;
	/* With `keep_all`, it never goes back. */
	bool may_mark =
		at != NOWHERE && at >= reading->sound_from && !findings->book.options.keep_all;

	if (may_mark && (opens_segment || bookmarks_are_due(&reading->tracker, reading->effort))) {
		bookmarks_forget(&findings->bookmarks,
				 findings->playhead->tape->first_segment * SEGMENT_RECORDS);
		bookmarks_add(&findings->bookmarks, &reading->tracker, at, opens_segment);
		reading->effort = 0;
	}
	/* A rule that has found something may look at every row, whether or not it has changed. */
	int64_t began = clock_boot();

	tracker_step(&reading->tracker, &findings->book, store, at);
	reading->at = at;
	reading->effort += clock_boot() - began + ROW_EFFORT * (int64_t)count_changed_rows(store);
}

static bool retake(void *follower, const struct store *store, uint64_t at)
{
	struct findings *findings = follower;

	read_frame(findings, &findings->past, store, at);
	return true;
}

/* Sets the past's tracker back, and returns the first frame that it must see to reach `at`. */
static uint64_t start_over(struct findings *findings, uint64_t at)
{
	struct tape *tape = findings->playhead->tape;
	const struct findings_options *options = &findings->book.options;
	const struct bookmark *mark = bookmarks_find(&findings->bookmarks, at);
	int64_t span = thresholds_span(options->thresholds, TIMING_LINGER) + WARM_UP;
	uint64_t segment = at - at % SEGMENT_RECORDS, from = segment;
	struct reading *past = &findings->past;

	past->at = NOWHERE;
	past->sound_from = segment;
	/* The segment gets its bookmarks on the way, so that stepping about in it is quick. */
	if (!mark || mark->next < segment) {
		from = tape_move(tape, tape_step(tape, segment, 1), -span);
		from = MAX(from - from % SEGMENT_RECORDS, options->first);
	}
	if (mark && mark->next >= from) {
		tracker_copy(&past->tracker, &mark->tracker);
		return mark->next;
	}
	tracker_free(&past->tracker);
	return from;
}

static bool is_next_for(const struct reading *reading, struct tape *tape, uint64_t at)
{
	return reading->at != NOWHERE && reading->at >= tape->first_segment * SEGMENT_RECORDS &&
	       tape_step(tape, reading->at, 1) == at;
}

static uint64_t prepare(struct follower *follower, uint64_t at)
{
	struct findings *findings = (struct findings *)follower;

	if (at == findings->present.at)
		return NOWHERE;
	if (findings->book.options.keep_all ||
	    is_next_for(&findings->past, findings->playhead->tape, at))
		return at;
	return at == findings->past.at ? NOWHERE : start_over(findings, at);
}

static void take(struct follower *follower, const struct store *store, uint64_t at)
{
	struct findings *findings = (struct findings *)follower;

	/* The list of a paused screen must not point into a tracker that goes on. */
	if (store != findings->store && findings->shown == &findings->present) {
		tracker_copy(&findings->past.tracker, &findings->present.tracker);
		findings->past.at = findings->present.at;
		findings->shown = &findings->past;
		tracker_list(&findings->past.tracker, &findings->list);
	}
	read_frame(findings, &findings->present, store, at);
}

void findings_show_all(struct follower *follower)
{
	struct findings *findings = (struct findings *)follower;

	tracker_list(&findings->shown->tracker, &findings->list);
	findings_publish(&findings->store->tables[follower->table], &findings->list);
}

static void show(struct follower *follower, bool present)
{
	struct findings *findings = (struct findings *)follower;
	uint64_t at = findings->playhead->at;

	present |= at != NOWHERE && at == findings->present.at;
	findings->shown = present ? &findings->present : &findings->past;
	if (findings->book.options.keep_all)
		return;
	/* The frame could not be decoded, so nothing is known of it. */
	if (!present && (at == NOWHERE || at != findings->past.at)) {
		tracker_free(&findings->past.tracker);
		findings->past.at = NOWHERE;
	}
	findings_show_all(follower);
}

static void release(struct follower *follower)
{
	struct findings *findings = (struct findings *)follower;

	bookmarks_free(&findings->bookmarks);
	tracker_free(&findings->present.tracker);
	tracker_free(&findings->past.tracker);
	rulebook_free(&findings->book);
	free((void *)findings->list.at);
	free(findings);
}

struct follower *findings_new(struct store *store, const struct playhead *past,
			      const struct findings_options *options)
{
	findings_declare(store->schema);
	const struct table_def *table = schema_table(store->schema, FINDING_TABLE);

	if (!table || !table->computed)
		return NULL;
	struct findings *findings = mem_zero(1, sizeof(*findings));

	findings_note_inputs(store->schema, table->index);
	if (!store->tables[table->index].def)
		table_init(&store->tables[table->index], table, store);
	*findings = (struct findings){
		.follower = { table->index, take, prepare, retake, show, release },
		.store = store,
		.playhead = past,
		.present.at = NOWHERE,
		.past.at = NOWHERE,
		.shown = &findings->present,
	};
	rulebook_init(&findings->book, store->schema, options);
	return &findings->follower;
}

struct finding_list findings_list(const struct follower *follower)
{
	return follower ? ((const struct findings *)follower)->list : (struct finding_list){ 0 };
}

const struct findings_options *findings_options_of(const struct follower *follower)
{
	return &((const struct findings *)follower)->book.options;
}

const struct store *findings_store(const struct follower *follower)
{
	return ((const struct findings *)follower)->store;
}

const struct tracker *findings_tracker(const struct follower *follower)
{
	return &((const struct findings *)follower)->shown->tracker;
}

const struct coverage *findings_coverage(const struct follower *follower)
{
	return &findings_tracker(follower)->coverage;
}
