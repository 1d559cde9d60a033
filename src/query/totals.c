#include "query/totals.h"

#include <math.h>
#include <string.h>

#include "model/formula.h"
#include "query/link.h"

/* The sums of a group this large are kept for the frame, since several parts of a screen ask. */
enum { LARGE_GROUP = 32 };

bool totals_can_group_by(const struct table_def *table, const struct field *field)
{
	return table->key && !field->formula && !field_has_numbers(field);
}

const struct field *totals_parse_by(const struct table_def *table, const char *name,
				    struct error *error)
{
	struct selector selector;

	if (!table->key) {
		error_set(error, _("table '%s' has only one row"), table->spec.name);
		return NULL;
	}
	if (!names_selector(table, name, true, &selector, error))
		return NULL;
	if (selector.op == OP_VALUE && selector.over == OVER_NOW &&
	    totals_can_group_by(table, selector.field))
		return selector.field;
	error_set(error,
		  _("'%s' is a measurement; group by what rows have in common, such as a name"),
		  name);
	return NULL;
}

struct totals *totals_of(const struct table *table)
{
	return table->store->totals;
}

const struct table *totals_origin(const struct table *table)
{
	return totals_of(table) ? totals_of(table)->members : table;
}

struct row_set totals_members(const struct totals *totals, uint32_t slot)
{
	struct member_range range = totals->ranges.at[slot];

	return (struct row_set){ totals->members, totals->grouped.at + range.first, range.count };
}

static struct sum no_sum(enum status why)
{
	return (struct sum){ value_missing(why), value_missing(why) };
}

static struct sum add_up(struct totals *totals, uint32_t slot, const struct selector *figure)
{
	struct totals_schema *schema = totals->schema;
	struct row_set members = totals_members(totals, slot);
	struct selector of_members = *figure;
	enum memory_source source;

	of_members.field = schema->origins.at[figure->field->index];
	if (figure->field->formula && figure->op == OP_VALUE)
		return (struct sum){ formula_evaluate(figure->field->formula, totals->table, slot,
						      OP_VALUE),
				     value_missing(STATUS_OK) };
	if (figure->field->formula)
		return no_sum(STATUS_OK);
	if (!totals_is_memory(schema, figure->field))
		return sum_of(&schema->adder, &members, &of_members);
	/* A past in which the PSS was not read would look as if the memory had since shrunk. */
	if (totals->present && totals->present->has_pss != totals->has_pss)
		return no_sum(STATUS_UNASKED);
	struct sum sum = sum_of_memory(&schema->adder, &members, &of_members, &source);

	if (figure->field != schema->memory_source)
		return sum;
	sum.known = value_missing(STATUS_OK);
	if (source != MEMORY_UNKNOWN)
		sum.whole =
			(struct value){ .type = VALUE_TEXT, .text = memory_source_name(source) };
	return sum;
}

struct sum totals_sum(struct totals *totals, uint32_t slot, const struct selector *figure)
{
	uint32_t parts[] = { slot, figure->field->index, figure->op, figure->element,
			     figure->over };

	if (totals->frame != totals->members->store->frame)
		return no_sum(STATUS_UNASKED);
	if (totals->ranges.at[slot].count < LARGE_GROUP)
		return add_up(totals, slot, figure);
	uint64_t key = map_bytes_key(parts, sizeof(parts));

	if (map_get(&totals->remembered, key) == NONE) {
		struct sum sum = add_up(totals, slot, figure);

		map_put(&totals->remembered, key, (uint32_t)totals->sums.count);
		ARRAY_PUSH(totals->sums, sum);
	}
	return totals->sums.at[map_get(&totals->remembered, key)];
}

/* Like its rate, a counter's change is that of the members, or it would fall when one leaves. */
static bool is_of_members(const struct selector *figure)
{
	bool is_gain = figure->over == OVER_CHANGE && figure->op == OP_VALUE;

	return figure->field->added_up &&
	       (figure->over == OVER_NOW || (is_gain && field_counts(figure->field)));
}

double totals_at_least(const struct table *table, uint32_t slot, const struct selector *figure)
{
	if (!is_of_members(figure))
		return NAN;
	return sum_at_least(totals_sum(totals_of(table), slot, figure), figure);
}

static struct value answer(void *context, uint32_t slot, const struct selector *figure)
{
	struct totals *totals = context;
	const struct store *store = totals->store;

