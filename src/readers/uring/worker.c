#include "readers/uring/worker.h"

#include <errno.h>
#include <string.h>

#include "model/roster.h"
#include "readers/uring/worker_extra.h"
#include "readers/uring/worker_thread.h"

static const struct table_spec worker_table = {
	.name = "worker",
	.title = N_("Workers"),
	.help = N_("Each io_uring worker whose program publishes counters"),
	.key = "worker",
	.label = "name",
	.activity = "submissions:rate",
	.sort = "worker",
	.columns = "worker cpu.pct@1 rx_datagrams:rate rx_datagrams:rate:history@6 "
		   "tx_datagrams:rate@2 gro@1 gso@1 datagrams_per_enter@1 rx_enobufs:rate "
		   "rx_exhausted:rate tx_stalls:rate submissions:rate@3 completions:rate@4 "
		   "enters:rate@5 parks:rate@7 wakes:rate@7 timers_active@8",
	.opens = "task",
	.flags = TABLE_RECORDED_WHOLE,
};

enum { WORKER, SOURCE, NAME, PID, TID, ID_STORED };

static const struct field_spec id_fields[] = {
	[WORKER] = TEXT("worker", "WORKER", 9, N_("SOURCE/NAME")),
	[SOURCE] = TEXT("source", "SOURCE", 7, N_("The PID, or the endpoint's HOST:PORT"),
			.target = "uring"),
	[NAME] = TEXT("name", "NAME", 6, N_("What its program calls it")),
	[PID] = REFERENCE("pid", "PID", "task", N_("Its process, where that is known")),
	[TID] = REFERENCE("tid", "TID", "thread", N_("Its thread, where that is known")),
};

#define EVENTS(name, heading, ...) COUNTER(name, heading, UNIT_COUNT, __VA_ARGS__)

static const struct field_spec counter_fields[] = {
	[WORKER_RX_DATAGRAMS] = EVENTS("rx_datagrams", "RX", N_("Datagrams received")),
	[WORKER_RX_RECEIVES] = EVENTS("rx_receives", "RECV",
				      N_("Receives completed; with GRO, one holds many datagrams")),
	[WORKER_RX_ENOBUFS] =
		EVENTS("rx_enobufs", "NOBUF",
		       N_("Receives that found no provided buffer: backpressure, not a sure loss"),
		       .flags = FIELD_ALARM),
	[WORKER_RX_EXHAUSTED] =
		EVENTS("rx_exhausted", "EXH", N_("Times the receive pool was at its ceiling"),
		       .flags = FIELD_ALARM),
	[WORKER_TX_DATAGRAMS] = EVENTS("tx_datagrams", "TX", N_("Datagrams sent")),
	[WORKER_TX_SENDS] =
		EVENTS("tx_sends", "SEND", N_("Sends; with GSO, one holds many datagrams")),
	[WORKER_TX_STALLS] = EVENTS("tx_stalls", "STALL", N_("Sends that waited for a buffer"),
				    .flags = FIELD_ALARM),
	[WORKER_SUBMISSIONS] = EVENTS("submissions", "SUBMIT", N_("Requests submitted")),
	[WORKER_COMPLETIONS] = EVENTS("completions", "COMPLETE", N_("Completions handled")),
	[WORKER_ENTERS] = EVENTS("enters", "ENTER", N_("Calls of io_uring_enter")),
	[WORKER_PARKS] = EVENTS("parks", "PARK", N_("Times it slept in the kernel")),
	[WORKER_WAKES] = EVENTS("wakes", "WAKE", N_("Times another thread had to wake it")),
	[WORKER_TIMERS_ARMED] = EVENTS("timers_armed", "ARMED", N_("Timers armed")),
	[WORKER_TIMERS_FIRED] = EVENTS("timers_fired", "FIRED", N_("Timers that fired")),
	[WORKER_TIMERS_CANCELLED] =
		EVENTS("timers_cancelled", "CANCEL", N_("Timers cancelled before they fired")),
	DERIVED("timers_active", "TIMERS", UNIT_COUNT,
		"max(0, timers_armed - timers_fired - timers_cancelled)",
		N_("Timers armed that have neither fired nor been cancelled")),
	DERIVED("gro", "GRO", UNIT_MEAN, "delta(rx_datagrams) / delta(rx_receives)",
		N_("Datagrams in each receive, over the interval")),
	DERIVED("gso", "GSO", UNIT_MEAN, "delta(tx_datagrams) / delta(tx_sends)",
		N_("Datagrams in each send, over the interval")),
	DERIVED("datagrams_per_enter", "DG/ENT", UNIT_MEAN,
		"(delta(rx_datagrams) + delta(tx_datagrams)) / delta(enters)",
		N_("Datagrams for each system call, over the interval; near 1, the ring saves none")),
};

