#include "readers/suspects/progress.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"

enum {
	MOST_FOLLOWED = 1000,
	/* A report lists the threads of a process that has run, if it has no more than these. */
	FEW_THREADS = 64,
	/* A search of all processes reads at least so many threads in a sample. */
	SWEEP_STEP = 500,
	/* Searches may read so many threads in a row, and after that four a second. */
	SWEEP_ALLOWANCE = 5000,
	SWEEP_READS_A_SECOND = 4,
};

static bool is_standing(char state)
{
	return state == 'D' || state == 'T' || state == 't';
}

static uint64_t number_after(char *status, const char *label)
{
	char *at = strstr(status, label);
	uint64_t number;

	if (!at)
		return MISSING;
	at += strlen(label);
	return scan_uint(&at, &number) && *at == '\n' ? number : MISSING;
}

bool standing_read(const struct root *root, pid_t pid, pid_t tid, struct standing *standing,
		   struct buf *text)
{
	static const char label[] = "\nState:\t";

	if (root_read(root, PATH_OF("proc/%d/task/%d/status", pid, tid), text))
		return false;
	const char *state = strstr(text->data, label);

	if (!state)
		return false;
	uint64_t tracer = number_after(text->data, "\nTracerPid:");

	/* To come to a stand again, it must have left the CPU of its own accord. */
	*standing = (struct standing){ state[strlen(label)],
				       number_after(text->data, "\nvoluntary_ctxt_switches:"),
				       tracer <= INT_MAX ? (pid_t)tracer : 0 };
	return standing->switches != MISSING;
}

bool progress_read(const struct root *root, pid_t pid, pid_t tid, struct standing *standing,
		   struct buf *text)
{
	return standing_read(root, pid, tid, standing, text) && is_standing(standing->state);
}

/* One process whose threads are looked at. */
struct search {
	struct progress *progress;
	const struct pass *pass;
	uint32_t task;
};

static void follow(const struct search *search, pid_t tid)
{
	struct progress *progress = search->progress;
	const struct pass *pass = search->pass;
	struct still_thread thread = {
		.task = pass->tasks->rows[search->task].id,
		.pid = (pid_t)pass_number(pass, search->task, IN_PID),
		.tid = tid,
		.since = pass->sample->store->now.boot,
		.earlier = pass->afresh,
	};

	if (progress->threads.count == MOST_FOLLOWED ||
	    map_get(&progress->followed, (uint64_t)tid) != NONE)
		return;
	if (!progress_read(pass->sample->root, thread.pid, tid, &thread.standing, pass->text))
		return;
	/* A signal or a debugger stops all threads, and the main one stands for them. */
	if (tid != thread.pid && thread.standing.state != 'D')
		return;
	thread.serial = ++progress->serials;
	map_put(&progress->followed, (uint64_t)tid, 0);
	ARRAY_PUSH(progress->threads, thread);
}

static void follow_named(void *search, const char *name)
{
	uint64_t tid;

	if (scan_is_uint(name, &tid) && tid && tid <= INT_MAX)
		follow(search, (pid_t)tid);
}

static void search_threads(struct progress *progress, const struct pass *pass, uint32_t task)
{
	if (task < progress->unsearched.count)
		progress->unsearched.at[task] = false;
	root_list(pass->sample->root,
		  PATH_OF("proc/%d/task", (pid_t)pass_number(pass, task, IN_PID)), follow_named,
		  &(struct search){ progress, pass, task });
}

/* Our helper threads and children wait for whatever hangs, and `stall` and `fs` tell of that. */
static bool is_ours(const struct progress *progress, const struct pass *pass, uint32_t task)
{
	uint64_t own = (uint64_t)progress->own_pid;

	/* As a container's init, we are the parent of every orphan. */
	return own && (pass_number(pass, task, IN_PID) == own ||
		       (own != 1 && pass_number(pass, task, IN_PPID) == own));
}

static bool iterator_lists_blocked(const struct pass *pass)
{
	return pass->sample->store->blocked_in == pass->sample->store->frame;
}

/* `task` has only the state of a process's main thread, and none if its stat gives no answer. */
static void consider(void *context, const struct pass *pass, uint32_t task)
{
	struct progress *progress = context;
	const char *state = pass_text(pass, task, IN_STATE);
	uint64_t threads = pass_number(pass, task, IN_THREADS);

	if (is_ours(progress, pass, task))
		return;
	if (!state || is_standing(*state))
		follow(&(struct search){ progress, pass, task },
		       (pid_t)pass_number(pass, task, IN_PID));
	if (threads <= 1 || iterator_lists_blocked(pass))
		return;
	while (progress->unsearched.count <= task)
		ARRAY_PUSH(progress->unsearched, false);
	progress->unsearched.at[task] = true;
	if (pass_is_report(pass) && (pass->afresh || threads <= FEW_THREADS))
		search_threads(progress, pass, task);
}