	if (is_of_members(figure))
		return totals_sum(totals, slot, figure).whole;
	return store->over_window ? store->over_window(store->windows, totals->table, slot, figure)
				  : value_missing(STATUS_UNASKED);
}

bool totals_sum_buckets(struct totals *totals, uint32_t slot, const struct field *field,
			bool running, struct histogram *sum)
{
	struct row_set members = totals_members(totals, slot);

	sum->length = 0;
	return totals->frame == totals->members->store->frame &&
	       sum_of_buckets(&totals->schema->adder, &members,
			      totals->schema->origins.at[field->index], running, sum);
}

static bool answer_buckets(void *context, uint32_t slot, const struct field *field, bool running,
			   struct histogram *sum)
{
	return totals_sum_buckets(context, slot, field, running, sum);
}

void totals_keep_window(struct totals *totals, struct windows *of_members,
			const struct selector *figure)
{
	struct selector origin = *figure;

	origin.field = totals->schema->origins.at[figure->field->index];
	if (is_of_members(figure))
		windows_keep(of_members, totals->members, &origin);
	else
		windows_keep(totals->windows, totals->table, figure);
}

struct filter *totals_filter_members(struct totals *totals, uint32_t slot)
{
	struct filter *same = filter_same(totals->members, totals_members(totals, slot).slots[0],
					  totals->schema->adder.by);

	return filter_and(
		same, filter_and(filter_borrow(&totals->scope), filter_borrow(&totals->filter)));
}

/* A group's ID follows from its value, so it is the same in any frame, and in a review. */
static uint64_t id_of_group(const struct totals *totals, uint32_t member)
{
	uint64_t key = link_key(totals->members, member, totals->schema->adder.by);

	return MAX(map_bytes_key(&key, sizeof(key)), 1);
}

static uint32_t add_group(struct totals *totals, uint64_t id, uint32_t member, bool follows)
{
	const struct field *by = totals->schema->adder.by;
	struct table *table = totals->table;
	uint32_t key = table->def->key->index;
	uint32_t slot = table_insert(table, id, follows ? BORN_UNSEEN : BORN_EARLIER);
	const struct blob *text =
		field_is_blob(by) ? table_blob(totals->members, member, by->index) : NULL;

	for (uint32_t group = 0; group < table->def->groups.count; group++)
		table_set_status(table, slot, group, STATUS_OK);
	if (text)
		table_set_blob(table, slot, key, text->data, text->size, false);
	else if (!field_is_blob(by))
		table_set_number(table, slot, key, table_number(totals->members, member, by->index),
				 false);
	return slot;
}

static bool is_member(const struct totals *totals, uint32_t slot)
{
	if (totals->admitted)
		return totals->admitted[slot];
	return totals->members->rows[slot].id &&
	       filter_passes(totals->scope, totals->members, slot) &&
	       filter_passes(totals->filter, totals->members, slot);
}

/* Puts a row where it now belongs, and stamps the groups whose figures that may have changed. */
static void place(struct totals *totals, uint32_t member, bool changed, bool follows)
{
	uint32_t before = totals->group_of.at[member], group = NONE;

	if (is_member(totals, member)) {
		uint64_t id = id_of_group(totals, member);

		group = table_find(totals->table, id);
		if (group == NONE)
			group = add_group(totals, id, member, follows);
	}
	totals->group_of.at[member] = group;
	if (before != NONE && before != group)
		table_touch(totals->table, before);
	if (group != NONE && (changed || before != group))
		table_touch(totals->table, group);
}

/* Lays the members out by group, counts them, and drops the groups that have none left. */
static void gather(struct totals *totals, bool follows)
{
	struct table *table = totals->table;
	const uint32_t *group_of = totals->group_of.at;
	uint32_t end = 0;

	ARRAY_RESERVE(totals->ranges, table->slot_count + 1);
	ARRAY_RESERVE(totals->grouped, totals->group_of.count + 1);
	struct member_range *ranges = totals->ranges.at;

	memset(ranges, 0, table->slot_count * sizeof(*ranges));
	for (size_t i = 0; i < totals->group_of.count; i++)
		if (group_of[i] != NONE)
			ranges[group_of[i]].count++;
	table_for_each(slot, table) {
		ranges[slot].first = end += ranges[slot].count;
		if (!ranges[slot].count) {
			table_remove(table, slot);
			continue;
		}
		table_set_number(table, slot, totals->schema->count->index, ranges[slot].count,
				 follows);
		table_set_elapsed(table, slot, 0, totals->store->interval);
	}
	for (uint32_t i = (uint32_t)totals->group_of.count; i-- > 0;)
		if (group_of[i] != NONE)
			totals->grouped.at[--ranges[group_of[i]].first] = i;
}