static const struct field_spec cpu_fields[] = {
	COUNTER("cpu.time", "TIME+", UNIT_NS, N_("CPU time used by its thread"), .most = 1),
	DERIVED("cpu.pct", "CPU%", UNIT_PCT, "min(100, rate(cpu.time) / 10000000)",
		N_("Its thread's CPU use; 100 is one CPU")),
};

enum { GROUP_ID, GROUP_COUNTERS, GROUP_CPU, GROUP_EXTRA, GROUPS };

static const struct group_spec groups[GROUPS] = {
	[GROUP_ID] = GROUP("worker", "id", id_fields, "task/cpu"),
	[GROUP_COUNTERS] = GROUP("worker", "counters", counter_fields, NULL),
	[GROUP_CPU] = GROUP("worker", "cpu", cpu_fields, NULL),
	[GROUP_EXTRA] = { .table = "worker", .name = "extra", .open = true },
};

struct worker {
	uint32_t origin;
	uint32_t put_in;        /* a frame */
	pid_t stated, resolved; /* the TID that it gave, and the one that was last looked for */
	pid_t tid;              /* in our namespace; 0 if there is none */
	pid_t pid;              /* of an endpoint's worker */
	bool orphaned;
};

struct workers {
	struct origins *origins;
	struct group_ref groups[GROUPS];
	struct roster roster;
	ARRAY(struct worker) all; /* by slot */
	struct map keys;          /* those claimed in this frame */
	struct buf text;
};

void worker_declare(struct schema *schema, const char *reader)
{
	schema_add_table(schema, &worker_table);
	for (int i = 0; i < GROUPS; i++)
		schema_add_group(schema, reader, &groups[i]);
}

struct workers *worker_open(struct store *store, struct origins *origins)
{
	struct workers *workers = mem_zero(1, sizeof(*workers));

	workers->origins = origins;
	for (int i = 0; i < GROUPS; i++)
		workers->groups[i] = group_of(store, &groups[i]);
	return workers;
}

void worker_close(struct workers *workers)
{
	roster_free(&workers->roster);
	map_free(&workers->keys);
	buf_free(&workers->text);
	free(workers->all.at);
	free(workers);
}

uint32_t worker_claim(struct workers *workers, uint32_t origin, const char *name,
		      uint64_t incarnation)
{
	const struct group_ref *id = &workers->groups[GROUP_ID];
	const char *source = origin_source(workers->origins, origin);

	buf_truncate(&workers->text, 0);
	buf_printf(&workers->text, "%s/%s", source, name);
	uint64_t identity[] = { map_text_key(workers->text.data),
				origin_id(workers->origins, origin), incarnation };

	if (map_get(&workers->keys, identity[0]) != NONE)
		return NONE;
	uint32_t slot = roster_claim(&workers->roster, id->table,
				     map_bytes_key(identity, sizeof(identity)));

	map_put(&workers->keys, identity[0], slot);
	ARRAY_RESERVE(workers->all, (size_t)slot + 1);
	if (id->table->rows[slot].birth != BORN_EARLIER)
		workers->all.at[slot] = (struct worker){ .origin = origin };
	table_set_status(id->table, slot, id->index, STATUS_OK);
	group_put_text(id, slot, WORKER, workers->text.data);
	group_put_text(id, slot, SOURCE, source);
	group_put_text(id, slot, NAME, name);
	return slot;
}

