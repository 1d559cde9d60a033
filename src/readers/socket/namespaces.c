/*
 * Which namespace each process is in. It can only move while it runs, and seldom does but just
 * after its birth. So it is asked when it is new or has a new name, and otherwise within 30 seconds
 * of having run. An idle process costs nothing.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "os/net_namespace.h"
#include "readers/socket/namespace_set.h"

enum input { PID, COMM, STATE, START, KTHREAD, CPU_TIME, INPUTS };

static const char *const input_names[INPUTS] = {
	[PID] = "pid",     [COMM] = "comm",       [STATE] = "state",
	[START] = "start", [KTHREAD] = "kthread", [CPU_TIME] = "cpu.time",
};

/* One for each slot of `task`. */
struct member {
	unsigned place : 29; /* of its namespace in the set */
	unsigned is_placed : 1;
	unsigned is_young : 1;   /* it has not been asked since the sample of its birth */
	unsigned is_waiting : 1; /* it is in `waiting` */
};

struct namespaces {
	struct namespace_set set;
	ARRAY(struct member) members;
	ARRAY(uint32_t) waiting; /* slots of those that have run since they were asked */
	const struct sample *sample;
	const struct table *tasks;
	uint32_t inputs[INPUTS];
	uint32_t begun_in, listed_in; /* frames */
	bool mounts_are_due;
};

static uint64_t task_number(const struct namespaces *all, uint32_t task, enum input input)
{
	return table_number(all->tasks, task, all->inputs[input]);
}

static struct net_namespace *home_of(const struct namespaces *all, uint32_t task)
{
	bool is_placed = task < all->members.count && all->members.at[task].is_placed;

	return is_placed ? all->set.all.at[all->members.at[task].place] : NULL;
}

static void set_task(struct namespaces *all, struct net_namespace *namespace, uint32_t task)
{
	namespace->task = task;
	namespace_set_process(namespace, task == NONE ? 0 : (pid_t)task_number(all, task, PID));
}

static void leave(struct namespaces *all, uint32_t task)
{
	struct net_namespace *namespace = home_of(all, task);

	if (!namespace)
		return;
	all->members.at[task].is_placed = false;
	if (namespace->task == task)
		set_task(all, namespace, NONE);
	if (--namespace->members || namespace->is_main)
		return;
	/* At once, since a new one may get its number in this very sample. */
	if (!namespace_is_mounted(namespace))
		namespace_set_remove(&all->set, all->members.at[task].place);
}

/* In a tree, only the processes outside the main namespace need have a link. */
static uint32_t place_of(struct namespaces *all, uint32_t task)
{
	const struct root *root = all->sample->root;
	uint64_t pid = task_number(all, task, PID);
	uint64_t number = pid && pid <= INT_MAX ? net_namespace_of(root, pid) : 0;

	if (!number)
		return root->real_proc ? NONE : MAIN_NAMESPACE;
	uint32_t place = namespace_set_place(&all->set, number);
	const struct net_namespace *namespace = all->set.all.at[place];

	if (namespace->members || namespace->is_main || !root->real_proc)
		return place;
	all->mounts_are_due = true;
	if (!namespace->mount || namespace_is_mounted(namespace))
		return place;
	/* That one has gone, and this one has got its number. */
	namespace_set_remove(&all->set, place);
	return namespace_set_place(&all->set, number);
}

static void ask(struct namespaces *all, uint32_t task)
{
	struct member *member = &all->members.at[task];
	uint32_t place = place_of(all, task);

	member->is_young = all->tasks->rows[task].birth == BORN_FROM_ZERO;
	if (member->is_placed && member->place == place)
		return;
	leave(all, task);
	if (place == NONE)
		return;
	member->place = place;
	member->is_placed = true;
	all->set.all.at[place]->members++;
}

static bool is_user_process(const struct namespaces *all, uint32_t task)
{
	return all->tasks->rows[task].id && task_number(all, task, KTHREAD) != 1;
}

static bool has_ended(const struct namespaces *all, uint32_t task)
{
	const char *state = blob_text(table_blob(all->tasks, task, all->inputs[STATE]));

	return state && !strcmp(state, "Z");
}

/* A row also changes when more of it is read, or its pages are reclaimed. */
static bool has_run(const struct namespaces *all, uint32_t task)
{
	const struct table *tasks = all->tasks;

	if (tasks->rows[task].birth != BORN_EARLIER || !all->sample->root->own_pids)
		return true;
	return table_change(tasks, task, all->inputs[CPU_TIME]) ||
	       table_change(tasks, task, all->inputs[STATE]);
}

