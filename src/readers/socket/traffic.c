/* `net.rx` and `net.tx` of `task`, and on `system` what they leave out. */
#include <errno.h>
#include <string.h>

#include "readers/socket/talkers.h"

/* Measuring begins when one of these is read, so nothing reads them unasked. */
#define ASKED_FOR (FIELD_COSTLY | FIELD_NOT_EXPORTED | FIELD_NAMED_ONLY)
#define BYTES(name, heading, help) COUNTER(name, heading, UNIT_BYTES, help, .flags = ASKED_FOR)
#define BOTH(name, heading, formula, help) \
	SUM(name, heading, UNIT_BYTES, formula, help, .flags = ASKED_FOR)

static const struct field_spec task_fields[] = {
	[RECEIVED] = BYTES("net.rx", "RX",
			   N_("Payload bytes received since measuring began; without BPF, by TCP")),
	[SENT] = BYTES("net.tx", "TX",
		       N_("Payload bytes sent since measuring began; without BPF, by TCP")),
	BOTH("net.bytes", "NET", "net.rx + net.tx", N_("Payload bytes received and sent")),
};

enum { ATTRIBUTED = 0, UNATTRIBUTED = DIRECTIONS, METHOD = 2 * DIRECTIONS, SYSTEM_STORED };

static const struct field_spec system_fields[] = {
	[ATTRIBUTED] = BYTES("traffic.attributed.rx", "TASKRX",
			     N_("Bytes received that the net.rx of some process has shown")),
	BYTES("traffic.attributed.tx", "TASKTX",
	      N_("Bytes sent that the net.tx of some process has shown")),
	[UNATTRIBUTED] =
		BYTES("traffic.unattributed.rx", "OTHERRX",
		      N_("Bytes received that no process shows; without BPF, with headers")),
	BYTES("traffic.unattributed.tx", "OTHERTX",
	      N_("Bytes sent that no process shows; without BPF, with headers")),
	[METHOD] = TEXT("traffic.method", "METHOD", 6,
			N_("How traffic by process is measured: bpf, or tcp from sock_diag"),
			.flags = ASKED_FOR),
	BOTH("traffic.rx", "ALLRX", "traffic.attributed.rx + traffic.unattributed.rx",
	     N_("Bytes received, attributed or not; loopback counts")),
	BOTH("traffic.tx", "ALLTX", "traffic.attributed.tx + traffic.unattributed.tx",
	     N_("Bytes sent, attributed or not; loopback counts")),
};

static const struct group_spec task_group = GROUP("task", "traffic", task_fields, "task/cpu");
static const struct group_spec system_group =
	GROUP("system", "traffic", system_fields, "task/traffic");

struct traffic {
	struct group_ref task, system;
	struct talkers talkers;
	struct bpf_meter *bpf; /* at most one of these two is open */
	struct tcp_meter *tcp;
	bool bpf_failed; /* loading is slow, so a refusal is final */
	bool is_shown;   /* `task` had values in the sample before */
	int64_t read_at; /* 0 while nothing is measured */
};

static void traffic_declare(struct schema *schema)
{
	schema_add_group(schema, socket_reader.name, &task_group);
	schema_add_group(schema, socket_reader.name, &system_group);
	talkers_declare(schema);
}

static void traffic_open(void *state, struct store *store, struct socket_pass *pass)
{
	struct traffic *traffic = state;

	(void)pass;
	traffic->task = group_of(store, &task_group);
	traffic->system = group_of(store, &system_group);
	talkers_open(&traffic->talkers, store);
}

static void stop_measuring(struct traffic *traffic)
{
	bpf_meter_close(traffic->bpf);
	tcp_meter_close(traffic->tcp);
	traffic->bpf = NULL;
	traffic->tcp = NULL;
	traffic->read_at = 0;
}

static void measure(struct traffic *traffic, struct socket_pass *pass,
		    struct traffic_reading *reading)
{
	if (!traffic->read_at && !traffic->bpf_failed)
		traffic->bpf = bpf_meter_open(pass->sample);
	if (traffic->bpf && bpf_meter_read(traffic->bpf, reading))
		return;
	if (!traffic->tcp) {
		stop_measuring(traffic);
		traffic->bpf_failed = true;
		traffic->tcp = tcp_meter_open(pass);
	}
	tcp_meter_read(traffic->tcp, pass, reading);
}

