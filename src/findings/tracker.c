#include "findings/tracker.h"

#include "findings/episodes.h"
#include "findings/judging.h"
#include "model/formula.h"

/* After this long without being found, a finding is no longer said to go on. */
#define SETTLE (3 * NS_PER_SEC)
/* A share of nothing, such as of a quota's periods in a short interval, says nothing so soon. */
#define GRACE (1500 * NS_PER_MS)

/* Bursts add up while the pauses between them are less than this many times as long. */
enum { BURST_SPACING = 4 };

/* Whether a figure is missing though all its inputs are there, as it divides by zero. */
static bool is_share_of_nothing(const struct table *table, uint32_t slot,
				const struct selector *figure)
{
	const struct formula *formula = figure->field->formula;

	for (size_t i = 0; formula && i < formula->steps.count; i++) {
		const struct formula_step *step = &formula->steps.at[i];

		if (step->op == FORMULA_INPUT &&
		    (step->table != table->def->index ||
		     value_of(table, slot, &step->input).type == VALUE_MISSING))
			return false;
	}
	return formula && value_of(table, slot, figure).type == VALUE_MISSING;
}

/* For one that no row which changed has shown. A gauge may be as bad as before, and unchanged. */
static enum verdict try_again(struct look *look, uint32_t index)
{
	const struct episode *episode = &look->tracker->open.at[index];
	const struct table *table = &look->store->tables[episode->bound->table];
	uint32_t slot = table_find(table, episode->judged);

	if (!look->store->interval && !episode->bound->rule->standing)
		return VERDICT_UNKNOWN;
	if (slot == NONE) {
		const struct fault *fault =
			store_fault(look->store, table->def->groups.at[0].reader);

		/* A harmless one only explains an empty table, as when the last ring is closed. */
		return fault && !fault->harmless ? VERDICT_UNKNOWN : VERDICT_CLEAR;
	}
	if (is_share_of_nothing(table, slot, &episode->bound->figure))
		return look->tracker->clock - episode->seen < GRACE ? VERDICT_UNKNOWN
								    : VERDICT_CLEAR;
	return judge_row(look, episode->bound, slot);
}

static void cool(struct look *look, uint32_t index, int64_t step)
{
	struct tracker *tracker = look->tracker;
	enum verdict verdict = try_again(look, index);
	struct episode *episode = &tracker->open.at[index];

	if (episode->found_in == tracker->frames)
		return;
	if (verdict == VERDICT_UNKNOWN) {
		episode->blind += step;
	} else {
		episode->calm += step;
		episode->heat -= episode->bound->rule->bursty ? step / BURST_SPACING : step;
	}
	if (episode->calm >= SETTLE)
		episode->finding.state = STATE_ENDED;
	else if (episode->calm + episode->blind >= SETTLE && episode->blind > episode->calm)
		episode->finding.state = STATE_UNKNOWN;
}

/* Intervals are never quite what was asked for. */
static bool is_nearly(int64_t time, int64_t wanted)
{
	return time >= wanted - wanted / 10;
}

/* Says whether it is still worth keeping. */
static bool settle(const struct tracker *tracker, struct episode *episode)
{
	const struct thresholds *thresholds = tracker->book->options.thresholds;
	bool event = trigger_is_event(episode->bound), found = episode->found_in == tracker->frames;

	episode->finding.confirmed |=
		event || (found && episode->heat &&
			  is_nearly(episode->heat, thresholds_span(thresholds, TIMING_HOLD)));
	episode->listed =
		episode->finding.confirmed || (tracker->watched >= GLANCE && !episode->calm &&
					       is_nearly(episode->heat, tracker->watched));
	episode->listed |= found && episode->bound->rule->standing && tracker->watched < GLANCE;
	if (found)
		return true;
	if (!episode->finding.confirmed)
		return episode->heat > 0 && episode->blind < SETTLE;
	if (!event && episode->calm && episode->calm >= thresholds_span(thresholds, TIMING_FADE)) {
		episode->finding.state = STATE_ENDED;
		return false;
	}
	return (event ? tracker->clock - episode->seen : episode->blind) <=
	       thresholds_span(thresholds, TIMING_LINGER);
}

/* Between two runs, only the wall clock says how long it has been. */
static int64_t advance_clock(struct tracker *tracker, const struct store *store)
{
	int64_t step = store->interval;

	if (!step && tracker->frames && tracker->wall >= 0 && store->now.wall > tracker->wall)
		step = store->now.wall - tracker->wall;
	step = tracker->clock < INT64_MAX / 2 ? MIN(step, LONGEST_STEP) : 0;
	tracker->clock += step;
	tracker->watched = store->interval ? tracker->watched + step : 0;
	tracker->wall = store->now.wall;
	tracker->frames++;
	return step;
}

static void note_coverage(struct tracker *tracker, const struct store *store)
{
	const struct rulebook *book = tracker->book;
	bool missed[RULE_COUNT] = { false };

	coverage_add(&tracker->coverage, store);
	if (!book->options.keep_all) {
		coverage_forget(&tracker->coverage,
				thresholds_span(book->options.thresholds, TIMING_LINGER));
		return;
	}
	for (size_t i = 0; i < book->triggers.count; i++) {
		const struct bound_trigger *bound = &book->triggers.at[i];

		if (!bound->trigger->optional)
			missed[bound->kind] |= unseen_by_trigger(bound, store);
	}
	for (int kind = 0; kind < RULE_COUNT; kind++)
		if (missed[kind])
			tracker->missed[kind] +=
				MIN(store->interval, INT64_MAX - tracker->missed[kind]);
}

void tracker_step(struct tracker *tracker, const struct rulebook *book, const struct store *store,
		  uint64_t at)
{
	struct look look = {
		.tracker = tracker, .store = store, .translate = book->options.translate, .at = at
	};
	int64_t step = advance_clock(tracker, store);

	look.clock = tracker->clock;
	look.watched = tracker->watched;
	tracker->book = book;
	note_coverage(tracker, store);
	for (size_t i = 0; i < book->triggers.count; i++)
		judge_changed_rows(&look, &book->triggers.at[i]);
	for (uint32_t i = 0; i < tracker->open.count; i++)
		if (tracker->open.at[i].found_in != tracker->frames &&
		    !trigger_is_event(tracker->open.at[i].bound))
			cool(&look, i, step);
	for (uint32_t i = (uint32_t)tracker->open.count; i-- > 0;)
		if (!settle(tracker, &tracker->open.at[i]))
			episodes_drop(tracker, i);
	look_free(&look);
}
