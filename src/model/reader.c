#include "model/reader.h"

#include <errno.h>
#include <string.h>

#include "model/bounds.h"
#include "model/readings.h"
#include "model/value.h"
#include "os/clock.h"

struct group_ref group_of(struct store *store, const struct group_spec *spec)
{
	const struct table_def *table = schema_table(store->schema, spec->table);
	uint32_t index = table ? schema_group(table, spec->name) : NONE;

	/* The sampler looks for this after `open`, so that the handle is never used. */
	if (index == NONE) {
		store->schema->broken = true;
		error_set(&store->schema->problem, _("the group '%s/%s' was not declared"),
			  spec->table, spec->name);
		return (struct group_ref){ 0 };
	}
	const struct group_def *def = &table->groups.at[index];

	return (struct group_ref){ &store->tables[table->index], index, def->first_field,
				   def->field_count };
}

uint32_t group_add_field(struct group_ref *group, const struct field_spec *spec)
{
	if (!schema_add_extra(group->table->store->schema, group->table->def->index, spec))
		return NONE;
	return group->field_count++;
}

bool group_wanted(const struct group_ref *group, const struct sample *sample)
{
	return mask_has(demand_groups(&sample->demand->tables[group->table->def->index]),
			group->index);
}

bool row_is_shown(const struct sample *sample, const struct table *table, uint32_t slot)
{
	const struct table_demand *wanted = &sample->demand->tables[table->def->index];

	for (size_t i = 0; i < wanted->shown.count; i++)
		if (wanted->shown.at[i] == table->rows[slot].id)
			return true;
	return false;
}

int64_t sample_time(const struct sample *sample)
{
	return sample->root->real_proc ? clock_boot() : sample->store->now.boot;
}

bool sample_is_live(const struct sample *sample)
{
	return !sample->root->path;
}

struct slow_pool *sample_slow_pool(const struct sample *sample)
{
	return sample->root->real_proc ? sample->store->slow : NULL;
}

bool sample_saw_start(const struct sample *sample, int64_t start, int64_t precision)
{
	const struct store *store = sample->store;

	return store->interval && start > store->now.boot - store->interval - precision &&
	       start < sample_time(sample) + precision;
}

uint32_t row_add(struct table *table, enum birth birth)
{
	return table_insert(table, table->last_id + 1, birth);
}

uint32_t row_only(struct table *table)
{
	return table->row_count ? table_next(table, 0) : row_add(table, BORN_UNSEEN);
}

uint64_t row_key_number(const struct table *table, uint32_t slot)
{
	const struct field *key = table->def->key;

	return key && !field_is_blob(key) ? table_number(table, slot, key->index) : MISSING;
}

const char *row_key_text(const struct table *table, uint32_t slot)
{
	return value_text(table, slot, table->def->key);
}

void group_confirm(const struct group_ref *group, uint32_t slot, int64_t time)
{
	int64_t *read_at = group->table->groups[group->index].read_at;

	if (read_at && read_at[slot] < time)
		read_at[slot] = time;
}

void row_confirm(struct table *table, uint32_t slot, int64_t time)
{
	for (uint32_t i = 0; i < table->def->groups.count; i++)
		group_confirm(&(struct group_ref){ .table = table, .index = i }, slot, time);
}

void values_clear(uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = MISSING;
}

/*
 * Carries a 32-bit counter on from `old`, whose low half is the last raw value. A fall is a wrap
 * if that makes it a step of less than half the range, and otherwise a reset.
 */
static uint64_t extend(uint64_t old, uint64_t raw)
{
	if (old == MISSING || raw > UINT32_MAX)
		return raw;
	uint32_t step = (uint32_t)raw - (uint32_t)old;

	return raw >= (uint32_t)old || step <= INT32_MAX ? old + step : raw;
}

/*
 * Whether a counter's move from `old` is growth. Some drivers report zero for a while and then
 * their old total again: neither the fall nor the way back up is traffic. The way back may come
 * with a reading that follows a missing one.
 */
