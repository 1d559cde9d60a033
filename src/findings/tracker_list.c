/* Which findings are listed, and which of two is the worse. */
#include <string.h>

#include "findings/tracker.h"

/* What was seen for less than this may be a hiccup. */
#define LASTING (10 * NS_PER_SEC)

bool finding_is_past(const struct finding *finding)
{
	bool harm_lasts =
		all_rules[finding->kind]->lasting_harm && finding->severity != SEVERITY_NOTICE;

	return finding->state != STATE_ONGOING && !harm_lasts;
}

static int urgency(const struct finding *finding)
{
	return (int)finding->severity + (finding_is_past(finding) ? 0 : SEVERITY_CRITICAL + 1);
}

static bool is_lasting(const struct finding *finding)
{
	return finding->under_way || finding->duration >= LASTING ||
	       all_rules[finding->kind]->lasting_harm;
}

/* Its size times its length. Only findings of one kind can be compared by this. */
static double harm(const struct finding *finding)
{
	return finding->worst.weight * (double)MAX(finding->duration, NS_PER_SEC);
}

static int compare_findings(const void *first, const void *second)
{
	const struct finding *a = *(const struct finding *const *)first;
	const struct finding *b = *(const struct finding *const *)second;
	int order = COMPARE(urgency(b), urgency(a));

	order = order ? order : COMPARE(is_lasting(b), is_lasting(a));
	order = order ? order : COMPARE(a->kind, b->kind);
	order = order ? order : COMPARE(harm(b), harm(a));
	order = order ? order : COMPARE(b->since, a->since);
	return order ? order : strcmp(a->key, b->key);
}

const struct finding *finding_with_id(struct finding_list list, uint64_t id)
{
	for (size_t i = 0; id && i < list.count; i++)
		if (list.at[i]->id == id)
			return list.at[i];
	return NULL;
}

/* A finding's place among those that share its first cause. */
struct told {
	const struct finding *finding;
	size_t story; /* the rank of the worst of them */
	size_t depth; /* how many causes it has above it */
	size_t rank;
};

static int compare_told(const void *first, const void *second)
{
	const struct told *a = first, *b = second;
	int order = COMPARE(a->story, b->story);

	order = order ? order : COMPARE(a->depth, b->depth);
	return order ? order : COMPARE(a->rank, b->rank);
}

/* A cause and its effects go together, to the place of the worst of them, with the cause first. */
static void gather_effects(struct finding_list *list)
{
	struct told *told = mem_zero(list->count, sizeof(*told));
	struct map rank_of = { 0 }, story_of = { 0 };

	for (uint32_t i = 0; i < list->count; i++)
		map_put(&rank_of, list->at[i]->id, i);
	for (uint32_t i = 0; i < list->count; i++) {
		const struct finding *root = list->at[i];
		size_t depth = 0;

		/* The bound ends the walk should two rules blame each other. */
		for (; depth < RULE_COUNT && map_get(&rank_of, root->cause) != NONE; depth++)
			root = list->at[map_get(&rank_of, root->cause)];
		if (map_get(&story_of, root->id) == NONE)
			map_put(&story_of, root->id, i);
		told[i] = (struct told){ list->at[i], map_get(&story_of, root->id), depth, i };
	}
	qsort(told, list->count, sizeof(*told), compare_told);
	for (size_t i = 0; i < list->count; i++)
		list->at[i] = told[i].finding;
	map_free(&rank_of);
	map_free(&story_of);
	free(told);
}

void tracker_list(const struct tracker *tracker, struct finding_list *list)
{
	list->count = 0;
	for (size_t i = 0; i < tracker->open.count; i++)
		if (tracker->open.at[i].listed)
			ARRAY_PUSH(*list, &tracker->open.at[i].finding);
	for (size_t i = 0; i < tracker->closed.count; i++)
		ARRAY_PUSH(*list, &tracker->closed.at[i].finding);
	if (!list->count)
		return;
	qsort((void *)list->at, list->count, sizeof(*list->at), compare_findings);
	gather_effects(list);
}
