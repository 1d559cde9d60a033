#include "readers/trace/fields.h"

#include "model/probes.h"

static const struct field_spec state_fields[] = {
	[STATE_PROBES] = TEXT("trace", "TRACE", 16, N_("The probes that --trace has attached")),
	[STATE_LOST] = COUNTER("trace.lost", "LOST", UNIT_COUNT,
			       N_("Events that they could not count, mostly for want of room"),
			       .flags = FIELD_ALARM),
};

static const struct field_spec runq_fields[] = {
	HISTOGRAM("runq.latency", "RUNQ", UNIT_NS,
		  N_("Each wait for a CPU, after waking or being preempted (--trace)")),
};

#define SLEEP(x, heading, help) COUNTER("time.sleep." x, heading, UNIT_NS, help)
#define SLEEP_SHARE(x, heading) \
	DERIVED("sleep." x ".pct", heading, UNIT_PCT, "rate(time.sleep." x ") / 10000000", \
		N_("That time as a share of the interval; 100 is one thread (--trace)"))

/* In the order of enum sleep_kind. */
static const struct field_spec sleep_fields[] = {
	SLEEP("other", "OTHER",
	      N_("Time asleep on a disk, a child, a signal or the like (--trace)")),
	SLEEP_SHARE("other", "OTHER%"),
	SLEEP("futex", "FUTEX", N_("Time asleep on a lock or a condition variable (--trace)")),
	SLEEP_SHARE("futex", "FUTEX%"),
	SLEEP("voluntary", "TIMED", N_("Time in timed sleeps (--trace)")),
	SLEEP_SHARE("voluntary", "TIMED%"),
	SLEEP("ipc", "IPC", N_("Time asleep on a socket, pipe, queue or poll (--trace)")),
	SLEEP_SHARE("ipc", "IPC%"),
};

static const struct field_spec disk_fields[] = {
	HISTOGRAM("latency", "LATENCY", UNIT_NS,
		  N_("Time that each request took, queueing included (--trace)")),
};

#define REQUEST_FIELDS \
	[RING_LATENCY] = HISTOGRAM("latency", "LATENCY", UNIT_NS, \
				   N_("Time from submission to completion (--trace)")), \
	[RING_PUNTS] = COUNTER("punts", "PUNT", UNIT_COUNT, \
			       N_("Requests that were handed to a kernel worker (--trace)")), \
	[RING_ENOBUFS] = \
		COUNTER("enobufs", "NOBUF", UNIT_COUNT, \
			N_("Requests that ended with ENOBUFS (--trace)"), .flags = FIELD_ALARM)

static const struct field_spec ring_fields[] = { REQUEST_FIELDS };

static const struct field_spec enter_fields[] = {
	COUNTER("enters", "ENTER", UNIT_COUNT, N_("Calls of io_uring_enter (--trace=enters)")),
};

static const struct table_spec opcode_table = {
	.name = "opcode",
	.title = N_("Opcodes"),
	.help = N_("Each kind of request that a ring has had, with --trace"),
	.key = "opcode",
	.label = "name",
	.activity = "completions:rate",
	.sort = "completions:rate",
	.columns = "opcode completions:rate completions:rate:history@2 latency punts:rate "
		   "enobufs:rate@1",
};

static const struct field_spec opcode_fields[] = {
	REQUEST_FIELDS,
	[OPCODE_COMPLETIONS] = COUNTER("completions", "COMPLETE", UNIT_COUNT,
				       N_("Requests that were timed to their end")),
	[OPCODE_KEY] = TEXT("opcode", "OPCODE", 16, N_("RING/NAME")),
	[OPCODE_RING] = REFERENCE("ring", "RING", "ring", N_("Its ring's inode")),
	[OPCODE_NAME] = TEXT("name", "NAME", 10,
			     N_("As in IORING_OP_NAME, in lower case; or else its number")),
	[OPCODE_SOURCE] = TEXT("source", "SOURCE", 7, N_("Its ring's row in the uring table"),
			       .target = "uring"),
};

static const struct group_spec specs[TRACE_GROUPS] = {
	[TRACE_STATE] = GROUP("system", "trace", state_fields, NULL),
	[TRACE_SYSTEM_RUNQ] = GROUP("system", "runq", runq_fields, NULL),
	[TRACE_SYSTEM_SLEEP] = GROUP("system", "sleep", sleep_fields, NULL),
	[TRACE_CPU] = { .table = "cpu", .name = "switches" }, /* procfs declares it */
	[TRACE_TASK_RUNQ] = GROUP("task", "runq", runq_fields, NULL),
	[TRACE_TASK_SLEEP] = GROUP("task", "sleep", sleep_fields, NULL),
	[TRACE_THREAD_SLEEP] = GROUP("thread", "sleep", sleep_fields, NULL),
	[TRACE_CGROUP_RUNQ] = GROUP("cgroup", "runq", runq_fields, NULL),
	[TRACE_DISK] = GROUP("disk", "trace", disk_fields, NULL),
	[TRACE_RING] = GROUP("ring", "trace", ring_fields, NULL),
	[TRACE_RING_ENTERS] = GROUP("ring", "enters", enter_fields, NULL),
	[TRACE_OPCODE] = GROUP("opcode", "trace", opcode_fields, "ring/id"),
};

void trace_declare(struct schema *schema)
{
	if (schema_table(schema, "ring"))
		schema_add_table(schema, &opcode_table);
	for (int i = 0; i < TRACE_GROUPS; i++)
		if (specs[i].fields && schema_table(schema, specs[i].table))
			schema_add_group(schema, PROBES_READER, &specs[i]);
}

void trace_bind(struct group_ref *groups, struct store *store)
{
	for (int i = 0; i < TRACE_GROUPS; i++)
		if (schema_table(store->schema, specs[i].table))
			groups[i] = group_of(store, &specs[i]);
}