static bool is_growth(struct table *table, uint32_t slot, const struct field *field, uint64_t old,
		      uint64_t now)
{
	struct column *column = &table->columns[field->index];

	if (old != MISSING && now < old) {
		if (!column->fell_from)
			column->fell_from = mem_zero(table->slot_cap, sizeof(uint64_t));
		column->fell_from[slot] = field->spec.flags & FIELD_32BIT ? (uint32_t)old : old;
		return false;
	}
	if (!now || !column->fell_from || !column->fell_from[slot])
		return true;
	bool rebound = now >= column->fell_from[slot];

	column->fell_from[slot] = 0;
	return !rebound;
}

/* What a program publishes in an open group may mean anything, so it has no bounds. */
static bool has_bounds(const struct table *table, const struct field *field)
{
	return field->index < schema_first_extra(table->def);
}

static bool is_false_level(const struct table *table, const struct field *field, uint64_t now)
{
	return has_bounds(table, field) && !bounds_allow_level(&field->spec, now);
}

/* Whether it gained more than it can in its group's interval and `extra` nanoseconds. */
static bool gained_too_much(const struct table *table, uint32_t slot, const struct field *field,
			    uint64_t gain, int64_t extra)
{
	return gain && has_bounds(table, field) &&
	       !bounds_allow_gain(&field->spec, gain,
				  table->groups[field->group].elapsed[slot] + extra);
}

/* What its reader last put. That is more than is stored if false gains have been left out. */
static uint64_t number_as_read(const struct table *table, uint32_t slot, uint32_t field)
{
	const uint64_t *as_read = table->columns[field].as_read;
	uint64_t stored = table_number(table, slot, field);

	return as_read && stored != MISSING ? MAX(as_read[slot], stored) : stored;
}

static void store_counter(struct table *table, uint32_t slot, uint32_t field, uint64_t as_read,
			  uint64_t false_part, bool continues)
{
	struct column *column = &table->columns[field];

	if (false_part && !column->as_read)
		column->as_read = mem_zero(table->slot_cap, sizeof(uint64_t));
	if (column->as_read)
		column->as_read[slot] = false_part ? as_read : 0;
	table_set_number(table, slot, field, as_read - false_part, continues);
}

/* A false gain stays out of the total until the counter falls, which may be the jump's undoing. */
static void put_counter(struct table *table, uint32_t slot, const struct field *field, uint64_t old,
			uint64_t now, int64_t lateness)
{
	uint64_t gain = old != MISSING && now > old ? now - old : 0;
	bool wobbles = field->spec.flags & FIELD_WOBBLES;
	bool continues = wobbles || is_growth(table, slot, field, old, now);
	uint64_t false_part = gain ? old - table_number(table, slot, field->index) : 0;

	if (continues && gained_too_much(table, slot, field, gain, 0)) {
		continues = false;
		if (gained_too_much(table, slot, field, gain, lateness))
			false_part += gain;
	}
	store_counter(table, slot, field->index, now, false_part, continues);
}

static void put_number(struct table *table, uint32_t slot, const struct field *field, uint64_t now,
		       int64_t lateness)
{
	uint64_t old = number_as_read(table, slot, field->index);

	if (field->spec.flags & FIELD_32BIT)
		now = extend(old, now);
	if (now == old)
		return;
	if (is_false_level(table, field, now))
		now = MISSING;
	if (field->spec.kind == KIND_COUNTER && now != MISSING)
		put_counter(table, slot, field, old, now,
			    field->spec.flags & FIELD_BOOKED_LATE ? lateness : 0);
	else
		table_set_number(table, slot, field->index, now, true);
}

static void note_time(const struct group_ref *group, uint32_t slot, int64_t time)
{
	struct table *table = group->table;
	struct group_column *column = &table->groups[group->index];
	const struct store *store = table->store;

	if (!column->read_at)
		column->read_at = mem_zero(table->slot_cap, sizeof(int64_t));
	int64_t since = table->rows[slot].birth == BORN_EARLIER ? column->read_at[slot]
								: store->now.boot - store->interval;

	table_set_elapsed(table, slot, group->index, time - since);
	column->read_at[slot] = time;
}

