#include "world_extras.h"

#include <math.h>

#include "world.h"

enum { LATE, DEPTH, WAITS, EXTRAS };

static const struct field_spec extra_fields[EXTRAS] = {
	[LATE] = COUNTER("late", "LATE", UNIT_COUNT, ""),
	[DEPTH] = GAUGE("depth", "DEPTH", UNIT_COUNT, "", .flags = FIELD_REAL),
	[WAITS] = HISTOGRAM("waits", "WAITS", UNIT_NS, ""),
};

const struct group_spec world_extra_group = { .table = "item", .name = "extra", .open = true };

static struct extras {
	uint64_t row;
	double late, late_gain, depth; /* NAN where missing */
	struct histogram totals, gain; /* with no buckets where missing */
} all[2 * WORLD_LIMIT];

static uint32_t added, slot_count;

static void start_histogram(struct histogram *totals, double first_bound)
{
	*totals = (struct histogram){ .length = 1 + random_below(5) };
	for (size_t i = 0; i < totals->length; i++)
		totals->buckets[i].upper = first_bound * exp2((double)i);
	if (totals->length > 1 && random_chance(50))
		totals->buckets[totals->length - 1].upper = INFINITY;
}

static void observe(struct extras *extras)
{
	extras->gain = extras->totals;
	extras->gain.sum = (double)random_below(1000) / 4;
	for (size_t i = 0; i < extras->gain.length; i++) {
		extras->gain.buckets[i].count = random_chance(50) ? random_below(1000) : 0;
		extras->totals.buckets[i].count += extras->gain.buckets[i].count;
	}
	extras->totals.sum += extras->gain.sum;
}

/* New bounds, a reset and a reading that follows a missing one are all gaps. */
static void move_histogram(struct extras *extras, bool from_zero)
{
	struct histogram *totals = &extras->totals;
	bool known = totals->length || from_zero;

	if (!totals->length) {
		start_histogram(totals, 0.5);
	} else if (random_chance(5)) {
		totals->buckets[0].upper -= 0.125;
		known = false;
	} else if (random_chance(5)) {
		totals->length = 0;
	} else if (random_chance(5) && totals->buckets[0].count) {
		totals->buckets[0].count = 0;
		extras->gain.length = 0;
		return;
	}
	observe(extras);
	extras->gain.length *= known;
}

static void read_row(const struct group_ref *group, uint32_t slot)
{
	const struct row *row = &group->table->rows[slot];
	struct extras *extras = &all[slot];
	bool from_zero = row->birth == BORN_FROM_ZERO;
	uint64_t values[EXTRAS];

	if (extras->row != row->id || row->birth != BORN_EARLIER)
		*extras = (struct extras){ .row = row->id, .late = from_zero ? 0 : NAN };
	extras->late_gain = isnan(extras->late) ? NAN : (double)random_below(100);
	extras->late = isnan(extras->late) ? 7 : extras->late + extras->late_gain;
	extras->depth = ((double)random_below(9) - 4) * -0.25;
	values[LATE] = (uint64_t)extras->late;
	values[DEPTH] = real_to_bits(extras->depth);
	group_put(group, slot, group->table->store->now.boot, values);
	if (added <= WAITS)
		return;
	move_histogram(extras, from_zero);
	histogram_put(group->table, slot, group->first_field + WAITS, &extras->totals);
	if (!from_zero && random_chance(5)) {
		group_restart(group, slot);
		extras->late_gain = NAN;
		extras->gain.length = 0;
	}
}

void world_extras_sample(struct store *store)
{
	struct group_ref group = group_of(store, &world_extra_group);

	added = group.field_count;
	if (added < EXTRAS && store->frame % 2 == 0) {
		assert_int_equal(group_add_field(&group, &extra_fields[added]), added);
		added++;
	}
	slot_count = group.table->slot_count;
	assert_in_range(slot_count, 0, COUNT_OF(all));
	for (uint32_t slot = 0; slot < COUNT_OF(all); slot++) {
		if (added && slot < slot_count && group.table->rows[slot].id)
			read_row(&group, slot);
		else
			all[slot].row = 0;
	}
}

static void check_histogram(const struct store *store, const struct extras *extras, bool timed)
{
	const struct table *table = store_table(store, "item");
	struct histogram gain;
	bool known = histogram_gain(table, table_find(table, extras->row),
				    schema_field(table->def, "waits")->index, &gain);

	assert_int_equal(known, timed && extras->gain.length);
	assert_number(figure(store, "item", extras->row, "waits"),
		      known && histogram_count(&extras->gain)
			      ? extras->gain.sum / (double)histogram_count(&extras->gain)
			      : NAN);
	if (!known)
		return;
	assert_number(gain.sum, extras->gain.sum);
	assert_int_equal(gain.length, extras->gain.length);
	assert_memory_equal(gain.buckets, extras->gain.buckets,
			    gain.length * sizeof(struct bucket));
}

void world_extras_check(const struct store *store, bool timed)
{
	assert_int_equal(store_table(store, "item")->def->open->field_count, added);
	for (const struct extras *extras = all; extras < all + slot_count; extras++) {
		if (!extras->row)
			continue;
		assert_number(figure(store, "item", extras->row, "late"), extras->late);
		assert_number(figure(store, "item", extras->row, "late:rate"),
			      timed ? extras->late_gain * 1e9 / (double)store->interval : NAN);
		if (added > DEPTH)
			assert_number(figure(store, "item", extras->row, "depth"), extras->depth);
		if (added > WAITS)
			check_histogram(store, extras, timed);
	}
}
