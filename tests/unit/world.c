#include "world.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "world_extras.h"

enum { LANE_LIMIT = 6, NARROW_SCALE = 1000, NAME_SIZE = 200 };
enum { ABOUT_ID, ABOUT_PARENT, ABOUT_NAME, ABOUT_LEVEL, ABOUT_SIZE, ABOUT_FIELDS };
enum { FLOW_BYTES, FLOW_NARROW, FLOW_WOBBLY, FLOW_COUNTERS };
enum { GROUP_ABOUT, GROUP_FLOW, GROUP_LANES };

static const struct field_spec host_fields[] = {
	GAUGE("total", "TOTAL", UNIT_BYTES, ""),
	COUNTER("ticks", "TICKS", UNIT_COUNT, ""),
};
static const struct field_spec about_fields[] = {
	NUMBER("id", "ID", 5, "A key"),
	REFERENCE("parent", "PARENT", "item", ""),
	TEXT("name", "NAME", 12, ""),
	NUMBER("level", "LEVEL", 3, "", .flags = FIELD_SIGNED),
	GAUGE("size", "SIZE", UNIT_MEAN, "", .decimals = 2),
	DERIVED("load", "LOAD", UNIT_PCT, "100 * size / host.total", ""),
	DERIVED("pace", "PACE", UNIT_MEAN, "size * delta(host.ticks)", ""),
};
static const struct field_spec flow_fields[] = {
	COUNTER("bytes", "BYTES", UNIT_BYTES, ""),
	COUNTER("narrow", "NARROW", UNIT_NS, "", .flags = FIELD_32BIT, .scale = NARROW_SCALE),
	COUNTER("wobbly", "WOBBLY", UNIT_COUNT, "", .flags = FIELD_WOBBLES),
};
static const struct field_spec lane_fields[] = {
	VECTOR("lanes", "LANE", UNIT_COUNT, "", .flags = FIELD_32BIT),
};
static const struct group_spec host_group = GROUP("host", "main", host_fields, NULL);
static const struct group_spec item_groups[] = {
	GROUP("item", "about", about_fields, NULL),
	GROUP("item", "flow", flow_fields, NULL),
	GROUP("item", "lanes", lane_fields, NULL),
};

struct counter {
	uint64_t raw;    /* what the machine reports */
	uint64_t hidden; /* the true total, while it reports zero */
	bool was_reset;
	uint64_t value, gain; /* what the store must say; either may be MISSING */
};

struct reading {
	enum status status;
	int64_t read_at, elapsed;
	struct counter counters[LANE_LIMIT];
};

struct item {
	uint64_t row; /* 0 if there is no such item now */
	uint64_t about[ABOUT_FIELDS];
	bool named;
	char name[NAME_SIZE];
	struct reading flow, lanes;
};

struct world_options world_options;
static bool with_extras;

static struct {
	struct item items[WORLD_LIMIT];
	uint64_t total, ticks, ticks_gain, last_row;
	int64_t now, interval;
} world;

static void grow(struct counter *counter, uint64_t gain, uint64_t mask)
{
	bool known = counter->value != MISSING;

	counter->raw = (counter->raw + gain) & mask;
	counter->value = known ? counter->value + gain : counter->raw;
	counter->gain = known ? gain : MISSING;
}

static void jump(struct counter *counter, uint64_t raw)
{
	counter->raw = counter->value = raw;
	counter->gain = MISSING;
}

static void move(struct counter *counter, bool narrow)
{
	uint64_t mask = narrow ? UINT32_MAX : UINT64_MAX;
	/* From the upper half of its range, a narrow counter's reset looks like a wrap. */
	bool can_fall = counter->value != MISSING && counter->raw > 10000 &&
			(!narrow || counter->raw <= INT32_MAX);

	if (counter->hidden && random_chance(50)) {
		jump(counter, counter->hidden + random_below(1000));
		counter->hidden = 0;
	} else if (counter->hidden) {
		grow(counter, 0, mask);
	} else if (counter->was_reset) {
		/* Little enough not to look like a return to the old total. */
		grow(counter, 1 + random_below(1000), mask);
		counter->was_reset = false;
	} else if (can_fall && random_chance(5)) {
		jump(counter, random_below(1000));
		counter->was_reset = true;
	} else if (can_fall && !narrow && random_chance(5)) {
		counter->hidden = counter->raw;
		jump(counter, 0);
	} else {
		grow(counter, random_chance(25) ? 0 : random_below(1U << random_below(32)), mask);
	}
}

