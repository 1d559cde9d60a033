#include "findings/tracker.h"

#include <string.h>

#include "base/text.h"
#include "findings/rules/common/names.h"
#include "model/formula.h"

/* After this long without being found, a finding is no longer said to go on. */
#define SETTLE (3 * NS_PER_SEC)
/* A share of nothing, such as of a quota's periods in a short interval, says nothing so soon. */
#define GRACE (1500 * NS_PER_MS)
/* What has been so for all of the watching is listed at once, if that is at least this long. */
#define GLANCE (200 * NS_PER_MS)
/* Bounds a step of the clock, whatever a recording claims. */
#define LONGEST_STEP (2 * 86400 * NS_PER_SEC)

/* Bursts add up while the pauses between them are less than this many times as long. */
enum { BURST_SPACING = 4 };

static char *copy_text(const char *text)
{
	return text ? mem_string(text) : NULL;
}

static bool is_event(const struct bound_trigger *bound)
{
	return bound->rule->event || bound->trigger->event;
}

static void own_texts(struct episode *episode)
{
	struct finding *finding = &episode->finding;

	finding->key = copy_text(finding->key);
	finding->subject = copy_text(finding->subject);
	evidence_own(&finding->latest);
	evidence_own(&finding->worst);
	episode->cgroup = copy_text(episode->cgroup);
}

static void free_episode(struct episode *episode)
{
	free(episode->finding.key);
	free(episode->finding.subject);
	evidence_free(&episode->finding.latest);
	evidence_free(&episode->finding.worst);
	free(episode->cgroup);
}

static void drop(struct tracker *tracker, uint32_t index)
{
	struct episode gone = tracker->open.at[index];

	tracker->open.at[index] = tracker->open.at[--tracker->open.count];
	map_put(&tracker->index_of, map_text_key(tracker->open.at[index].finding.key), index);
	map_remove(&tracker->index_of, map_text_key(gone.finding.key));
	if (gone.finding.confirmed && tracker->book->options.keep_all)
		ARRAY_PUSH(tracker->closed, gone);
	else
		free_episode(&gone);
}

/* It takes over the texts. */
static struct episode *add(struct tracker *tracker, struct episode episode)
{
	uint64_t parts[] = { map_text_key(episode.finding.key), (uint64_t)tracker->wall,
			     tracker->wall == TIME_UNKNOWN ? tracker->frames : 0 };

	/* The same wherever the watching began, so that a selection outlasts a rewind. */
	episode.finding.id = map_bytes_key(parts, sizeof(parts)) | 1;
	episode.bound = tracker->bound;
	map_put(&tracker->index_of, parts[0], (uint32_t)tracker->open.count);
	ARRAY_PUSH(tracker->open, episode);
	return &tracker->open.at[tracker->open.count - 1];
}

/* Borrowed, for evidence_own() to copy. */
static char *advice_of(const struct look *look)
{
	const char *usual = look->rule->advice;

	if (look->advice.len)
		return look->advice.data;
	return (char *)(usual && look->translate ? _(usual) : usual);
}

void look_add_event(struct look *look, const struct finding *finding)
{
	struct tracker *tracker = look->tracker;
	uint32_t index = map_get(&tracker->index_of, map_text_key(finding->key));
	struct episode episode = { *finding, .listed = true, .seen = tracker->clock,
				   .found_in = tracker->frames };

	episode.finding.confirmed = true;
	episode.finding.kind = tracker->bound->kind;
	episode.finding.cause = look->cause ? look->cause->id : 0;
	episode.finding.worst.advice = advice_of(look);
	episode.finding.worst.cited = look->cited;
	own_texts(&episode);
	if (index != NONE)
		drop(tracker, index);
	add(tracker, episode);
	look_start_over(look);
}

static const struct finding *find_open(const struct tracker *tracker, const char *kind,
				       struct place subject)
{
	char *key = place_finding_key(subject, kind);
	uint32_t index = map_get(&tracker->index_of, map_text_key(key));

	free(key);
	return index == NONE ? NULL : &tracker->open.at[index].finding;
}

const struct finding *look_open_finding(const struct look *look)
{
	return find_open(look->tracker, look->rule->kind, look->subject);
}

bool look_kind_is_open(const struct look *look)
{
	const struct tracker *tracker = look->tracker;

	for (size_t i = 0; i < tracker->open.count; i++)
		if (tracker->open.at[i].finding.kind == tracker->bound->kind)
			return true;
	return false;
}

const struct finding *look_finding(const struct look *look, const char *kind, struct place subject)
{
	const struct tracker *tracker = look->tracker;

	if (subject.slot != NONE) {
		const struct finding *finding = find_open(tracker, kind, subject);

		return finding && !finding_is_past(finding) ? finding : NULL;
	}
	for (size_t i = 0; i < tracker->open.count; i++) {
		const struct finding *finding = &tracker->open.at[i].finding;

		if (!strcmp(thresholds_name(finding->kind), kind) && !finding_is_past(finding))
			return finding;
	}
	return NULL;
}

