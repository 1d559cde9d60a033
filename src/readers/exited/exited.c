#include "readers/exited/exited.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "model/roster.h"
#include "os/clock.h"
#include "readers/exited/feed.h"
#include "readers/exited/tally.h"

static const struct table_spec exited_table = {
	.name = "exited",
	.title = N_("Exited"),
	.help = N_("The processes that ended in this interval, by parent and name; needs BPF"),
	.key = "exited",
	.label = "comm",
	.activity = "count",
	.sort = "cpu.pct",
	.columns = "exited ppid count failures@1 signal@3 status@3 cpu.pct cpu.pct:history@2 "
		   "time.user@1 time.kernel@1 comm",
};

enum { KEY, PPID, COMM, COUNT, FAILURES, SIGNAL, STATUS, ID_STORED };

static const struct field_spec id_fields[] = {
	[KEY] = TEXT("exited", "EXITED", 16,
		     N_("PPID/COMM; other/COMM and other for what has no row of its own; lost"),
		     .flags = FIELD_INTERVAL),
	[PPID] = REFERENCE("ppid", "PPID", "task", N_("Their parent's PID")),
	[COMM] = TEXT("comm", "COMMAND", 16, N_("The program's short name, as it was at the end")),
	[COUNT] = GAUGE("count", "COUNT", UNIT_COUNT, N_("Processes that ended in this interval")),
	[FAILURES] = GAUGE("failures", "FAILED", UNIT_COUNT,
			   N_("Those that were ended by a signal, or with a status other than 0")),
	[SIGNAL] = NUMBER("signal", "SIG", 3, N_("The last signal that ended one, if any did")),
	[STATUS] = NUMBER("status", "STATUS", 3,
			  N_("The last exit status other than 0; else 0, if any one exited")),
};

enum { CPU_TIME, TIME_USER, TIME_KERNEL, CPU_STORED };

static const struct field_spec cpu_fields[] = {
	[CPU_TIME] = COUNTER("cpu.time", "TIME+", UNIT_NS,
			     N_("CPU time that no task's row showed, since this row appeared")),
	[TIME_USER] = GAUGE("time.user", "UTIME", UNIT_NS,
			    N_("This interval's part of that, spent in the program")),
	[TIME_KERNEL] = GAUGE("time.kernel", "STIME", UNIT_NS,
			      N_("This interval's part of that, spent in the kernel")),
	DERIVED("cpu.pct", "CPU%", UNIT_PCT, "rate(cpu.time) / 10000000",
		N_("Their CPU use in this interval; 100 is one CPU")),
};

/* Exporting these would make even a single page load BPF. */
static const struct field_spec total_fields[] = {
	COUNTER("exits", "EXITS", UNIT_COUNT,
		N_("Processes that have ended since drilltop began to count them; needs BPF"),
		.flags = FIELD_NOT_EXPORTED),
	COUNTER("exits.lost", "LOST", UNIT_COUNT,
		N_("Those of them whose name and CPU time there was no room for"),
		.flags = FIELD_ALARM | FIELD_NOT_EXPORTED),
};

enum { GROUP_ID, GROUP_CPU, GROUP_TOTALS, GROUP_COUNT };

/* What `task` has shown is taken off, and the census makes it show every process. */
static const struct group_spec groups[] = {
	[GROUP_ID] = GROUP("exited", "id", id_fields, NULL),
	[GROUP_CPU] = GROUP("exited", "cpu", cpu_fields, "system/tasks"),
	[GROUP_TOTALS] = GROUP("system", "exits", total_fields, "system/tasks"),
};

struct exited {
	struct group_ref groups[GROUP_COUNT];
	struct exit_feed *feed;
	struct fault fault; /* why there is no feed, once that has been tried */
	int64_t since;      /* the time up to which events have been taken */
	uint64_t taken, lost;
	struct departed departed;
	struct roster roster;
};

static void exited_declare(struct schema *schema)
{
	schema_add_table(schema, &exited_table);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		schema_add_group(schema, exited_reader.name, &groups[i]);
}

static void *exited_open(struct store *store)
{
	struct exited *exited = mem_zero(1, sizeof(*exited));

	for (size_t i = 0; i < COUNT_OF(groups); i++)
		exited->groups[i] = group_of(store, &groups[i]);
	return exited;
}

static void take_events(struct exited *exited, const struct sample *sample, struct tallies *tallies)
{
	int64_t began = sample->store->now.boot;
	uint64_t lost = exit_feed_lost(exited->feed);

	departed_note(&exited->departed, store_table(sample->store, "task"));
	/* What was freed after this sample began may still have its row in `task`. */
	for (struct exit_event event; exit_feed_next(exited->feed, began, &event);) {
		struct tally tally = { .key = { TALLY_PARENT, .ppid = event.ppid }, .count = 1 };

		tally.ending = ending_of(event.code);
		tally.failures = event.code != 0;
		memcpy(tally.key.comm, event.comm, strnlen(event.comm, sizeof(event.comm) - 1));
		tally.untimed = !departed_unshown(&exited->departed, &event, &tally.times) ||
				event.time == EXIT_TIME_UNKNOWN;
		tallies_add(tallies, &tally);
		exited->taken++;
	}
	departed_end_sample(&exited->departed, began, clock_boot());
	tallies_bound(tallies);
	if (lost != exited->lost)
		tallies_add(tallies, &(struct tally){ .key.kind = TALLY_LOST,
						      .count = lost - exited->lost,
						      .untimed = true });
	exited->lost = lost;
}