/* Adds to a row's counters, which begin at zero. `elapsed` is 0 if the gains have no interval. */
static void put_gains(const struct group_ref *group, uint32_t slot, const uint64_t *gains,
		      uint32_t count, int64_t time, int64_t elapsed)
{
	uint64_t values[SYSTEM_STORED];

	for (uint32_t i = 0; i < count; i++) {
		uint64_t before = group_number(group, slot, i);

		values[i] =
			gains[i] == MISSING ? MISSING : (before == MISSING ? 0 : before) + gains[i];
	}
	group_put(group, slot, time, values);
	/* The row's own reader may have confirmed it as unchanged, which says nothing of this. */
	table_set_elapsed(group->table, slot, group->index, elapsed);
	if (!elapsed)
		group_restart(group, slot);
}

static void put_tasks(struct traffic *traffic, const struct traffic_reading *reading,
		      int64_t elapsed, uint64_t totals[SYSTEM_STORED])
{
	const struct group_ref *group = &traffic->task;

	table_for_each(slot, group->table) {
		const struct traffic_gain *gain = &reading->gains[slot];

		if (gain->problem)
			group_fail(group, slot, gain->problem);
		else
			put_gains(group, slot, gain->bytes, DIRECTIONS, reading->time,
				  gain->incomplete ? 0 : elapsed);
		for (uint32_t way = 0; way < DIRECTIONS; way++) {
			bool has_rate = group_gain(group, slot, way) != MISSING;
			uint64_t *total = &totals[(has_rate ? ATTRIBUTED : UNATTRIBUTED) + way];

			if (*total != MISSING)
				*total += gain->bytes[way];
		}
	}
}

/* Whoever shows the columns gets the figures of `system` too, to say what they leave out. */
static void put_reading(struct traffic *traffic, const struct traffic_reading *reading,
			int64_t elapsed)
{
	uint64_t totals[SYSTEM_STORED] = { 0 };
	uint32_t slot = row_only(traffic->system.table);

	memcpy(&totals[UNATTRIBUTED], reading->unattributed, sizeof(reading->unattributed));
	put_tasks(traffic, reading, elapsed, totals);
	put_gains(&traffic->system, slot, totals, METHOD, reading->time, elapsed);
	group_put_text(&traffic->system, slot, METHOD, traffic->bpf ? "bpf" : "tcp");
}

static void put_unsupported(const struct traffic *traffic)
{
	table_for_each(slot, traffic->task.table)
		group_fail(&traffic->task, slot, EOPNOTSUPP);
	group_fail(&traffic->system, row_only(traffic->system.table), EOPNOTSUPP);
}

/* Totals that went on from here would lack what has passed meanwhile. */
static void forget_totals(const struct traffic *traffic)
{
	const struct group_ref *task = &traffic->task, *system = &traffic->system;

	table_for_each(slot, task->table)
		table_set_status(task->table, slot, task->index, STATUS_UNASKED);
	table_set_status(system->table, row_only(system->table), system->index, STATUS_UNASKED);
}

static void take_reading(struct traffic *traffic, struct socket_pass *pass, bool for_talkers)
{
	struct traffic_reading reading = { .tasks = traffic->task.table };

	reading.gains = mem_zero(reading.tasks->slot_count + 1, sizeof(*reading.gains));
	measure(traffic, pass, &reading);
	int64_t elapsed = traffic->read_at ? reading.time - traffic->read_at : 0;

	traffic->read_at = reading.time;
	if (traffic->is_shown)
		put_reading(traffic, &reading, elapsed);
	talkers_put(&traffic->talkers, for_talkers && elapsed ? &reading : NULL, elapsed);
	free(reading.gains);
}

static void traffic_sample(void *state, struct socket_pass *pass)
{
	struct traffic *traffic = state;
	bool for_talkers = talkers_are_wanted(&traffic->talkers, pass->sample);
	bool is_shown = group_wanted(&traffic->task, pass->sample);

	if (traffic->is_shown && !is_shown)
		forget_totals(traffic);
	traffic->is_shown = is_shown;
	if ((is_shown || for_talkers) && pass->sample->root->own_pids) {
		take_reading(traffic, pass, for_talkers);
		return;
	}
	if (traffic->read_at) {
		stop_measuring(traffic);
		talkers_put(&traffic->talkers, NULL, 0);
	}
	if (is_shown)
		put_unsupported(traffic);
}

static void traffic_release(void *state)
{
	struct traffic *traffic = state;

	stop_measuring(traffic);
	talkers_free(&traffic->talkers);
}

const struct socket_part traffic_part = {
	.state_size = sizeof(struct traffic),
	.declare = traffic_declare,
	.open = traffic_open,
	.sample = traffic_sample,
	.release = traffic_release,
};