/* For one that has run. */
static bool is_due(const struct namespaces *all, uint32_t task)
{
	const struct net_namespace *namespace = home_of(all, task);

	if (!namespace || all->members.at[task].is_young)
		return true;
	if (table_change(all->tasks, task, all->inputs[COMM]) || has_ended(all, task))
		return true;
	/* The files of the namespace are reached through this one. */
	if (namespace->task == task && !namespace->is_main)
		return true;
	return all->sample->demand->freshness != FRESH_SHOWN;
}

static void note_run(struct namespaces *all, uint32_t task)
{
	struct member *member = &all->members.at[task];

	if (is_due(all, task)) {
		ask(all, task);
	} else if (!member->is_waiting) {
		member->is_waiting = true;
		ARRAY_PUSH(all->waiting, task);
	}
	if (member->is_placed)
		home_of(all, task)->ran_in = all->sample->store->frame;
}

static void take_turns(struct namespaces *all)
{
	size_t kept = 0;

	for (size_t i = 0; i < all->waiting.count; i++) {
		uint32_t task = all->waiting.at[i];

		if (!fresh_turn(all->sample->store, task)) {
			all->waiting.at[kept++] = task;
			continue;
		}
		all->members.at[task].is_waiting = false;
		if (is_user_process(all, task))
			ask(all, task);
	}
	all->waiting.count = kept;
}

static void follow_changes(struct namespaces *all)
{
	const struct table *tasks = all->tasks;

	for (size_t i = 0; i < tasks->touched.count; i++) {
		const struct row *row = &tasks->rows[tasks->touched.at[i]];

		if (!row->id || row->birth != BORN_EARLIER)
			leave(all, tasks->touched.at[i]);
	}
	for (size_t i = 0; i < tasks->touched.count; i++)
		if (is_user_process(all, tasks->touched.at[i]) &&
		    has_run(all, tasks->touched.at[i]))
			note_run(all, tasks->touched.at[i]);
	take_turns(all);
}

static void ask_everyone(struct namespaces *all)
{
	for (size_t task = 0; task < all->members.count; task++)
		all->members.at[task] = (struct member){ 0 };
	all->waiting.count = 0;
	for (struct net_namespace *each = namespace_set_link(&all->set); each; each = each->next) {
		each->members = 0;
		set_task(all, each, NONE);
	}
	table_for_each(task, all->tasks)
		if (is_user_process(all, task))
			note_run(all, task);
	all->mounts_are_due = true;
}

/* A tree has a namespace's files under only one of its processes. */
static bool has_files(const struct namespaces *all, uint32_t task)
{
	const struct root *root = all->sample->root;

	return !root->real_proc &&
	       root_exists(root, PATH_OF("proc/%ju/net/snmp", task_number(all, task, PID)));
}

static bool is_older(const struct namespaces *all, uint32_t task, uint32_t other)
{
	uint64_t start = task_number(all, task, START), others = task_number(all, other, START);

	return start == others ? task_number(all, task, PID) < task_number(all, other, PID)
			       : start < others;
}

/* The oldest is the likeliest to stay. */
static uint32_t best_member(const struct namespaces *all, const struct net_namespace *namespace)
{
	uint32_t best = NONE;

	for (uint32_t task = 0; task < all->members.count; task++) {
		if (home_of(all, task) != namespace)
			continue;
		if (!namespace->is_main && has_files(all, task))
			return task;
		if (best == NONE || is_older(all, task, best))
			best = task;
	}
	return best;
}

static bool lacks_process(const struct net_namespace *namespace)
{
	return namespace && namespace->members && namespace->task == NONE;
}

/* The one that is chosen may have moved since it was asked, and so change any namespace. */
static void choose_processes(struct namespaces *all)
{
	for (uint32_t place = 0; place < all->set.all.count;) {
		if (!lacks_process(all->set.all.at[place])) {
			place++;
			continue;
		}
		uint32_t task = best_member(all, all->set.all.at[place]);
		const struct member *member = &all->members.at[task];

		if (member->is_waiting)
			ask(all, task);
		if (member->is_placed && member->place == place)
			set_task(all, all->set.all.at[place], task);
		else
			place = 0;
	}
}

struct net_namespace *namespaces_main(struct socket_pass *pass)
{
	struct namespaces *all = pass->namespaces;
	const struct sample *sample = pass->sample;

	if (all->begun_in != sample->store->frame)
		namespace_set_begin(&all->set, sample->root, sample_slow_pool(sample));
	all->begun_in = sample->store->frame;
	all->sample = sample;
	return all->set.all.at[MAIN_NAMESPACE];
}