static void wobble(struct counter *counter)
{
	grow(counter, random_below(3), UINT64_MAX);
	if (!counter->raw || random_chance(70))
		return;
	counter->value = --counter->raw;
	if (counter->gain != MISSING && counter->gain)
		counter->gain--;
}

static void forget(struct counter *counter)
{
	counter->value = counter->gain = MISSING;
}

static bool fails(struct reading *reading, const struct group_ref *group, uint32_t slot)
{
	static const struct {
		int problem;
		enum status status;
	} failures[] = { { EACCES, STATUS_DENIED },
			 { ENOENT, STATUS_UNSUPPORTED },
			 { EIO, STATUS_FAILED } };
	size_t which = random_below(40);

	if (which >= COUNT_OF(failures))
		return false;
	group_fail(group, slot, failures[which].problem);
	reading->status = failures[which].status;
	for (int i = 0; i < LANE_LIMIT; i++)
		forget(&reading->counters[i]);
	return true;
}

/* Frames carry times in whole microseconds. */
static int64_t read_now(struct reading *reading)
{
	int64_t time = world.now + (int64_t)random_below(5000) * NS_PER_US;

	reading->status = STATUS_OK;
	reading->elapsed = time - reading->read_at;
	return reading->read_at = time;
}

static uint64_t report(struct counter *counter)
{
	/* Only a fall to zero that was seen can tell a return from a burst. */
	bool just_fell = counter->hidden && counter->gain == MISSING;

	if (just_fell || !random_chance(3))
		return counter->raw;
	forget(counter);
	return MISSING;
}

static void read_flow(struct reading *flow, const struct group_ref *group, uint32_t slot)
{
	uint64_t values[FLOW_COUNTERS];

	if (fails(flow, group, slot))
		return;
	move(&flow->counters[FLOW_BYTES], false);
	move(&flow->counters[FLOW_NARROW], true);
	wobble(&flow->counters[FLOW_WOBBLY]);
	for (int i = 0; i < FLOW_COUNTERS; i++)
		values[i] = report(&flow->counters[i]);
	group_put(group, slot, read_now(flow), values);
}

static void read_lanes(struct reading *lanes, const struct group_ref *group, uint32_t slot)
{
	size_t count = random_chance(80) ? LANE_LIMIT - 2 : random_below(LANE_LIMIT + 1);
	uint64_t values[LANE_LIMIT];

	if (fails(lanes, group, slot))
		return;
	for (size_t i = 0; i < LANE_LIMIT; i++) {
		move(&lanes->counters[i], true);
		values[i] = report(&lanes->counters[i]);
		if (i >= count)
			forget(&lanes->counters[i]);
	}
	group_put(group, slot, read_now(lanes), values);
	group_put_vector(group, slot, 0, values, count);
}

static void rename_item(struct item *item)
{
	static const char letters[] = "aAbB019 \n\033\377";
	size_t len = random_below(random_chance(3) ? NAME_SIZE : 4);

	item->named = random_chance(85);
	for (size_t i = 0; i < len; i++)
		item->name[i] = letters[random_below(sizeof(letters) - 1)];
	/* One of a few long names, which rows share. */
	if (random_chance(10))
		memset(item->name, 'a' + (int)random_below(3), len = 64);
	item->name[len] = '\0';
}

static void read_about(struct item *item, const struct group_ref *group, uint32_t slot)
{
	if (random_chance(30))
		rename_item(item);
	item->about[ABOUT_ID] = (uint64_t)(item - world.items);
	item->about[ABOUT_PARENT] =
		random_chance(10) ? MISSING : random_below(world_options.items + 2);
	item->about[ABOUT_LEVEL] = random_below(7) - 3;
	item->about[ABOUT_SIZE] = random_chance(10) ? MISSING : random_below(500);
	group_put(group, slot, world.now, item->about);
	group_put_text(group, slot, ABOUT_NAME, item->named ? item->name : NULL);
}

