#include "model/histogram.h"

#include <math.h>

#include "model/store.h"

/*
 * A stored histogram is a vector: the sum, then each bucket's bound and the count up to that bound.
 * Counts that were read a moment apart only ever rise in that form; those of single buckets do not.
 */
#define BOUND_AT(bucket) (1 + 2 * (bucket))
#define COUNT_AT(bucket) (2 + 2 * (bucket))

void histogram_put(struct table *table, uint32_t slot, uint32_t field,
		   const struct histogram *totals)
{
	uint64_t words[BOUND_AT(BUCKET_LIMIT)], count = 0;
	size_t length = totals ? totals->length : 0;

	words[0] = length ? real_to_bits(totals->sum) : 0;
	for (size_t i = 0; i < length; i++) {
		words[BOUND_AT(i)] = real_to_bits(totals->buckets[i].upper);
		words[COUNT_AT(i)] = count += totals->buckets[i].count;
	}
	table_set_blob(table, slot, field, length ? words : NULL, BOUND_AT(length) * sizeof(*words),
		       true);
}

static bool is_added_up(const struct table *table, uint32_t field)
{
	return table->def->fields.at[field].added_up;
}

static bool add_up(const struct table *table, uint32_t slot, uint32_t field, bool running,
		   struct histogram *sum)
{
	return table->store->add_up_buckets(table->store->totals, slot,
					    &table->def->fields.at[field], running, sum);
}

bool histogram_totals(const struct table *table, uint32_t slot, uint32_t field,
		      struct histogram *totals)
{
	if (is_added_up(table, field))
		return add_up(table, slot, field, true, totals);
	const struct blob *stored = table_blob(table, slot, field);
	size_t words = blob_length(stored);
	uint64_t below = 0;

	if (words < BOUND_AT(1) || words > BOUND_AT(BUCKET_LIMIT))
		return false;
	totals->sum = real_of_bits(stored->data[0]);
	totals->length = (words - 1) / 2;
	for (size_t i = 0; i < totals->length; i++) {
		uint64_t count = MAX(stored->data[COUNT_AT(i)], below);

		totals->buckets[i] =
			(struct bucket){ real_of_bits(stored->data[BOUND_AT(i)]), count - below };
		below = count;
	}
	return true;
}

/* One empty bucket without a bound, and no sum. Other small totals are a source's real ones. */
static bool is_blank(const struct blob *stored)
{
	return blob_length(stored) == BOUND_AT(1) && !stored->data[0] &&
	       !stored->data[COUNT_AT(0)] && stored->data[BOUND_AT(0)] == real_to_bits(INFINITY);
}

bool histogram_gain(const struct table *table, uint32_t slot, uint32_t field,
		    struct histogram *gain)
{
	if (is_added_up(table, field))
		return add_up(table, slot, field, false, gain);
	const struct blob *now = table_blob(table, slot, field);
	const struct change *change = table_change(table, slot, field);
	const struct blob *old = change ? change->old.blob : now;
	size_t words = blob_length(now);
	uint64_t below = 0;

	if (!table->store->interval || table->rows[slot].birth == BORN_UNSEEN ||
	    words < BOUND_AT(1) || words > BOUND_AT(BUCKET_LIMIT))
		return false;
	bool from_zero = table->rows[slot].birth == BORN_FROM_ZERO || is_blank(old);

	if (!from_zero && blob_length(old) != words)
		return false;
	gain->sum = real_of_bits(now->data[0]) - (from_zero ? 0 : real_of_bits(old->data[0]));
	gain->length = (words - 1) / 2;
	for (size_t i = 0; i < gain->length; i++) {
		uint64_t count = now->data[COUNT_AT(i)];
		uint64_t before = from_zero ? 0 : old->data[COUNT_AT(i)];

		if (count < before ||
		    (!from_zero && now->data[BOUND_AT(i)] != old->data[BOUND_AT(i)]))
			return false;
		count = MAX(count - before, below);
		gain->buckets[i] =
			(struct bucket){ real_of_bits(now->data[BOUND_AT(i)]), count - below };
		below = count;
	}
	return true;
}

uint64_t histogram_count(const struct histogram *histogram)
{
	uint64_t count = 0;

	for (size_t i = 0; i < histogram->length; i++)
		count += histogram->buckets[i].count;
	return count;
}

uint32_t histogram_quantile(const struct histogram *histogram, double share)
{
	/* The margin keeps rounding from moving an exact tie up by one bucket. */
	double wanted = share * (double)histogram_count(histogram) * (1 - 1e-12);
	uint64_t count = 0;

	for (uint32_t i = 0; i < histogram->length; i++) {
		count += histogram->buckets[i].count;
		if (count && (double)count >= wanted)
			return i;
	}
	return NONE;
}

bool histogram_merge(struct histogram *histogram, const struct histogram *more)
{
	if (histogram->length != more->length)
		return false;
	for (size_t i = 0; i < more->length; i++)
		if (histogram->buckets[i].upper != more->buckets[i].upper)
			return false;
	for (size_t i = 0; i < more->length; i++)
		histogram->buckets[i].count += more->buckets[i].count;
	histogram->sum += more->sum;
	return true;
}

bool histogram_add(struct histogram *sum, const struct histogram *part)
{
	if (histogram_count(sum))
		return !histogram_count(part) || histogram_merge(sum, part);
	if (histogram_count(part) || part->length > sum->length)
		*sum = *part;
	return true;
}