/* A process that a signal ended has no status. Of the lost ones, nothing is known. */
static void fill_in_endings(uint64_t values[ID_STORED], const struct tally *tally)
{
	bool known = tally->key.kind != TALLY_LOST;
	bool has_status = tally->ending.status || tally->failures < tally->count;

	values[FAILURES] = known ? tally->failures : MISSING;
	values[SIGNAL] = tally->ending.signal ? tally->ending.signal : MISSING;
	values[STATUS] = known && has_status ? tally->ending.status : MISSING;
}

static void put_id(const struct group_ref *group, uint32_t slot, const struct tally *tally)
{
	uint64_t values[ID_STORED] = { [PPID] = MISSING, [COUNT] = tally->count };
	const char *comm = tally->key.comm;
	char key[32];

	if (tally->key.kind == TALLY_PARENT) {
		values[PPID] = tally->key.ppid;
		snprintf(key, sizeof(key), "%u/%s", tally->key.ppid, comm);
	} else if (tally->key.kind == TALLY_NAME) {
		snprintf(key, sizeof(key), "other/%s", comm);
	} else {
		snprintf(key, sizeof(key), "%s", tally->key.kind == TALLY_LOST ? "lost" : "other");
		comm = tally->key.kind == TALLY_LOST ? "(lost)" : "(other)";
	}
	fill_in_endings(values, tally);
	group_put(group, slot, 0, values);
	group_put_text(group, slot, KEY, key);
	group_put_text(group, slot, COMM, comm);
}

/* As the kernel does for one process, it divides the exact time in the ratio of the ticks. */
static void put_times(const struct exited *exited, uint32_t slot, const struct tally *tally,
		      int64_t now)
{
	const struct group_ref *group = &exited->groups[GROUP_CPU];
	const struct cpu_times *times = &tally->times;
	uint64_t before = group_number(group, slot, CPU_TIME), values[CPU_STORED];
	double ticks = (double)times->user + (double)times->kernel;
	double share = times->kernel ? (double)times->kernel / ticks : 0;

	values[CPU_TIME] = (before == MISSING ? 0 : before) + times->all;
	values[TIME_KERNEL] = MIN((uint64_t)((double)times->all * share), times->all);
	values[TIME_USER] = times->all - values[TIME_KERNEL];
	if (tally->untimed)
		values_clear(values, COUNT_OF(values));
	group_put(group, slot, now, values);
	/* The first interval began when the program was attached. */
	table_set_elapsed(group->table, slot, group->index, now - exited->since);
}

static void put_rows(struct exited *exited, const struct sample *sample,
		     const struct tallies *tallies)
{
	struct table *table = exited->groups[GROUP_ID].table;

	for (size_t i = 0; i < tallies->list.count; i++) {
		const struct tally *tally = &tallies->list.at[i];
		uint64_t identity = map_bytes_key(&tally->key, sizeof(tally->key));
		uint32_t slot = roster_claim(&exited->roster, table, identity + tally->untimed);

		/* Its counter starts with it, so it has a rate at once. */
		if (table->rows[slot].birth == BORN_UNSEEN)
			table->rows[slot].birth = BORN_FROM_ZERO;
		put_id(&exited->groups[GROUP_ID], slot, tally);
		if (group_wanted(&exited->groups[GROUP_CPU], sample))
			put_times(exited, slot, tally, sample->store->now.boot);
	}
}

static void stop(struct exited *exited)
{
	exit_feed_close(exited->feed);
	exited->feed = NULL;
	departed_free(&exited->departed);
	exited->taken = exited->lost = 0;
}

/* A refusal is final, and is not a failure of the reader: that would try again at each sample. */
static bool start(struct exited *exited, const struct sample *sample)
{
	if (!exited->feed && !*exited->fault.reader) {
		exited->feed =
			exit_feed_open(sample->root, sample->demand->no_bpf, &exited->fault.reason);
		exited->since = clock_boot();
	}
	if (exited->feed)
		return true;
	snprintf(exited->fault.reader, sizeof(exited->fault.reader), "%s", exited_reader.name);
	ARRAY_PUSH(sample->store->faults, exited->fault);
	return false;
}

static bool exited_sample(void *state, const struct sample *sample, struct error *error)
{
	struct exited *exited = state;
	const struct group_ref *totals = &exited->groups[GROUP_TOTALS];
	bool rows = group_wanted(&exited->groups[GROUP_ID], sample);
	struct tallies tallies = { 0 };

	(void)error;
	if (!rows && !group_wanted(totals, sample))
		stop(exited);
	else if (start(exited, sample))
		take_events(exited, sample, &tallies);
	if (rows)
		put_rows(exited, sample, &tallies);
	roster_drop_unclaimed(&exited->roster, exited->groups[GROUP_ID].table);
	tallies_free(&tallies);
	exited->since = MAX(exited->since, sample->store->now.boot);
	if (group_wanted(totals, sample) && exited->feed)
		group_put(totals, row_only(totals->table), exited->since,
			  (uint64_t[]){ exited->taken + exited->lost, exited->lost });
	else if (group_wanted(totals, sample))
		group_fail(totals, row_only(totals->table), EOPNOTSUPP);
	return true;
}

static void exited_close(void *state)
{
	struct exited *exited = state;

	stop(exited);
	roster_free(&exited->roster);
	free(exited);
}

/* Whether its BPF program loads, which it finds out by trying. */
static bool exited_works(const struct root *root, bool no_bpf, struct error *why)
{
	struct exit_feed *feed = exit_feed_open(root, no_bpf, why);
	bool works = feed;

	exit_feed_close(feed);
	return works;
}

const struct reader exited_reader = {
	.name = "exited",
	.help = N_("Processes that have ended, however short their lives"),
	.declare = exited_declare,
	.open = exited_open,
	.sample = exited_sample,
	.close = exited_close,
	.works = exited_works,
	.outlines = OUTLINES(exited_outline),
};