bool look_found_below(const struct look *look, const char *cgroup)
{
	const struct tracker *tracker = look->tracker;

	for (size_t i = 0; i < tracker->open.count; i++) {
		const struct episode *other = &tracker->open.at[i];

		if (other->finding.kind == tracker->bound->kind && other->cgroup &&
		    other->found_in + 1 == tracker->frames && strcmp(other->cgroup, cgroup) != 0 &&
		    text_path_within(other->cgroup, cgroup))
			return true;
	}
	return false;
}

static double threshold_of(const struct rulebook *book, const struct bound_trigger *bound)
{
	return book->options.thresholds->of[bound->kind][bound->trigger->threshold];
}

/* For how long the incident is known to have held. */
static int64_t span_of(const struct look *look)
{
	return MIN(MAX(look->lasted, look->store->interval), LONGEST_STEP);
}

/* Whether there was no time in which the look's row could have been seen to be well. */
static bool is_under_way(const struct look *look)
{
	const struct tracker *tracker = look->tracker;

	if (is_event(tracker->bound))
		return look->undated;
	return tracker->watched - span_of(look) < GLANCE &&
	       look->row.table->rows[look->row.slot].birth != BORN_FROM_ZERO;
}

/* What is seen as it happens does not continue one of these. */
static bool is_earlier_event(const struct episode *episode)
{
	return is_event(episode->bound) && episode->finding.under_way;
}

static struct episode *episode_for(const struct look *look)
{
	struct tracker *tracker = look->tracker;
	char *key = place_finding_key(look->subject, look->rule->kind);
	uint32_t index = map_get(&tracker->index_of, map_text_key(key));
	int64_t span = span_of(look);

	if (index != NONE && is_earlier_event(&tracker->open.at[index]) && !look->undated) {
		drop(tracker, index);
	} else if (index != NONE) {
		free(key);
		return &tracker->open.at[index];
	}
	struct finding finding = { .kind = tracker->bound->kind,
				   .key = key,
				   .under_way = is_under_way(look) };

	finding.since = tracker->wall < span ? TIME_UNKNOWN : tracker->wall - span;
	if (look->undated)
		finding.since = look->happened;
	return add(tracker, (struct episode){ finding, .began = tracker->clock - span,
					      .cgroup = copy_text(look->cgroup) });
}

static void set_evidence(struct evidence *evidence, const struct look *look,
			 const struct buf *sentence, double weight)
{
	const struct table *table = look->subject.table;
	char *culprit = place_dotted_name(look->culprit);

	evidence_free(evidence);
	*evidence = (struct evidence){
		.sentence = (char *)buf_text(sentence),
		.advice = advice_of(look),
		.culprit = culprit,
		.cited = look->cited,
		.figure = look->tracker->bound->trigger->figure,
		.value = look->value,
		.weight = weight,
		.table = table->def->index,
		.row = table->rows[look->subject.slot].id,
		.at = look->at,
	};
	evidence_own(evidence);
	free(culprit);
}

static void record(const struct look *look)
{
	struct tracker *tracker = look->tracker;
	bool event = is_event(tracker->bound);
	/* Taken first, since a new episode may move the others. */
	uint64_t cause = look->cause ? look->cause->id : 0;
	struct episode *episode = episode_for(look);
	struct finding *finding = &episode->finding;
	double weight = look->value / MAX(threshold_of(tracker->book, tracker->bound), 1e-3);

	/* It has been found in this frame already. But one trigger's events add up. */
	if (episode->found_in == tracker->frames && !(event && episode->bound == tracker->bound))
		return;
	episode->found_in = tracker->frames;
	episode->bound = tracker->bound;
	episode->judged = look->row.table->rows[look->row.slot].id;
	episode->seen = tracker->clock;
	episode->heat = MIN(MAX(episode->heat, 0) + look->store->interval, LONGEST_STEP);
	episode->heat = MAX(episode->heat, span_of(look));
	episode->calm = episode->blind = 0;
	/* A container's name may be learnt late. */
	free(finding->subject);
	finding->subject = place_dotted_name(look->subject);
	finding->cause = cause;
	finding->confirmed |= look->proven;
	finding->severity = MAX(finding->severity, look->severity);
	finding->state = event ? STATE_ENDED : STATE_ONGOING;
	finding->until = look->undated ? look->happened : tracker->wall;
	finding->duration = look->undated ? TIME_UNKNOWN : tracker->clock - episode->began;
	set_evidence(&finding->latest, look, &look->now, weight);
	/* The baseline of a run cannot be gone back to. */
	if (weight > finding->worst.weight || event)
		set_evidence(&finding->worst, look, &look->then,
			     look->store->interval ? weight : 0);
}