/* A busy writer is listed in most samples, so the screen waits until one is listed unchanged. */
static void follow_listed(struct progress *progress, const struct pass *pass)
{
	const struct store *store = pass->sample->store;
	struct map before = progress->listed;

	progress->listed = (struct map){ 0 };
	for (size_t i = 0; i < store->blocked.count; i++) {
		const struct blocked_thread *thread = &store->blocked.at[i];
		uint64_t key = thread->switches << 32 | thread->tid;
		bool is_due = pass->afresh || pass_is_report(pass) || map_get(&before, key) != NONE;

		map_put(&progress->listed, key, 0);
		if (is_due && pass->tasks->rows[thread->task].id &&
		    !is_ours(progress, pass, thread->task))
			follow(&(struct search){ progress, pass, thread->task },
			       (pid_t)thread->tid);
	}
	map_free(&before);
}

/* Goes on through the processes that have run since their threads were listed. */
static void sweep_on(struct progress *progress, const struct pass *pass)
{
	struct sweep *sweep = &progress->sweep;
	uint64_t all = pass_system_number(pass, "threads");
	double share = (double)pass->sample->store->interval / FRESH_LIMIT;
	double left = MAX(SWEEP_STEP, all == MISSING ? 0 : (double)all * share);

	for (; left > 0 && sweep->next < progress->unsearched.count; sweep->next++) {
		if (!progress->unsearched.at[sweep->next] || !pass->tasks->rows[sweep->next].id)
			continue;
		uint64_t threads = pass_number(pass, sweep->next, IN_THREADS);
		double reads = threads == MISSING ? 1 : (double)threads;

		search_threads(progress, pass, sweep->next);
		left -= reads;
		sweep->spent += reads;
	}
	sweep->under_way = sweep->next < progress->unsearched.count;
}

static void search_on_suspicion(struct progress *progress, const struct pass *pass)
{
	struct sweep *sweep = &progress->sweep;
	double seconds = (double)pass->sample->store->interval / NS_PER_SEC;
	size_t blocked = 0;

	for (size_t i = 0; i < progress->threads.count; i++)
		blocked += progress->threads.at[i].standing.state == 'D';
	sweep->called_for |= load_calls_for_search(&progress->load, pass, blocked);
	sweep->spent = MAX(sweep->spent - SWEEP_READS_A_SECOND * seconds, 0);
	if (sweep->called_for && !sweep->under_way && sweep->spent < SWEEP_ALLOWANCE)
		*sweep = (struct sweep){ .under_way = true, .spent = sweep->spent };
	if (sweep->under_way)
		sweep_on(progress, pass);
}

/* Says whether it still stands. If it has run meanwhile, its time starts again. */
static bool check(struct progress *progress, const struct pass *pass, struct still_thread *thread)
{
	uint32_t task = table_find(pass->tasks, thread->task);
	const struct store *store = pass->sample->store;
	struct standing now;

	if (task == NONE)
		return false;
	/* A thread cannot run without its process's CPU time changing. */
	if (pass->tasks->stamps[task] != store->frame && !pass_is_due(pass, task))
		return true;
	if (!progress_read(pass->sample->root, thread->pid, thread->tid, &now, pass->text))
		return false;
	if (now.switches != thread->standing.switches || now.state != thread->standing.state) {
		thread->serial = ++progress->serials;
		thread->since = store->now.boot;
		thread->earlier = false;
	}
	thread->standing = now;
	return true;
}

void progress_update(struct progress *progress, const struct pass *pass)
{
	size_t kept = 0;

	if (pass->afresh && pass->sample->root->own_pids)
		progress->own_pid = getpid();
	for (size_t i = 0; i < progress->threads.count; i++) {
		if (check(progress, pass, &progress->threads.at[i]))
			progress->threads.at[kept++] = progress->threads.at[i];
		else
			map_remove(&progress->followed, (uint64_t)progress->threads.at[i].tid);
	}
	progress->threads.count = kept;
	pass_each_changed(pass, consider, progress);
	if (iterator_lists_blocked(pass))
		follow_listed(progress, pass);
	else
		search_on_suspicion(progress, pass);
}

void progress_free(struct progress *progress)
{
	free(progress->threads.at);
	free(progress->unsearched.at);
	map_free(&progress->followed);
	map_free(&progress->listed);
}
