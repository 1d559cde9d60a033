/* The fields of `task` and `thread`. A process is read whole, and again only once it has run. */
#include <errno.h>

#include "readers/waits/far.h"
#include "readers/waits/survey.h"
#include "readers/waits/waits.h"

enum { WAITS, KIND, FOR, THREAD, WAIT_FIELDS };

#define WAITS_FIELD(help) TEXT("waits", "WAITS", 36, help, .flags = FIELD_COSTLY | FIELD_KEEPS_END)
#define KIND_FIELD \
	TEXT("waits.kind", "WAITKIND", 10, \
	     N_("The kind of wait, such as lock, pipe-full or timer"), .flags = FIELD_COSTLY)
#define FOR_FIELD \
	REFERENCE("waits.for", "FOR", "task", N_("The process that it waits for"), \
		  .flags = FIELD_COSTLY)

static const struct field_spec task_wait_fields[] = {
	[WAITS] = WAITS_FIELD(N_("What it waits on; of several threads, the one that says most")),
	[KIND] = KIND_FIELD,
	[FOR] = FOR_FIELD,
	[THREAD] = NUMBER("waits.thread", "WAITTID", 7, N_("The thread whose wait that is"),
			  .flags = FIELD_COSTLY),
};

static const struct field_spec thread_wait_fields[] = {
	[WAITS] = WAITS_FIELD(N_("What it waits on, in a few words")),
	[KIND] = KIND_FIELD,
	[FOR] = FOR_FIELD,
};

static const struct field_spec task_call_fields[] = {
	TEXT("syscall", "SYSCALL", 15, N_("The system call that its main thread waits in, if any"),
	     .flags = FIELD_COSTLY),
};

static const struct field_spec thread_call_fields[] = {
	TEXT("syscall", "SYSCALL", 15, N_("The system call that it waits in, if any"),
	     .flags = FIELD_COSTLY),
};

static const struct field_spec stack_fields[] = {
	TEXT("waits.stack", "KSTACK", 60, N_("The kernel's stack in that wait, innermost first"),
	     .flags = FIELD_COSTLY),
};

/* That of `task` is procfs's, so that the library has it. */
static const struct field_spec wchan_fields[] = {
	TEXT("wchan", "WCHAN", 20, N_("The kernel function that it waits in"),
	     .flags = FIELD_COSTLY),
};

/* The groups of each table, of which `task` lacks the last. */
enum { OF_WAIT, OF_CALL, OF_STACK, OF_WCHAN, THREAD_GROUPS, TASK_GROUPS = OF_WCHAN };

static const struct group_spec groups[] = {
	GROUP("task", "waits", task_wait_fields, "task/cpu"),
	GROUP("task", "syscall", task_call_fields, "task/cpu"),
	GROUP("task", "kernel_stack", stack_fields, "task/cpu"),
	GROUP("thread", "waits", thread_wait_fields, "task/cpu"),
	GROUP("thread", "syscall", thread_call_fields, "task/cpu"),
	GROUP("thread", "kernel_stack", stack_fields, "task/cpu"),
	GROUP("thread", "wchan", wchan_fields, "task/cpu"),
};

/* What is known of one process. */
struct known {
	uint64_t row;
	struct wait_list threads;
	int problem;
	bool has_stacks, wants_stacks;
	uint32_t wanted_in; /* a frame */
};

/* A row that wants some of the groups in this sample. */
struct request {
	const struct group_ref *groups; /* those of its table */
	uint32_t slot, task;
	pid_t tid;       /* 0 for a process */
	uint32_t wanted; /* a bit for each of `groups` */
};

struct wait_fields {
	ARRAY(struct known) known; /* by slot of `task` */
	ARRAY(struct request) requests;
	struct surveyor surveyor;
	struct far_finder finder;
	struct buf words;
};

static void add_request(struct wait_fields *fields, struct processes *processes,
			struct request request)
{
	const struct table *table = request.groups->table;

	request.task = request.slot;
	if (table != processes->table) {
		uint64_t pid =
			table_number(table, request.slot, schema_field(table->def, "pid")->index);

		request.tid = (pid_t)row_key_number(table, request.slot);
		request.task = process_with_pid(processes, (pid_t)pid);
	}
	if (request.task == NONE)
		return;
	struct known *known = &fields->known.at[request.task];

	known->wanted_in = table->store->frame;
	known->wants_stacks |= request.wanted >> OF_STACK & 1;
	ARRAY_PUSH(fields->requests, request);
}

/* Takes from each row the groups that it no longer wants. */
static void gather(struct wait_fields *fields, struct processes *processes,
		   const struct group_ref *refs, int count)
{
	struct table *table = refs->table;
	const struct demand *demand = processes->sample->demand;
	const struct table_demand *asked = &demand->tables[table->def->index];
	const group_mask *reach = asked->groups;
	uint32_t for_all = groups_among(refs, count,
					reach[REACH_ALL] | reach[REACH_LATER] | reach[REACH_BUSY]);
	uint32_t for_shown = groups_among(refs, count, reach[REACH_SHOWN]);
	bool only_pids = asked->only_pids && table == processes->table;

	if (!for_all && !for_shown)
		return;
	table_for_each(slot, table) {
		bool is_named = !only_pids || demand_has_pid(demand, row_key_number(table, slot));
		uint32_t wanted = is_named ? for_all : 0;

		if (for_shown & ~wanted && row_is_shown(processes->sample, table, slot))
			wanted |= for_shown;
		for (int i = 0; i < count; i++)
			if ((for_all | for_shown) >> i & 1 && !(wanted >> i & 1))
				table_set_status(table, slot, refs[i].index, STATUS_UNASKED);
		if (wanted)
			add_request(fields, processes,
				    (struct request){ refs, slot, .wanted = wanted });
	}
}