uint32_t worker_counter_named(const char *name)
{
	for (uint32_t i = 0; i < WORKER_COUNTERS; i++)
		if (!strcmp(counter_fields[i].name, name))
			return i;
	return NONE;
}

bool worker_counters_fell(const uint64_t *now, const uint64_t *before)
{
	for (uint32_t i = 0; i < WORKER_COUNTERS; i++)
		if (before[i] != MISSING && now[i] != MISSING && now[i] < before[i])
			return true;
	return false;
}

static void restart(const struct workers *workers, uint32_t slot)
{
	group_restart(&workers->groups[GROUP_COUNTERS], slot);
	group_restart(&workers->groups[GROUP_EXTRA], slot);
}

void worker_put(struct workers *workers, uint32_t slot, const struct worker_reading *reading)
{
	const struct group_ref *counters = &workers->groups[GROUP_COUNTERS];
	struct worker *worker = &workers->all.at[slot];
	uint64_t before[WORKER_COUNTERS];
	struct error error;

	for (uint32_t i = 0; i < WORKER_COUNTERS; i++)
		before[i] = group_number(counters, slot, i);
	worker->put_in = counters->table->store->frame;
	worker->stated = reading->tid;
	worker->pid = reading->pid;
	worker->orphaned = reading->orphaned;
	group_put(counters, slot, reading->time, reading->counters);
	if (!worker_extra_put(&workers->groups[GROUP_EXTRA], slot, reading, &error))
		origin_problem(workers->origins, worker->origin, "%s", error.text);
	/* After a restart, a counter that was low may already have passed its old value. */
	if (reading->restarted || worker_counters_fell(reading->counters, before))
		restart(workers, slot);
}

void worker_fail(struct workers *workers, uint32_t slot)
{
	workers->all.at[slot].pid = workers->all.at[slot].stated = 0;
	group_fail(&workers->groups[GROUP_COUNTERS], slot, EIO);
	group_fail(&workers->groups[GROUP_EXTRA], slot, EIO);
}

/* A thread is looked for once. When it ends it is forgotten, since its TID may be used again. */
static void read_thread(struct workers *workers, uint32_t slot, const struct sample *sample)
{
	const struct group_ref *cpu = &workers->groups[GROUP_CPU];
	struct worker *worker = &workers->all.at[slot];
	pid_t pid = worker->pid ? worker->pid : origin_pid(workers->origins, worker->origin);
	bool moved = worker->stated != worker->resolved;
	uint64_t values[ID_STORED], time = MISSING;

	if (moved)
		worker->tid = pid ? worker->stated : 0;
	if (moved && worker->tid && !worker->pid)
		worker->tid = worker_thread_find(sample->root, pid, worker->stated);
	worker->resolved = worker->stated;
	if (worker->tid)
		time = worker_thread_time(sample->root, sample_slow_pool(sample), pid, worker->tid,
					  &workers->text);
	if (time == MISSING) {
		worker->tid = 0;
		group_fail(cpu, slot, ENOENT);
	} else {
		group_put(cpu, slot, sample_time(sample), &time);
	}
	if (moved)
		group_restart(cpu, slot);
	values[PID] = pid && !worker->orphaned ? (uint64_t)pid : MISSING;
	values[TID] = worker->tid ? (uint64_t)worker->tid : MISSING;
	group_put(&workers->groups[GROUP_ID], slot, 0, values);
}

void worker_finish(struct workers *workers, const struct sample *sample)
{
	const struct group_ref *counters = &workers->groups[GROUP_COUNTERS];

	roster_drop_unclaimed(&workers->roster, counters->table);
	map_clear(&workers->keys);
	table_for_each(slot, counters->table) {
		const struct worker *worker = &workers->all.at[slot];

		if (worker->put_in != sample->store->frame)
			restart(workers, slot);
		read_thread(workers, slot, sample);
		origin_add(workers->origins, worker->origin, ORIGIN_WORKER, counters, slot,
			   WORKER_SUBMISSIONS, WORKER_COMPLETIONS);
	}
}