void group_put_late(const struct group_ref *group, uint32_t slot, int64_t time,
		    const uint64_t *values, int64_t lateness)
{
	const struct field *fields = &group->table->def->fields.at[group->first_field];

	table_set_status(group->table, slot, group->index, STATUS_OK);
	if (group->table->def->groups.at[group->index].has_counters)
		note_time(group, slot, time);
	readings_note(group->table, slot, group->index, time);
	for (uint32_t i = 0; i < group->field_count; i++)
		if (!fields[i].formula && !field_is_blob(&fields[i]))
			put_number(group->table, slot, &fields[i], values[i], lateness);
}

void group_put(const struct group_ref *group, uint32_t slot, int64_t time, const uint64_t *values)
{
	group_put_late(group, slot, time, values, 0);
}

void group_put_text(const struct group_ref *group, uint32_t slot, uint32_t field, const char *text)
{
	table_set_blob(group->table, slot, group->first_field + field, text,
		       text ? strlen(text) : 0, true);
}

void group_put_vector(const struct group_ref *group, uint32_t slot, uint32_t field,
		      uint64_t *values, size_t count)
{
	uint32_t index = group->first_field + field;
	const struct blob *old = table_blob(group->table, slot, index);

	if (group->table->def->fields.at[index].spec.flags & FIELD_32BIT)
		for (size_t i = 0; i < count; i++)
			values[i] = extend(blob_element(old, i), values[i]);
	table_set_blob(group->table, slot, index, count ? values : NULL, count * sizeof(*values),
		       true);
}

void group_put_histogram(const struct group_ref *group, uint32_t slot, uint32_t field,
			 const struct histogram *totals)
{
	if (totals && totals->length > BUCKET_LIMIT)
		totals = NULL;
	histogram_put(group->table, slot, group->first_field + field, totals);
}

void group_restart(const struct group_ref *group, uint32_t slot)
{
	struct table *table = group->table;

	for (uint32_t i = group->first_field; i < group->first_field + group->field_count; i++) {
		const struct field *field = &table->def->fields.at[i];
		const struct blob *vector =
			field_has_numbers(field) ? table_blob(table, slot, i) : NULL;

		if (field->spec.kind == KIND_COUNTER)
			store_counter(table, slot, i, number_as_read(table, slot, i), 0, false);
		else if (vector)
			table_set_blob(table, slot, i, vector->data, vector->size, false);
	}
}

void group_fail(const struct group_ref *group, uint32_t slot, int problem)
{
	enum status status = STATUS_FAILED;

	if (problem == EACCES || problem == EPERM)
		status = STATUS_DENIED;
	else if (problem == ENOENT || problem == EOPNOTSUPP)
		status = STATUS_UNSUPPORTED;
	group->table->groups[group->index].rows_read++;
	table_set_status(group->table, slot, group->index, status);
}

uint64_t group_number(const struct group_ref *group, uint32_t slot, uint32_t field)
{
	return number_as_read(group->table, slot, group->first_field + field);
}

uint64_t group_gain(const struct group_ref *group, uint32_t slot, uint32_t field)
{
	uint64_t gain;

	return table_delta(group->table, slot, group->first_field + field, 0, &gain) ? gain
										     : MISSING;
}

void group_withhold_rate(const struct group_ref *group, uint32_t slot, uint32_t field)
{
	uint32_t index = group->first_field + field;

	table_set_number(group->table, slot, index, table_number(group->table, slot, index), false);
}

void group_reject_gain(const struct group_ref *group, uint32_t slot, uint32_t field)
{
	uint32_t index = group->first_field + field;
	uint64_t gain = group_gain(group, slot, field), as_read = group_number(group, slot, field);

	if (gain == MISSING)
		return;
	uint64_t before = table_number(group->table, slot, index) - gain;

	store_counter(group->table, slot, index, as_read, as_read - before, false);
}