static void begin_reading(struct reading *reading, bool from_zero)
{
	*reading = (struct reading){ .read_at = world.now - world.interval };
	for (int i = 0; i < LANE_LIMIT && !from_zero; i++) {
		reading->counters[i].raw = random_below(UINT32_MAX);
		forget(&reading->counters[i]);
	}
}

static void skip_reading(struct reading *reading)
{
	for (int i = 0; i < LANE_LIMIT; i++) {
		if (reading->status != STATUS_OK)
			forget(&reading->counters[i]);
		else if (reading->counters[i].value != MISSING)
			reading->counters[i].gain = 0;
	}
}

static void read_item(struct item *item, const struct group_ref *groups, bool born)
{
	uint32_t slot = table_find(groups->table, item->row);

	if (!born && random_chance(10)) {
		int64_t time = world.now - world.interval;

		row_confirm(groups->table, slot, time);
		item->flow.read_at = MAX(item->flow.read_at, time);
		item->lanes.read_at = MAX(item->lanes.read_at, time);
	}
	if (born || random_chance(world_options.active / 2))
		read_about(item, &groups[GROUP_ABOUT], slot);
	if (random_chance(born ? 80 : world_options.active))
		read_flow(&item->flow, &groups[GROUP_FLOW], slot);
	else
		skip_reading(&item->flow);
	if (random_chance(born ? 80 : world_options.active))
		read_lanes(&item->lanes, &groups[GROUP_LANES], slot);
	else
		skip_reading(&item->lanes);
}

static void live_and_die(struct item *item, const struct group_ref *groups)
{
	struct table *table = groups->table;
	bool allowed = item - world.items < world_options.items;

	if (item->row && (!allowed || random_below(1000) < world_options.active)) {
		table_remove(table, table_find(table, item->row));
		item->row = 0;
	}
	while (!item->row && allowed && random_chance(70)) {
		bool from_zero = world.interval && random_chance(50);
		uint32_t slot = row_add(table, from_zero ? BORN_FROM_ZERO : BORN_UNSEEN);

		*item = (struct item){ .row = table->rows[slot].id };
		CHECK(item->row > world.last_row, "row ID %ju came again", (uintmax_t)item->row);
		world.last_row = item->row;
		begin_reading(&item->flow, from_zero);
		begin_reading(&item->lanes, from_zero);
		read_item(item, groups, true);
		if (random_chance(90))
			return;
		table_remove(table, slot);
		item->row = 0;
	}
	if (item->row)
		read_item(item, groups, false);
}

static bool sample_world(void *state, const struct sample *sample, struct error *error)
{
	struct group_ref host = group_of(sample->store, &host_group), groups[COUNT_OF(item_groups)];

	(void)state, (void)error;
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		groups[i] = group_of(sample->store, &item_groups[i]);
	if (random_chance(5))
		world.total = random_below(8);
	world.ticks_gain = random_chance(10) ? random_below(5) : 0;
	world.ticks += world.ticks_gain;
	group_put(&host, row_only(host.table), world.now, (uint64_t[]){ world.total, world.ticks });
	for (size_t i = 0; i < WORLD_LIMIT; i++)
		live_and_die(&world.items[i], groups);
	if (with_extras)
		world_extras_sample(sample->store);
	return true;
}

static void declare_world(struct schema *schema)
{
	schema_add_table(schema, &(struct table_spec)TABLE("host", NULL));
	schema_add_table(schema, &(struct table_spec){ .name = "item",
						       .title = "Items",
						       .help = "Made up",
						       .key = "id",
						       .label = "name",
						       .activity = "bytes:rate",
						       .sort = "size",
						       .columns = "id name",
						       .pane = 2 });
	schema_add_group(schema, "world", &host_group);
	for (size_t i = 0; i < COUNT_OF(item_groups); i++)
		schema_add_group(schema, "world", &item_groups[i]);
	schema_add_group(schema, "world", &world_extra_group);
}

static void *open_world(struct store *store)
{
	return store;
}

static void close_world(void *state)
{
	(void)state;
}

const struct reader world_reader = {
	.name = "world",
	.declare = declare_world,
	.open = open_world,
	.sample = sample_world,
	.close = close_world,
};