static void begin_look(struct look *look, const struct bound_trigger *bound, struct place row)
{
	struct tracker *tracker = look->tracker;
	void **memory = &tracker->memories[bound->kind];

	if (bound->rule->memory_size && !*memory)
		*memory = mem_zero(1, bound->rule->memory_size);
	tracker->bound = bound;
	look->rule = bound->rule;
	look->thresholds = tracker->book->options.thresholds->of[bound->kind];
	look->memory = *memory;
	look->field = bound->figure.field;
	look->row = look->subject = row;
	look->culprit = NO_PLACE;
	look->severity = SEVERITY_WARNING;
	look->cgroup = NULL;
	look->lasted = 0;
	look->undated = look->proven = false;
	look->happened = TIME_UNKNOWN;
	look_start_over(look);
}

void look_found_one(struct look *look)
{
	look_cite(look, look->row, look->tracker->bound->trigger->figure);
	record(look);
	begin_look(look, look->tracker->bound, look->row);
}

static enum verdict try_row(struct look *look, const struct bound_trigger *bound, uint32_t slot)
{
	const struct table *table = &look->store->tables[bound->table];
	struct value value = value_of(table, slot, &bound->figure);

	if (value.type == VALUE_MISSING)
		return VERDICT_UNKNOWN;
	look->value = value_number(&value);
	if (look->value <= 0 ||
	    (!bound->trigger->partial && look->value < threshold_of(look->tracker->book, bound)))
		return VERDICT_CLEAR;
	begin_look(look, bound, (struct place){ table, slot });
	enum verdict verdict = bound->trigger->judge(look);

	if (verdict == VERDICT_FOUND) {
		look_cite(look, (struct place){ table, slot }, bound->trigger->figure);
		record(look);
	}
	return verdict;
}

static void apply_trigger(struct look *look, const struct bound_trigger *bound)
{
	const struct table *table = &look->store->tables[bound->table];

	begin_look(look, bound, (struct place){ table, NONE });
	if (bound->trigger->applies && !bound->trigger->applies(look))
		return;
	if (bound->trigger->watch) {
		bound->trigger->watch(look);
	} else if (look->tracker->frames == 1) {
		table_for_each(slot, table)
			try_row(look, bound, slot);
	} else {
		for (size_t i = 0; i < table->touched.count; i++)
			if (table->rows[table->touched.at[i]].id)
				try_row(look, bound, table->touched.at[i]);
	}
}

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
	return try_row(look, episode->bound, slot);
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
	bool event = is_event(episode->bound), found = episode->found_in == tracker->frames;

	episode->finding.confirmed |=
		event || (found && episode->heat &&
			  is_nearly(episode->heat, thresholds_span(thresholds, TIMING_HOLD)));
	episode->listed =
		episode->finding.confirmed || (tracker->watched >= GLANCE && !episode->calm &&
					       is_nearly(episode->heat, tracker->watched));
	episode->listed |= found && episode->bound->rule->standing && !tracker->watched;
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
		apply_trigger(&look, &book->triggers.at[i]);
	for (uint32_t i = 0; i < tracker->open.count; i++)
		if (tracker->open.at[i].found_in != tracker->frames &&
		    !is_event(tracker->open.at[i].bound))
			cool(&look, i, step);
	for (uint32_t i = (uint32_t)tracker->open.count; i-- > 0;)
		if (!settle(tracker, &tracker->open.at[i]))
			drop(tracker, i);
	look_free(&look);
}

void tracker_copy(struct tracker *to, const struct tracker *from)
{
	tracker_free(to);
	*to = (struct tracker){ .frames = from->frames,
				.clock = from->clock,
				.watched = from->watched,
				.wall = from->wall,
				.coverage = coverage_copy(&from->coverage) };
	for (int kind = 0; kind < RULE_COUNT; kind++)
		if (from->memories[kind])
			to->memories[kind] =
				mem_copy(from->memories[kind], all_rules[kind]->memory_size);
	for (uint32_t i = 0; i < from->open.count; i++) {
		ARRAY_PUSH(to->open, from->open.at[i]);
		own_texts(&to->open.at[i]);
		map_put(&to->index_of, map_text_key(to->open.at[i].finding.key), i);
	}
}

void tracker_free(struct tracker *tracker)
{
	for (size_t i = 0; i < tracker->open.count; i++)
		free_episode(&tracker->open.at[i]);
	for (size_t i = 0; i < tracker->closed.count; i++)
		free_episode(&tracker->closed.at[i]);
	for (int kind = 0; kind < RULE_COUNT; kind++)
		free(tracker->memories[kind]);
	free(tracker->open.at);
	free(tracker->closed.at);
	map_free(&tracker->index_of);
	coverage_free(&tracker->coverage);
	*tracker = (struct tracker){ 0 };
}