static void take_survey(void *context, uint32_t task, struct survey *survey)
{
	struct known *known = &((struct wait_fields *)context)->known.at[task];

	for (size_t i = 0; i < survey->threads.count; i++) {
		struct wait *before = wait_list_find(&known->threads, survey->threads.at[i].tid);

		if (before)
			wait_continue(&survey->threads.at[i], before);
	}
	wait_list_free(&known->threads);
	known->threads = survey->threads;
	known->problem = survey->problem;
	known->has_stacks = survey->depth == SURVEY_STACKS;
	survey->threads = (struct wait_list){ 0 };
}

/* A thread that is woken changes its process's row only once it has had a CPU. */
static bool is_outdated(const struct known *known, const struct processes *processes, uint32_t task)
{
	return !known->threads.count || known->wants_stacks > known->has_stacks ||
	       process_may_have_moved(processes, task) ||
	       fresh_turn(processes->sample->store, task);
}

static void update_known(struct wait_fields *fields, const struct processes *processes)
{
	const struct table *table = processes->table;

	for (uint32_t task = 0; task < fields->known.count; task++) {
		struct known *known = &fields->known.at[task];
		bool is_wanted = known->wanted_in == table->store->frame;

		if (!is_wanted || known->row != table->rows[task].id)
			wait_list_free(&known->threads);
		known->row = table->rows[task].id;
		if (is_wanted && is_outdated(known, processes, task))
			surveyor_add(&fields->surveyor, processes, task,
				     known->wants_stacks ? SURVEY_STACKS : SURVEY_WAITS);
		known->wants_stacks = false;
	}
	surveyor_finish(&fields->surveyor, processes);
}

/* NULL if it could not be read. */
static struct wait *wait_for_group(const struct wait_fields *fields, const struct request *request,
				   int group)
{
	const struct wait_list *threads = &fields->known.at[request->task].threads;

	if (request->tid)
		return wait_list_find(threads, request->tid);
	if (group == OF_CALL)
		return threads->count ? wait_list_find(threads, threads->at->pid) : NULL;
	return wait_list_most_telling(threads);
}

static int problem_of(const struct wait *wait, int group)
{
	if (group == OF_CALL)
		return wait->call_problem;
	if (group == OF_STACK)
		return wait->stack_problem;
	bool is_missing = group == OF_WAIT ? wait->kind == WAIT_UNKNOWN : !*wait->wchan;

	return is_missing ? wait->problem : 0;
}

static void put_group(struct wait_fields *fields, const struct request *request, int group)
{
	const struct group_ref *ref = &request->groups[group];
	const struct wait *wait = wait_for_group(fields, request, group);
	int problem = wait ? problem_of(wait, group) : fields->known.at[request->task].problem;

	if (!wait || problem) {
		group_fail(ref, request->slot, problem ? problem : ENOENT);
		return;
	}
	uint64_t values[WAIT_FIELDS] = { [FOR] = missing_if_zero((uint64_t)wait_awaited_pid(wait)),
					 [THREAD] = (uint64_t)wait->tid };
	const char *texts[] = { [OF_CALL] = wait->call,
				[OF_STACK] = wait->stack,
				[OF_WCHAN] = *wait->wchan ? wait->wchan : NULL };

	group_put(ref, request->slot, 0, values);
	group_put_text(ref, request->slot, 0,
		       group == OF_WAIT ? wait_words(wait, &fields->words) : texts[group]);
	if (group == OF_WAIT)
		group_put_text(ref, request->slot, KIND, wait_kind_name(wait->kind));
}

static void sample_fields(void *state, struct processes *processes, const struct group_ref *refs)
{
	struct wait_fields *fields = state;

	fields->surveyor.take = take_survey;
	fields->surveyor.context = fields;
	fields->requests.count = 0;
	while (fields->known.count < processes->table->slot_count)
		ARRAY_PUSH(fields->known, (struct known){ 0 });
	gather(fields, processes, refs, TASK_GROUPS);
	gather(fields, processes, refs + TASK_GROUPS, THREAD_GROUPS);
	update_known(fields, processes);
	for (size_t i = 0; i < fields->requests.count; i++) {
		const struct request *request = &fields->requests.at[i];
		struct wait *wait = wait_for_group(fields, request, OF_WAIT);

		if (wait && request->wanted >> OF_WAIT & 1)
			far_ask(&fields->finder, wait);
	}
	far_find(&fields->finder, processes);
	for (size_t i = 0; i < fields->requests.count; i++)
		for (int group = 0; group < THREAD_GROUPS; group++)
			if (fields->requests.at[i].wanted >> group & 1)
				put_group(fields, &fields->requests.at[i], group);
}

static void release_fields(void *state)
{
	struct wait_fields *fields = state;

	for (size_t task = 0; task < fields->known.count; task++)
		wait_list_free(&fields->known.at[task].threads);
	free(fields->known.at);
	free(fields->requests.at);
	surveyor_free(&fields->surveyor);
	far_finder_free(&fields->finder);
	buf_free(&fields->words);
}

const struct waits_part wait_fields_part = {
	.groups = groups,
	.group_count = COUNT_OF(groups),
	.state_size = sizeof(struct wait_fields),
	.sample = sample_fields,
	.release = release_fields,
};
