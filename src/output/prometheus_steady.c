#include "output/prometheus_steady.h"

#include "query/totals.h"

/* A step back is waited out. A jump back, as of idle time across a suspend, is made up for. */
static uint64_t follow_wobbler(struct steady_mark *mark, uint64_t now, bool continues)
{
	if (now + mark->offset >= mark->last)
		return now + mark->offset;
	if (now < (mark->last - mark->offset) / 2 && !continues) {
		mark->offset = 0;
		return now;
	}
	if (!continues)
		mark->offset = mark->last - now;
	return mark->last;
}

/* Whether the counter was exported in the last sample too, and yet has no gain since. */
static bool has_jumped(const struct steady_mark *mark, const struct table *table, uint32_t slot,
		       const struct field *field)
{
	struct selector gain = { .field = field, .op = OP_DELTA };

	if (field->spec.flags & FIELD_BOOKED_LATE)
		return false;
	if (!table->store->interval || !mark->frame || mark->frame + 1 != table->store->frame)
		return false;
	return value_of(table, slot, &gain).type == VALUE_MISSING;
}

/* A jump ahead is left out, and the counter goes on from where it was. A fall is a reset. */
static uint64_t follow_counter(struct steady_mark *mark, uint64_t now, bool jumped)
{
	if (now < mark->last - mark->offset)
		mark->offset = 0;
	else if (jumped)
		mark->offset = mark->last - now;
	return now + mark->offset;
}

/* A group's sum falls when a member leaves, so it goes on by what the members gain. */
static uint64_t follow_total(const struct steady_mark *mark, struct totals *totals, uint32_t slot,
			     const struct field *field)
{
	struct value gain =
		totals_sum(totals, slot, &(struct selector){ .field = field, .op = OP_DELTA })
			.known;

	if (mark->frame == totals->store->frame || gain.type == VALUE_MISSING)
		return mark->last;
	return mark->last + (gain.type == VALUE_UINT ? gain.unsigned_number : (uint64_t)gain.real);
}

static struct steady_mark *mark_of(struct steady *steady, const struct table *table, uint32_t slot)
{
	while (steady->count <= slot)
		ARRAY_PUSH(*steady, (struct steady_mark){ 0 });
	struct steady_mark *mark = &steady->at[slot];

	if (mark->row_id != table->rows[slot].id) {
		free(mark->buckets);
		*mark = (struct steady_mark){ .row_id = table->rows[slot].id };
	}
	return mark;
}

struct value steady_value(struct steady *steady, const struct table *table, uint32_t slot,
			  const struct field *field, struct value value)
{
	uint64_t delta;

	/* A sum of counters is worked out as a real number. */
	if (totals_of(table) && value.type == VALUE_REAL && value.real >= 0 && value.real < 0x1p64)
		value = (struct value){ .type = VALUE_UINT,
					.unsigned_number = (uint64_t)value.real };
	/* A scraped counter, which may have a fraction, goes on as its own program exports it. */
	if (value.type != VALUE_UINT || (field->spec.flags & FIELD_REAL && !totals_of(table)))
		return value;
	struct steady_mark *mark = mark_of(steady, table, slot);

	if (totals_of(table)) {
		if (mark->frame)
			value.unsigned_number = follow_total(mark, totals_of(table), slot, field);
	} else if (field->spec.flags & FIELD_WOBBLES) {
		bool continues =
			table->store->interval && table_delta(table, slot, field->index, 0, &delta);

		value.unsigned_number = follow_wobbler(mark, value.unsigned_number, continues);
	} else if (!value.unsigned_number && mark->last) {
		/* Some drivers report zero for a while. The next count shows if it was a reset. */
		return value_missing(STATUS_OK);
	} else {
		value.unsigned_number = follow_counter(mark, value.unsigned_number,
						       has_jumped(mark, table, slot, field));
	}
	mark->frame = table->store->frame;
	mark->last = value.unsigned_number;
	return value;
}

/* A group's goes on by what the members gain, as its counters do. New bounds are a reset. */
bool steady_histogram(struct steady *steady, const struct table *table, uint32_t slot,
		      const struct field *field, struct histogram *exported)
{
	bool is_known = histogram_totals(table, slot, field->index, exported);
	struct histogram gain;

	if (!is_known || !totals_of(table))
		return is_known;
	struct steady_mark *mark = mark_of(steady, table, slot);

	if (!mark->buckets) {
		mark->buckets = mem_zero(1, sizeof(*exported));
		*mark->buckets = *exported;
	} else if (mark->frame != table->store->frame) {
		totals_sum_buckets(totals_of(table), slot, field, false, &gain);
		if (!histogram_add(mark->buckets, &gain))
			*mark->buckets = *exported;
	}
	mark->frame = table->store->frame;
	*exported = *mark->buckets;
	return true;
}

void steady_free(struct steady *steady)
{
	for (size_t i = 0; i < steady->count; i++)
		free(steady->at[i].buckets);
	free(steady->at);
}
