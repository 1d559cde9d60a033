#include "readers/trace/trace.h"

#include "os/bpf.h"
#include "readers/trace/fields.h"

#if HAVE_BPF
#include "readers/trace/tracer.h"

static const struct trace_part *const parts[] = { &trace_sched, &trace_disks, &trace_rings };
#endif

struct trace {
	struct group_ref groups[TRACE_GROUPS];
	uint32_t asked, attached;
	struct fault fault; /* why those differ; it is kept, since loading is slow */
#if HAVE_BPF
	struct tracer tracers[COUNT_OF(parts)];
	uint32_t room;
	bool cannot_grow;
	uint64_t lost_earlier; /* before the probes were given more room */
#endif
};

#if HAVE_BPF
static void close_part(struct trace *trace, size_t index)
{
	struct tracer *tracer = &trace->tracers[index];

	if (tracer->state)
		parts[index]->close(tracer);
	tracer_unload(tracer);
	free(tracer->state);
	*tracer = (struct tracer){ 0 };
}

static void detach(struct trace *trace)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		close_part(trace, i);
	trace->attached = 0;
	trace->lost_earlier = 0;
}

static void attach(struct trace *trace, const struct sample *sample)
{
	uint32_t able = trace->asked & ~(uint32_t)PROBES_OF_OTHER_CPUS;

	if (!trace->room)
		trace->room = tracer_first_room(sample->root);
	if (able != trace->asked)
		error_set(&trace->fault.reason, _("sleep and enters need x86-64 or arm64"));
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		struct tracer *tracer = &trace->tracers[i];
		struct buf names = { 0 };

		if (!(able & parts[i]->probes))
			continue;
		*tracer =
			(struct tracer){ sample, trace->groups, able & parts[i]->probes,
					 trace->room, .state = mem_zero(1, parts[i]->state_size) };
		if (parts[i]->open(tracer, &trace->fault.reason)) {
			trace->attached |= tracer->probes;
			continue;
		}
		probes_put(&names, tracer->probes);
		error_within(&trace->fault.reason, "%s", names.data);
		buf_free(&names);
		close_part(trace, i);
	}
	if (*trace->fault.reason.text && !(trace->asked & PROBES_IF_ABLE))
		detach(trace);
}

static uint64_t count_lost(const struct trace *trace)
{
	uint64_t lost = trace->lost_earlier;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (trace->tracers[i].state)
			lost += tracer_lost(&trace->tracers[i]);
	return lost;
}

static bool read_parts(struct trace *trace, const struct sample *sample, struct error *error)
{
	const struct group_ref *group = &trace->groups[TRACE_STATE];
	uint64_t values[STATE_FIELDS] = { 0 };
	struct buf names = { 0 };

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		struct tracer *tracer = &trace->tracers[i];

		if (!tracer->state)
			continue;
		tracer->sample = sample;
		tracer_tick(tracer);
		if (!parts[i]->sample(tracer, error))
			return false;
	}
	values[STATE_LOST] = count_lost(trace);
	probes_put(&names, trace->attached);
	group_put(group, row_only(group->table), sample_time(sample), values);
	group_put_text(group, row_only(group->table), STATE_PROBES, names.data);
	buf_free(&names);
	return true;
}
#else
#define detach(trace) ((void)0)
#define attach(trace, sample) ((void)0)
#define read_parts(trace, sample, error) ((void)(error), true)
#endif

static void clear_rows(const struct trace *trace)
{
	for (int i = 0; i < TRACE_GROUPS; i++) {
		const struct group_ref *group = &trace->groups[i];

		for (uint32_t slot = 0;
		     group->table && (slot = table_next(group->table, slot)) != NONE; slot++) {
			if (i == TRACE_OPCODE)
				table_remove(group->table, slot);
			else
				table_set_status(group->table, slot, group->index, STATUS_UNASKED);
		}
	}
}

static void choose(struct trace *trace, const struct sample *sample, uint32_t asked)
{
	clear_rows(trace);
	detach(trace);
	trace->asked = asked;
	trace->fault = (struct fault){ .reader = PROBES_READER };
	if (asked && ebpf_possible(sample->root, sample->demand->no_bpf, &trace->fault.reason))
		attach(trace, sample);
	if (asked && !trace->attached && !*trace->fault.reason.text)
		error_set(&trace->fault.reason, _("this release has none of those probes"));
	trace->fault.harmless = trace->attached;
}

#if HAVE_BPF
static bool is_full(const struct trace *trace)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (trace->tracers[i].state && trace->tracers[i].shared->full)
			return true;
	return false;
}

/* A map's size is fixed, so the probes start again with larger ones. */
static void grow_if_full(struct trace *trace, const struct sample *sample)
{
	uint32_t room = trace->room, attached = trace->attached;

	if (trace->cannot_grow || !is_full(trace))
		return;
	trace->room = tracer_more_room(sample->root, room);
	if (trace->room == room)
		return;
	uint64_t lost = count_lost(trace);

	choose(trace, sample, trace->asked);
	if (trace->attached != attached) {
		trace->cannot_grow = true;
		trace->room = room;
		choose(trace, sample, trace->asked);
	}
	trace->lost_earlier = lost;
}
#else
#define grow_if_full(trace, sample) ((void)0)
#endif

static void *trace_open(struct store *store)
{
	struct trace *trace = mem_zero(1, sizeof(*trace));

	trace_bind(trace->groups, store);
	return trace;
}

bool trace_attach(void *state, const struct sample *sample, struct error *error)
{
	struct trace *trace = state;

	choose(trace, sample, sample->demand->trace);
	*error = trace->fault.reason;
	return trace->attached;
}

static bool trace_sample(void *state, const struct sample *sample, struct error *error)
{
	struct trace *trace = state;
	uint32_t asked = sample->demand->trace;

	if (asked != trace->asked || (trace->attached && !sample->root->own_pids))
		choose(trace, sample, asked);
	grow_if_full(trace, sample);
	if (*trace->fault.reason.text)
		ARRAY_PUSH(sample->store->faults, trace->fault);
	return !trace->attached || read_parts(trace, sample, error);
}

static void trace_close(void *state)
{
	detach((struct trace *)state);
	free(state);
}

/* A tree has no place for events. */
static void trace_capture(struct capture *capture)
{
	(void)capture;
}

const struct reader trace_reader = {
	.name = PROBES_READER,
	.help = N_("Latency histograms, and what threads sleep on, from tracepoints"),
	.declare = trace_declare,
	.open = trace_open,
	.sample = trace_sample,
	.close = trace_close,
	.capture = trace_capture,
	.outlines = OUTLINES(trace_outline),
};
