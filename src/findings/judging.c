#include "findings/judging.h"

#include "findings/episodes.h"
#include "findings/rules/common/names.h"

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
	episode_own_texts(&episode);
	if (index != NONE)
		episodes_drop(tracker, index);
	episodes_add(tracker, episode);
	look_start_over(look);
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

	if (trigger_is_event(tracker->bound))
		return look->undated;
	return tracker->watched - span_of(look) < GLANCE &&
	       look->row.table->rows[look->row.slot].birth != BORN_FROM_ZERO;
}

/* What is seen as it happens does not continue one of these. */
static bool is_earlier_event(const struct episode *episode)
{
	return trigger_is_event(episode->bound) && episode->finding.under_way;
}

static struct episode *episode_for(const struct look *look)
{
	struct tracker *tracker = look->tracker;
	char *key = place_finding_key(look->subject, look->rule->kind);
	uint32_t index = map_get(&tracker->index_of, map_text_key(key));
	int64_t span = span_of(look);

	if (index != NONE && is_earlier_event(&tracker->open.at[index]) && !look->undated) {
		episodes_drop(tracker, index);
	} else if (index != NONE) {
		free(key);
		return &tracker->open.at[index];
	}
	struct finding finding = { .kind = tracker->bound->kind,
				   .key = key,
				   .under_way = is_under_way(look) };
	char *cgroup = look->cgroup ? mem_string(look->cgroup) : NULL;

	finding.since = tracker->wall < span ? TIME_UNKNOWN : tracker->wall - span;
	if (look->undated)
		finding.since = look->happened;
	return episodes_add(tracker, (struct episode){ finding, .began = tracker->clock - span,
						       .cgroup = cgroup });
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
		.figure = look->figure,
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
	bool event = trigger_is_event(tracker->bound);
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
	look->figure = bound->trigger->figure;
	look->lasted = 0;
	look->undated = look->proven = false;
	look->happened = TIME_UNKNOWN;
	look_start_over(look);
}

void look_found_one(struct look *look)
{
	look_cite(look, look->row, look->figure);
	record(look);
	begin_look(look, look->tracker->bound, look->row);
}

enum verdict judge_row(struct look *look, const struct bound_trigger *bound, uint32_t slot)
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

void judge_changed_rows(struct look *look, const struct bound_trigger *bound)
{
	const struct table *table = &look->store->tables[bound->table];

	begin_look(look, bound, (struct place){ table, NONE });
	if (bound->trigger->applies && !bound->trigger->applies(look))
		return;
	if (bound->trigger->watch) {
		bound->trigger->watch(look);
	} else if (look->tracker->frames == 1) {
		table_for_each(slot, table)
			judge_row(look, bound, slot);
	} else {
		for (size_t i = 0; i < table->touched.count; i++)
			if (table->rows[table->touched.at[i]].id)
				judge_row(look, bound, table->touched.at[i]);
	}
}
