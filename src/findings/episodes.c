#include "findings/episodes.h"

#include <string.h>

#include "base/text.h"
#include "findings/rules/common/names.h"

static char *copy_text(const char *text)
{
	return text ? mem_string(text) : NULL;
}

void episode_own_texts(struct episode *episode)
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

void episodes_drop(struct tracker *tracker, uint32_t index)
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

struct episode *episodes_add(struct tracker *tracker, struct episode episode)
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
		episode_own_texts(&to->open.at[i]);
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