void world_open(struct rig *rig, uint64_t seed, struct world_options options)
{
	random_seed(seed);
	memset(&world, 0, sizeof(world));
	world.total = 5;
	world_options = options;
	with_extras = false;
	rig_open(rig, (const struct reader *[]){ &world_reader, NULL });
}

void world_add_extras(void)
{
	with_extras = true;
}

void world_step(struct rig *rig)
{
	int64_t interval = random_chance(2) ? 0 : (10000 + random_below(3000000)) * NS_PER_US;

	world.interval = world.now ? interval : 0;
	world.now = rig->uptime + interval;
	rig_step(rig, interval);
}

static double number_of(uint64_t stored)
{
	return stored == MISSING ? NAN : (double)stored;
}

static void expect(const struct table *table, uint32_t slot, struct selector selector,
		   double expected)
{
	struct value value = value_of(table, slot, &selector);

	CHECK(same_number(value_number(&value), expected),
	      "at %jd, row %ju: %s[%u] with op %d is %.17g, not %.17g", (intmax_t)world.now,
	      (uintmax_t)table->rows[slot].id, selector.field->spec.name, selector.element,
	      selector.op, value_number(&value), expected);
}

static void check_counter(const struct table *table, uint32_t slot, const char *name,
			  const struct reading *reading, uint32_t index, bool timed)
{
	const struct counter *counter = &reading->counters[index];
	const struct field *field = schema_field(table->def, name);
	double scale = strcmp(name, "narrow") ? 1 : NARROW_SCALE;
	double gain = timed ? number_of(counter->gain) * scale : NAN;
	struct selector value = { field, OP_VALUE, index, OVER_NOW };

	expect(table, slot, value, number_of(counter->value) * scale);
	expect(table, slot, (struct selector){ field, OP_DELTA, index, OVER_NOW }, gain);
	expect(table, slot, (struct selector){ field, OP_RATE, index, OVER_NOW },
	       gain > 0 ? gain / ((double)reading->elapsed / 1e9) : gain);
	assert_int_equal(table_status(table, slot, field->group), reading->status);
	if (counter->value == MISSING)
		assert_int_equal(value_of(table, slot, &value).why, reading->status);
}

static void check_item(const struct table *table, const struct item *item, bool timed)
{
	uint32_t slot = table_find(table, item->row);
	double size = number_of(item->about[ABOUT_SIZE]) / 100;
	const struct {
		const char *name;
		double expected;
	} gauges[] = {
		{ "id", number_of(item->about[ABOUT_ID]) },
		{ "parent", number_of(item->about[ABOUT_PARENT]) },
		{ "level", (double)(int64_t)item->about[ABOUT_LEVEL] },
		{ "size", size },
		{ "load", world.total ? 100 * size / (double)world.total : NAN },
		{ "pace", timed ? size * (double)world.ticks_gain : NAN },
	};

	CHECK(slot != NONE, "row %ju is not there", (uintmax_t)item->row);
	for (size_t i = 0; i < COUNT_OF(gauges); i++)
		expect(table, slot,
		       (struct selector){ .field = schema_field(table->def, gauges[i].name) },
		       gauges[i].expected);

	const char *name = value_text(table, slot, table->def->label);

	CHECK(name ? item->named && !strcmp(name, item->name) : !item->named,
	      "row %ju has the wrong name", (uintmax_t)item->row);
	for (uint32_t i = 0; i < FLOW_COUNTERS; i++)
		check_counter(table, slot, flow_fields[i].name, &item->flow, i, timed);
	for (uint32_t i = 0; i < LANE_LIMIT; i++)
		check_counter(table, slot, "lanes", &item->lanes, i, timed);
}

void world_check(const struct store *store, bool timed)
{
	const struct table *table = store_table(store, "item");
	uint32_t count = 0;

	assert_int_equal(store->now.boot, world.now);
	assert_int_equal(store->interval, timed ? world.interval : 0);
	assert_string_equal(store->host.name, "fake");
	for (size_t i = 0; i < WORLD_LIMIT; i++) {
		if (!world.items[i].row)
			continue;
		check_item(table, &world.items[i], timed && world.interval);
		count++;
	}
	assert_int_equal(table->row_count, count);
	if (with_extras)
		world_extras_check(store, timed && world.interval);
}
