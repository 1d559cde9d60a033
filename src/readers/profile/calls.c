#include "os/process.h"
#include "readers/profile/profile.h"

static const struct table_spec call_table = {
	.name = "call",
	.title = N_("Calls"),
	.help = N_("Each function in a profile, under the one that called it"),
	.key = "call",
	.label = "function",
	.activity = "samples",
	.sort = "samples",
	.columns = "call@3 total.pct own.pct samples@1 code@2 function",
	.flags = TABLE_TREE | TABLE_ON_DEMAND | TABLE_NOT_EXPORTED,
	.empty = N_("No CPU time has been sampled yet."),
};

enum { KEY, CALLER, FUNCTION, FILE_PATH, CODE, SAMPLES, OWN, CALL_STORED };

static const struct field_spec call_fields[] = {
	[KEY] = NUMBER("call", "CALL", 6, N_("A number, which is higher than its caller's")),
	[CALLER] = REFERENCE("caller", "CALLER", "call", N_("The row that it was called from")),
	[FUNCTION] = TEXT("function", "FUNCTION", 40,
			  N_("Its name; at the root of a stack, the process's")),
	[FILE_PATH] = TEXT("file", "FILE", 24, N_("The program or library that has it"),
			   .flags = FIELD_KEEPS_END),
	[CODE] = TEXT("code", "CODE", 7, N_("user, kernel, jit, process or unknown")),
	[SAMPLES] = COUNTER("samples", "SAMPLES", UNIT_COUNT,
			    N_("Samples in it, or in what it called")),
	[OWN] = COUNTER("own", "OWN", UNIT_COUNT, N_("Samples in the function itself")),
	DERIVED("total.pct", "TOTAL%", UNIT_PCT, "100 * samples / system.profile.samples",
		N_("Its share of the profile, with what it called")),
	DERIVED("own.pct", "OWN%", UNIT_PCT, "100 * own / system.profile.samples",
		N_("Its share of the profile, without what it called")),
};

enum { ALL_SAMPLES, LOST, CUT_SHORT, TIME, HERTZ, WITH_KERNEL, ENDED, REQUEST, SUMMARY_STORED };

static const struct field_spec summary_fields[] = {
	[ALL_SAMPLES] = GAUGE("profile.samples", "PSAMPLES", UNIT_COUNT,
			      N_("Samples in the profile"), .flags = STARTS_PROFILE),
	[LOST] = GAUGE("profile.lost", "PLOST", UNIT_COUNT,
		       N_("Samples that the profile lacks, as drilltop did not keep up"),
		       .flags = STARTS_PROFILE),
	[CUT_SHORT] = GAUGE("profile.cut", "PCUT", UNIT_COUNT,
			    N_("Threads whose last moments the profile lacks, if they are many"),
			    .flags = STARTS_PROFILE),
	[TIME] = GAUGE("profile.time", "PTIME", UNIT_NS, N_("How long the profile has run"),
		       .flags = STARTS_PROFILE),
	[HERTZ] = NUMBER("profile.hertz", "PHERTZ", 3,
			 N_("Samples that the profile takes in a second of CPU time"),
			 .flags = STARTS_PROFILE),
	[WITH_KERNEL] = NUMBER("profile.kernel", "PKERNEL", 1,
			       N_("1 if the profile has the time in the kernel too"),
			       .flags = STARTS_PROFILE),
	[ENDED] =
		NUMBER("profile.ended", "PENDED", 1,
		       N_("1 once the profiled process has ended; 2 if it changed its privileges"),
		       .flags = STARTS_PROFILE),
	[REQUEST] = NUMBER("profile.request", "PREQUEST", 4, N_("Tells one profile from the next"),
			   .flags = STARTS_PROFILE),
};

static const struct group_spec call_group = GROUP("call", "call", call_fields, "system/profile");
static const struct group_spec summary_group = GROUP("system", "profile", summary_fields, NULL);

static const char *const code_names[] = {
	[CODE_USER] = "user",       [CODE_KERNEL] = "kernel",   [CODE_JIT] = "jit",
	[CODE_PROGRAM] = "process", [CODE_UNKNOWN] = "unknown",
};

void calls_declare(struct schema *schema)
{
	schema_add_table(schema, &call_table);
	schema_add_group(schema, profile_reader.name, &call_group);
	schema_add_group(schema, profile_reader.name, &summary_group);
}

void calls_open(struct calls *calls, struct store *store)
{
	calls->rows = group_of(store, &call_group);
	calls->summary = group_of(store, &summary_group);
}

static void remove_rows(struct calls *calls)
{
	for (size_t i = 0; i < calls->slots.count; i++)
		table_remove(calls->rows.table, calls->slots.at[i]);
	calls->slots.count = 0;
}