struct net_namespace *namespaces_all(struct socket_pass *pass)
{
	struct namespaces *all = pass->namespaces;
	struct net_namespace *first = namespaces_main(pass);
	const struct sample *sample = pass->sample;
	uint32_t frame = sample->store->frame;

	if (all->listed_in == frame)
		return first;
	while (all->members.count < all->tasks->slot_count)
		ARRAY_PUSH(all->members, (struct member){ 0 });
	/* In a tree, a link can change although its process has not run. */
	if (all->listed_in && all->listed_in + 1 == frame && sample->root->real_proc)
		follow_changes(all);
	else
		ask_everyone(all);
	all->listed_in = frame;
	choose_processes(all);
	if (all->mounts_are_due || fresh_common_turn(sample->store) ||
	    sample->demand->freshness != FRESH_SHOWN)
		namespace_set_list_mounts(&all->set);
	all->mounts_are_due = false;
	return namespace_set_link(&all->set);
}

void namespaces_doubt_mounts(struct socket_pass *pass)
{
	pass->namespaces->mounts_are_due = true;
}

struct net_namespace *namespaces_of_task(struct socket_pass *pass, uint32_t task)
{
	namespaces_all(pass);
	return home_of(pass->namespaces, task);
}

static void namespaces_open(void *state, struct store *store, struct socket_pass *pass)
{
	struct namespaces *all = state;

	pass->namespaces = all;
	all->tasks = store_table(store, "task");
	for (int i = 0; i < INPUTS; i++)
		all->inputs[i] = schema_field(all->tasks->def, input_names[i])->index;
}

/* The others are out of date when a sample has not followed them. */
static void namespaces_finish(void *state, struct socket_pass *pass)
{
	struct namespaces *all = state;

	if (!all->listed_in || all->listed_in == pass->sample->store->frame)
		return;
	for (uint32_t place = MAIN_NAMESPACE + 1; place < all->set.all.count; place++)
		if (all->set.all.at[place])
			namespace_set_remove(&all->set, place);
	set_task(all, namespace_set_link(&all->set), NONE);
	all->members.count = 0;
	all->listed_in = 0;
}

static void namespaces_release(void *state)
{
	struct namespaces *all = state;

	namespace_set_free(&all->set);
	free(all->members.at);
	free(all->waiting.at);
}

struct census {
	struct capture *capture;
	struct namespace_set set;
};

static void count_process(void *context, const char *name)
{
	struct census *census = context;
	struct capture *capture = census->capture;
	uint64_t pid;

	if (!scan_is_uint(name, &pid) || !pid || pid > INT_MAX)
		return;
	/* One that began after the processes were copied would be in the tree by halves. */
	if (faccessat(capture->fd, PATH_OF("proc/%s/stat", name), F_OK, 0))
		return;
	uint64_t number = net_namespace_of(capture->from, pid);
	uint32_t place = number ? namespace_set_place(&census->set, number) : MAIN_NAMESPACE;
	struct net_namespace *namespace = census->set.all.at[place];

	if (namespace->is_main)
		return;
	net_namespace_capture(capture, pid, number);
	if (!namespace->members++ || root_exists(capture->from, PATH_OF("proc/%s/net/id", name)))
		namespace_set_process(namespace, (pid_t)pid);
}

void namespaces_each_captured(struct capture *capture,
			      void (*visit)(struct capture *, struct net_namespace *))
{
	struct census census = { .capture = capture };

	namespace_set_begin(&census.set, capture->from, capture->pool);
	root_list(capture->from, "proc", count_process, &census);
	namespace_set_list_mounts(&census.set);
	for (struct net_namespace *each = namespace_set_link(&census.set); each; each = each->next)
		visit(capture, each);
	namespace_set_free(&census.set);
}

static void capture_identity(struct capture *capture, struct net_namespace *namespace)
{
	if (namespace->is_main)
		net_namespace_capture(capture, 0, namespace->number);
	if (namespace->id)
		capture_number(capture, PATH_OF("%s/id", namespace->directory), namespace->id);
	if (namespace->mount)
		capture_number(capture, PATH_OF("%s/id", namespace->mount), namespace->id);
}

static void namespaces_capture(struct capture *capture)
{
	namespaces_each_captured(capture, capture_identity);
}

const struct socket_part namespaces_part = {
	.state_size = sizeof(struct namespaces),
	.open = namespaces_open,
	.finish = namespaces_finish,
	.release = namespaces_release,
	.capture = namespaces_capture,
};
