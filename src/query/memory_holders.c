#include "query/memory_holders.h"

#include <math.h>

#include "base/text.h"

/* Bounds that are this near to each other are told as the lower one. */
#define NEAR 1.1

/* A program, while its processes are added up. */
struct tally {
	struct holder holder;
	double most;         /* that one of them holds */
	double most_anon;    /* the same of private memory: the least that they have together */
	double split;        /* the PSS of those that have one */
	double anon, shared; /* of the others: the sum of the one, and the most of the other */
	size_t with_pss, with_anon;
};

struct size_fields {
	const struct field *rss, *pss, *anon;
};

static double number(const struct table *tasks, uint32_t slot, const struct field *field)
{
	struct value value = value_of_field(tasks, slot, field);

	return value_number(&value);
}

static void add_process(struct tally *tally, const struct table *tasks, uint32_t slot,
			const struct size_fields *fields)
{
	double rss = number(tasks, slot, fields->rss), pss = number(tasks, slot, fields->pss);
	double anon = number(tasks, slot, fields->anon);

	tally->holder.processes++;
	tally->most_anon = fmax(tally->most_anon, anon);
	if (rss > tally->most) {
		tally->most = rss;
		tally->holder.largest = slot;
	}
	if (!isnan(pss)) {
		tally->with_pss++;
		tally->split += pss;
		return;
	}
	tally->with_anon += !isnan(anon);
	anon = CLAMP(fmax(anon, 0), 0, rss);
	tally->anon += anon;
	tally->shared = fmax(tally->shared, rss - anon);
}

/*
 * Children share their parent's private pages until they write to them, so `anon` can be far too
 * much. `spare` is the private memory beyond the least that each program has, or NAN.
 */
static struct holder conclude(const struct tally *tally, double spare)
{
	struct holder holder = tally->holder;

	holder.bytes = tally->split + tally->anon + tally->shared;
	if (holder.processes == 1 || tally->with_pss == holder.processes)
		return holder;
	holder.how = tally->with_pss || tally->with_anon ? HOLDS_UP_TO : HOLDS_AT_LEAST;
	if (!(tally->anon > tally->most_anon + spare))
		return holder;
	holder.bytes += tally->most_anon + spare - tally->anon;
	if (holder.bytes < NEAR * tally->most) {
		holder.how = HOLDS_AT_LEAST;
		holder.bytes = tally->most;
	}
	return holder;
}

static int largest_first(const void *first, const void *second)
{
	const struct tally *a = first, *b = second;
	int order = COMPARE(b->holder.bytes, a->holder.bytes);

	return order ? order : COMPARE(a->holder.largest, b->holder.largest);
}

static bool is_in_scope(const char *cgroup, struct holder_scope scope)
{
	return !scope.cgroup || (cgroup && text_path_within(cgroup, scope.cgroup));
}

size_t memory_holders(const struct table *tasks, struct holder_scope scope, struct holder *holders,
		      size_t most)
{
	if (!tasks)
		return 0;
	const struct table_def *def = tasks->def;
	const struct field *comm = schema_field(def, "comm"), *cgroup = schema_field(def, "cgroup");
	struct size_fields fields = { schema_field(def, "rss"), schema_field(def, "pss"),
				      schema_field(def, "rss.anon") };
	ARRAY(struct tally) tallies = { 0 };
	struct map place_of = { 0 };

	table_for_each(slot, tasks) {
		const char *name =
			number(tasks, slot, fields.rss) > 0 ? value_text(tasks, slot, comm) : NULL;

		if (!name || !is_in_scope(value_text(tasks, slot, cgroup), scope))
			continue;
		size_t place = MIN(map_get(&place_of, map_text_key(name)), tallies.count);

		if (place == tallies.count) {
			map_put(&place_of, map_text_key(name), (uint32_t)place);
			ARRAY_PUSH(tallies, (struct tally){ 0 });
		}
		add_process(&tallies.at[place], tasks, slot, &fields);
	}
	double spare = scope.anon;

	for (size_t i = 0; i < tallies.count; i++)
		spare -= tallies.at[i].most_anon;
	for (size_t i = 0; i < tallies.count; i++)
		tallies.at[i].holder = conclude(&tallies.at[i], spare);
	if (tallies.count)
		qsort(tallies.at, tallies.count, sizeof(*tallies.at), largest_first);
	most = MIN(most, tallies.count);
	for (size_t i = 0; i < most; i++)
		holders[i] = tallies.at[i].holder;
	free(tallies.at);
	map_free(&place_of);
	return most;
}

const char *holder_size_format(const struct holder *holder)
{
	return holder->how == HOLDS_UP_TO      ? N_("up to %s")
	       : holder->how == HOLDS_AT_LEAST ? N_("at least %s")
					       : "%s";
}
