#include "readers/socket/talkers.h"

#include <string.h>

#include "model/value.h"

/* A link that is busy in bursts does not make BPF load again and again. */
#define LINGER (30 * NS_PER_SEC)
#define STRETCH (3 * NS_PER_SEC)

enum { BUSY_PCT = 70, ROWS_EACH_WAY = 3 };

static const struct table_spec talker_table = {
	.name = "talker",
	.title = N_("Talkers"),
	.help = N_("The processes with the most traffic, while a link is near its speed"),
	.key = "pid",
	.label = "comm",
	.activity = "bytes",
	.sort = "bytes",
	.columns = "pid netns@1 rx tx comm",
	.flags = TABLE_NOT_EXPORTED,
};

enum { PID, COMM, NETNS, RX, TX, STORED };

static const struct field_spec fields[] = {
	[PID] = REFERENCE("pid", "PID", "task", N_("Process ID")),
	[COMM] = TEXT("comm", "COMMAND", 16, N_("The program's short name")),
	[NETNS] = NUMBER("netns", "NETNS", 10, N_("The network namespace that its traffic is in")),
	[RX] = GAUGE("rx", "RX/s", UNIT_BYTES,
		     N_("Payload bytes received in a second, lately, but for those over loopback")),
	[TX] = GAUGE("tx", "TX/s", UNIT_BYTES,
		     N_("Payload bytes sent in a second, lately, but for those over loopback")),
	DERIVED("bytes", "TOTAL/s", UNIT_BYTES, "rx + tx", N_("Both together")),
};

static const struct group_spec group = GROUP("talker", "id", fields, "task/cpu");

void talkers_declare(struct schema *schema)
{
	schema_add_table(schema, &talker_table);
	schema_add_group(schema, socket_reader.name, &group);
}

void talkers_open(struct talkers *talkers, struct store *store)
{
	talkers->group = group_of(store, &group);
	talkers->our_links = store_table(store, "net");
	talkers->other_links = store_table(store, "link");
}

static bool some_link_is_busy(const struct table *links)
{
	const struct field *utilisation =
		links->touched.count ? schema_field(links->def, "util.pct") : NULL;

	for (size_t i = 0; i < links->touched.count; i++) {
		uint32_t slot = links->touched.at[i];
		struct value used = links->rows[slot].id ? value_of_field(links, slot, utilisation)
							 : value_missing(STATUS_OK);

		if (value_number(&used) >= BUSY_PCT)
			return true;
	}
	return false;
}

bool talkers_are_wanted(struct talkers *talkers, const struct sample *sample)
{
	int64_t now = sample->store->now.boot;

	if (!group_wanted(&talkers->group, sample) || !sample->root->own_pids)
		talkers->wanted_until = 0;
	else if (some_link_is_busy(talkers->our_links) || some_link_is_busy(talkers->other_links))
		talkers->wanted_until = now + LINGER;
	return now < talkers->wanted_until;
}

static void begin_stretch(struct talkers *talkers)
{
	talkers->lengths[OLDER_STRETCH] = talkers->lengths[NEWER_STRETCH];
	talkers->lengths[NEWER_STRETCH] = 0;
	for (size_t i = 0; i < talkers->talks.count; i++) {
		struct talk *talk = &talkers->talks.at[i];

		memcpy(talk->bytes[OLDER_STRETCH], talk->bytes[NEWER_STRETCH],
		       sizeof(*talk->bytes));
		memset(talk->bytes[NEWER_STRETCH], 0, sizeof(*talk->bytes));
	}
}

static void add_gains(struct talkers *talkers, const struct traffic_reading *reading,
		      int64_t elapsed)
{
	const struct table *tasks = reading->tasks;

	if (talkers->lengths[NEWER_STRETCH] >= STRETCH)
		begin_stretch(talkers);
	talkers->lengths[NEWER_STRETCH] += elapsed;
	while (talkers->talks.count < tasks->slot_count)
		ARRAY_PUSH(talkers->talks, (struct talk){ 0 });
	table_for_each(task, tasks) {
		const struct traffic_gain *gain = &reading->gains[task];
		struct talk *talk = &talkers->talks.at[task];

		if (talk->task != tasks->rows[task].id)
			*talk = (struct talk){ .task = tasks->rows[task].id };
		if (gain->outside[RECEIVED] || gain->outside[SENT])
			talk->netns = gain->netns;
		for (int way = 0; way < DIRECTIONS; way++)
			talk->bytes[NEWER_STRETCH][way] += gain->outside[way];
	}
}

static uint64_t rate_of(const struct talkers *talkers, uint32_t task, enum direction way)
{
	const struct talk *talk = &talkers->talks.at[task];
	uint64_t bytes = talk->bytes[OLDER_STRETCH][way] + talk->bytes[NEWER_STRETCH][way];
	int64_t length = talkers->lengths[OLDER_STRETCH] + talkers->lengths[NEWER_STRETCH];

	return (uint64_t)((double)bytes * NS_PER_SEC / (double)length);
}

static void put_row(struct talkers *talkers, const struct traffic_reading *reading, uint32_t task)
{
	const struct table *tasks = reading->tasks;
	uint32_t slot = roster_claim(&talkers->roster, talkers->group.table, tasks->rows[task].id);
	uint64_t values[STORED] = {
		[PID] = row_key_number(tasks, task),
		[NETNS] = talkers->talks.at[task].netns,
		[RX] = rate_of(talkers, task, RECEIVED),
		[TX] = rate_of(talkers, task, SENT),
	};

	if (slot == NONE)
		return;
	group_put(&talkers->group, slot, reading->time, values);
	group_put_text(&talkers->group, slot, COMM, value_text(tasks, task, tasks->def->label));
}

static bool is_among(const uint32_t *tasks, int count, uint32_t task)
{
	for (int i = 0; i < count; i++)
		if (tasks[i] == task)
			return true;
	return false;
}

/* The process with the most, apart from those that are taken; or NONE. */
static uint32_t find_most(const struct talkers *talkers, const struct table *tasks,
			  enum direction way, const uint32_t *taken, int count)
{
	uint32_t found = NONE;
	uint64_t most = 0;

	table_for_each(task, tasks) {
		uint64_t rate = rate_of(talkers, task, way);

		if (rate > most && !is_among(taken, count, task)) {
			most = rate;
			found = task;
		}
	}
	return found;
}

static void put_most(struct talkers *talkers, const struct traffic_reading *reading,
		     enum direction way)
{
	uint32_t taken[ROWS_EACH_WAY] = { 0 };

	for (int i = 0; i < ROWS_EACH_WAY; i++) {
		taken[i] = find_most(talkers, reading->tasks, way, taken, i);
		if (taken[i] == NONE)
			return;
		put_row(talkers, reading, taken[i]);
	}
}

void talkers_put(struct talkers *talkers, const struct traffic_reading *reading, int64_t elapsed)
{
	if (reading) {
		add_gains(talkers, reading, elapsed);
		put_most(talkers, reading, RECEIVED);
		put_most(talkers, reading, SENT);
	} else {
		talkers->talks.count = 0;
		memset(talkers->lengths, 0, sizeof(talkers->lengths));
	}
	roster_drop_unclaimed(&talkers->roster, talkers->group.table);
}

void talkers_free(struct talkers *talkers)
{
	roster_free(&talkers->roster);
	free(talkers->talks.at);
}