static void stop(struct calls *calls)
{
	profiler_stop(calls->profiler);
	calls->profiler = NULL;
	remove_rows(calls);
}

/* Replaces the profile, unless the new one cannot be started. */
static void start(struct calls *calls, const struct sample *sample, bool by_cpu)
{
	const struct profile_request *request = &sample->demand->profile;
	struct profile_target target = { request->kind, (pid_t)request->id, request->cgroup,
					 .by_cpu = by_cpu, .stacks = true };
	uint64_t process;

	if (request->kind == PROFILE_PROCESS) {
		/* The ID of any of its threads stands for it. */
		process = process_of_thread(sample->root, request->id);
		target.pid = (pid_t)process;
		target.only = &process;
		target.only_count = 1;
	}
	struct profiler *profiler = profiler_start(sample, &target, &calls->failure);

	calls->tried_by_cpu = by_cpu;
	if (!profiler)
		return;
	stop(calls);
	calls->profiler = profiler;
	calls->started_at = sample_time(sample);
	/* So that a screen has its first graph soon. */
	sample->store->provisional |= sample->demand->freshness == FRESH_SHOWN;
}

/* Each such thread loses up to one sample, so threads that are shorter than that never show. */
static bool many_are_cut_short(struct profiler *profiler, const struct profile_state *state)
{
	uint64_t samples = profiler_lock(profiler)->samples;

	profiler_unlock(profiler);
	return state->cut_short > 10 + samples / 20;
}

static void put_node(struct calls *calls, const struct node *node, uint32_t index, int64_t now)
{
	const struct group_ref *group = &calls->rows;
	bool is_new = index == calls->slots.count;
	uint64_t values[CALL_STORED] = {
		[KEY] = index + 1,
		[CALLER] = node->caller == NONE ? MISSING : node->caller + 1,
		[SAMPLES] = node->samples,
		[OWN] = node->own,
	};

	if (is_new)
		ARRAY_PUSH(calls->slots, row_add(group->table, BORN_FROM_ZERO));
	uint32_t slot = calls->slots.at[index];

	if (!is_new && group_number(group, slot, SAMPLES) == node->samples) {
		group_confirm(group, slot, now);
		return;
	}
	group_put(group, slot, now, values);
	if (!is_new)
		return;
	group_put_text(group, slot, FUNCTION, node->function->name);
	group_put_text(group, slot, FILE_PATH, node->function->file);
	group_put_text(group, slot, CODE, code_names[node->function->code]);
}

static void put_profile(struct calls *calls, const struct sample *sample, uint64_t *summary)
{
	profiler_catch_up(calls->profiler, sample);
	struct profile_state state = profiler_state(calls->profiler);

	if (!calls->tried_by_cpu && !state.ended_at &&
	    many_are_cut_short(calls->profiler, &state)) {
		start(calls, sample, true);
		state = profiler_state(calls->profiler);
	}
	summary[CUT_SHORT] = many_are_cut_short(calls->profiler, &state) ? state.cut_short : 0;
	const struct call_tree *tree = profiler_lock(calls->profiler);
	bool rows = group_wanted(&calls->rows, sample);
	int64_t now = sample_time(sample);

	if (!rows)
		remove_rows(calls);
	for (uint32_t i = 0; rows && i < tree->nodes.count; i++)
		put_node(calls, &tree->nodes.at[i], i, now);
	summary[ALL_SAMPLES] = tree->samples;
	profiler_unlock(calls->profiler);
	summary[LOST] = state.lost;
	summary[TIME] = (uint64_t)((state.ended_at ? state.ended_at : now) - calls->started_at);
	summary[HERTZ] = state.hertz;
	summary[WITH_KERNEL] = state.with_kernel;
	summary[ENDED] = state.detached ? 2 : state.ended_at != 0;
}

const struct error *calls_sample(struct calls *calls, const struct sample *sample)
{
	bool wanted = group_wanted(&calls->summary, sample);
	bool is_new = !calls->wanted || sample->demand->profile.serial != calls->serial;
	uint64_t summary[SUMMARY_STORED];

	calls->wanted = wanted;
	calls->serial = sample->demand->profile.serial;
	if (!wanted || is_new)
		stop(calls);
	if (!wanted)
		return NULL;
	if (is_new)
		start(calls, sample, false);
	values_clear(summary, SUMMARY_STORED);
	summary[REQUEST] = calls->serial;
	if (calls->profiler)
		put_profile(calls, sample, summary);
	group_put(&calls->summary, row_only(calls->summary.table), sample_time(sample), summary);
	return calls->profiler ? NULL : &calls->failure;
}

void calls_close(struct calls *calls)
{
	profiler_stop(calls->profiler);
	free(calls->slots.at);
}