/* The formats look at a stored vector, to see which elements there are. */
static void store_vector(struct totals *totals, uint32_t slot, const struct field *field)
{
	struct row_set members = totals_members(totals, slot);
	uint32_t origin = totals->schema->origins.at[field->index]->index;
	ARRAY(uint64_t) sums = { 0 };

	for (size_t i = 0; i < members.count; i++) {
		const struct blob *counts = table_blob(members.table, members.slots[i], origin);

		while (sums.count < blob_length(counts))
			ARRAY_PUSH(sums, 0);
		for (size_t element = 0; element < blob_length(counts); element++)
			sums.at[element] +=
				counts->data[element] == MISSING ? 0 : counts->data[element];
	}
	table_set_blob(totals->table, slot, field->index, sums.at, sums.count * sizeof(*sums.at),
		       true);
	free(sums.at);
}

static void store_vectors(struct totals *totals)
{
	const struct table *table = totals->table;

	for (size_t i = 0; i < table->def->fields.count; i++)
		if (table->def->fields.at[i].spec.kind == KIND_VECTOR)
			table_for_each(slot, table)
				if (table->stamps[slot] == totals->store->frame)
					store_vector(totals, slot, &table->def->fields.at[i]);
}

static bool is_pss_asked_of_all(const struct totals *totals)
{
	const struct field *pss = totals->schema->adder.pss;

	for (uint32_t slot = 0; pss && slot < totals->group_of.count; slot++)
		if (totals->group_of.at[slot] != NONE &&
		    table_status(totals->members, slot, pss->group) == STATUS_UNASKED)
			return false;
	return true;
}

static bool filters_move_alone(const struct totals *totals)
{
	return filter_moves_alone(totals->scope) || filter_moves_alone(totals->filter);
}

/* Begins a frame of the totals' store, for the one that the members' has now. */
static bool regroup(struct totals *totals)
{
	const struct table *members = totals->members;
	const struct store *store = members->store;
	uint32_t last = totals->frame;
	bool follows = last && store->frame == last + 1;
	bool all = !follows || store->shared_stamp >= last || filters_move_alone(totals);

	store_begin_frame(totals->store, store->now, store->interval);
	/* None is lazy: `count` is as new as the frame. */
	totals->store->knows_lazy_groups = true;
	if (!follows || store->shared_stamp == store->frame)
		totals->store->shared_stamp = totals->store->frame;
	totals->frame = store->frame;
	totals->sums.count = 0;
	map_clear(&totals->remembered);
	totals->group_of.count = MIN(totals->group_of.count, members->slot_count);
	while (totals->group_of.count < members->slot_count)
		ARRAY_PUSH(totals->group_of, NONE);
	/* What changed in the last frame had a rate then, which a filter may now find to be zero.
	 */
	for (uint32_t slot = 0; slot < members->slot_count; slot++)
		if (all || members->stamps[slot] >= last)
			place(totals, slot, members->stamps[slot] > last, follows);
	gather(totals, follows);
	store_vectors(totals);
	totals->has_pss = is_pss_asked_of_all(totals);
	return follows;
}

void totals_update(struct totals *totals)
{
	if (totals->frame == totals->members->store->frame)
		return;
	totals_schema_follow(totals->schema);
	totals->store->host = totals->members->store->host;
	/* A computed table is on no tape. */
	totals->past.tape = totals->members->def->computed ? NULL : totals->members_past->tape;
	totals->past.at = totals->members_past->at;
	bool had_pss = totals->has_pss;
	bool continues = regroup(totals) && totals->has_pss == had_pss;

	/* What is made from the past is made again from the tape. */
	if (!continues && totals->past.tape)
		windows_restart(totals->windows);
	windows_advance(totals->windows);
	if (continues)
		series_advance(&totals->series, totals->store);
	else
		series_cache_free(&totals->series);
}

void totals_invalidate(struct totals *totals)
{
	totals->frame = 0;
}

static void open_store(struct totals *totals)
{
	totals->store = store_new(totals->schema->schema);
	totals->store->add_up = answer;
	totals->store->add_up_buckets = answer_buckets;
	totals->store->totals = totals;
	totals->table = &totals->store->tables[0];
}

static void close_store(struct totals *totals)
{
	store_free(totals->store);
	free(totals->group_of.at);
	free(totals->grouped.at);
	free(totals->ranges.at);
	free(totals->sums.at);
	map_free(&totals->remembered);
}

struct totals *totals_twin_new(const struct totals *totals, const struct table *members)
{
	struct totals *twin = mem_zero(1, sizeof(*twin));

	*twin = (struct totals){ .schema = totals->schema, .members = members, .present = totals };
	open_store(twin);
	twin->store->host = members->store->host;
	return twin;
}

void totals_twin_update(struct totals *twin, const bool *admitted)
{
	twin->admitted = admitted;
	totals_invalidate(twin);
	regroup(twin);
	twin->admitted = NULL;
}

void totals_twin_free(struct totals *twin)
{
	close_store(twin);
	free(twin);
}

/* The same totals, of a store that plays the tape. */
struct review {
	struct totals totals;
	struct windows *windows; /* of the members, for a filter that looks back */
	uint64_t from;
	const struct playing *playing;
};

static bool review_frame(void *context, const struct store *store, uint64_t at)
{
	struct review *review = context;

	(void)store;
	windows_advance(review->windows);
	if (at < review->from)
		return true;
	regroup(&review->totals);
	return review->playing->visit(review->playing->context, review->totals.store, at);
}

static void review_past(const struct playhead *past, uint64_t from, const struct playing *playing)
{
	const struct totals *totals = (const struct totals *)past;
	uint32_t table = totals->members->def->index;
	int64_t span = windows_span(totals->windows);
	struct store *store = store_new(totals->members->store->schema);
	struct playhead no_past = { .at = NOWHERE };
	struct review review = {
		.totals = { .schema = totals->schema,
			    .members = &store->tables[table],
			    .scope = totals->scope,
			    .filter = totals->filter,
			    .present = totals },
		.windows = windows_new(store, &no_past, span),
		.from = from,
		.playing = playing,
	};

	open_store(&review.totals);
	filter_keep_windows(totals->filter, review.windows, review.totals.members);
	filter_keep_windows(totals->scope, review.windows, review.totals.members);
	if (filters_move_alone(totals))
		from = tape_move(past->tape, from, -span);
	tape_play(past->tape, store, NOWHERE, from, past->at,
		  &(struct playing){ &(struct row_choice){ .whole = mask_of(table) }, review_frame,
				     &review });
	close_store(&review.totals);
	windows_free(review.windows);
	store_free(store);
}

struct totals *totals_new(const struct table *members, const struct field *by,
			  const struct playhead *past, int64_t window, struct error *error)
{
	struct totals_schema *schema = totals_schema_new(members->def, by, error);

	if (!schema)
		return NULL;
	struct totals *totals = mem_zero(1, sizeof(*totals));

	totals->past = (struct playhead){ .at = NOWHERE, .review = review_past };
	totals->schema = schema;
	totals->members = members;
	totals->members_past = past;
	open_store(totals);
	totals->windows = windows_new(totals->store, &totals->past, window);
	return totals;
}

void totals_free(struct totals *totals)
{
	if (!totals)
		return;
	windows_free(totals->windows);
	series_cache_free(&totals->series);
	close_store(totals);
	totals_schema_free(totals->schema);
	filter_free(totals->scope);
	filter_free(totals->filter);
	free(totals);
}

void totals_demand(const struct totals *totals, struct demand *demand)
{
	const struct table_def *members = totals->members->def;

	demand_field(demand, members, totals->schema->adder.by, REACH_ALL);
	filter_demand(totals->scope, members, demand);
	filter_demand(totals->filter, members, demand);
}

void totals_demand_figure(struct totals *totals, const struct selector *figure, bool compared,
			  struct demand *demand)
{
	struct adder *adder = &totals->schema->adder;
	const struct field *origin = totals->schema->origins.at[figure->field->index];
	bool is_memory = totals_is_memory(totals->schema, figure->field);

	if (!origin)
		return;
	adder_demand(adder, origin, demand);
	demand_timing(demand, figure);
	if (is_memory)
		adder_demand_pss(adder, demand);
	/* Reading the memory of every process at every sample would cost too much. */
	else if (compared && origin != adder->pss)
		demand_compared(demand, adder->table, origin);
}
