#include "readers/waits/chains.h"

#include <errno.h>

#include "os/clock.h"
#include "readers/waits/holders.h"

/* The screen puts its first search for peers off by this for each process. */
#define SEARCH_DELAY (30 * NS_PER_MS)
#define SHORTEST_SEARCH_REST (5 * NS_PER_SEC)
#define LONGEST_SEARCH_REST (600 * NS_PER_SEC)

enum {
	MOST_LINKS = 1000,
	MOST_UNSUSPECTED = 500, /* which leaves room for those that matter more */
	MOST_ROUNDS = 16,       /* each finds one more step of every chain */
	SEARCH_REST = 2000,     /* times as long as the last one took */
};

/* Says whether it is still in the same wait. A thread's status never blocks. */
static bool check(struct chains *chains, struct link *link)
{
	const struct processes *processes = chains->processes;
	uint32_t task = table_find(processes->table, link->task);
	const struct standing *before = &link->wait.standing;
	struct standing now;

	if (task == NONE)
		return false;
	if (!process_may_have_moved(processes, task))
		return true;
	if (!standing_read(processes->sample->root, link->wait.pid, link->wait.tid, &now,
			   &chains->text) ||
	    now.switches != before->switches || now.state != before->state)
		return false;
	if (!process_has_run(processes, task))
		return true;
	/* It may have gone on to another wait since /proc/locks named it. */
	if (suspicion_is_denied(&chains->suspicion, task))
		return false;
	/* It ran after the last sample began, and before its wait was read. */
	if (link->single) {
		link->since = processes_now(processes);
		link->earlier = false;
	}
	link->speaks = link->single;
	return true;
}

/* One that is not suspect stays only until it has been traced. */
static bool matters(struct chains *chains, struct link *link)
{
	return link->is_suspect || link->since >= chains->traced_at || link->ending == ENDS_SOUGHT;
}

static void keep_only(struct chains *chains, bool (*stays)(struct chains *, struct link *))
{
	size_t kept = 0;

	for (size_t i = 0; i < chains->links.count; i++) {
		if (stays(chains, &chains->links.at[i]))
			chains->links.at[kept++] = chains->links.at[i];
		else
			wait_free(&chains->links.at[i].wait);
	}
	chains->links.count = kept;
}

static struct link *link_of(const struct chains *chains, pid_t tid)
{
	for (size_t i = 0; i < chains->links.count; i++)
		if (chains->links.at[i].wait.tid == tid)
			return &chains->links.at[i];
	return NULL;
}

static void follow(struct chains *chains, uint32_t task, struct wait *wait, bool speaks)
{
	const struct suspicion *suspicion = &chains->suspicion;
	struct link *link = link_of(chains, wait->tid);
	struct link fresh = { .task = chains->processes->table->rows[task].id,
			      .serial = ++chains->serials,
			      .since = suspicion_rests_since(suspicion, task),
			      .earlier = suspicion_never_ran(suspicion, task),
			      .single = process_threads(chains->processes, task) == 1,
			      .is_suspect = wait_is_suspect(wait) };

	if (!link && chains->links.count == MOST_LINKS)
		return;
	if (!link) {
		ARRAY_PUSH(chains->links, fresh);
		link = &chains->links.at[chains->links.count - 1];
	} else if (wait_is_same(wait, &link->wait)) {
		wait_continue(wait, &link->wait);
		wait_free(&link->wait);
	} else {
		wait_free(&link->wait);
		*link = fresh;
		link->since = processes_now(chains->processes);
		link->earlier = false;
	}
	link->wait = wait_take(wait);
	link->speaks = speaks;
}

static bool may_close_cycle(const struct wait *wait, bool single)
{
	if (wait->thread)
		return true;
	return single && (wait->kind == WAIT_CHILD ? wait->far.pids[0] : wait_has_channel(wait)) &&
	       wait->kind != WAIT_ACCEPT && wait->kind != WAIT_CONNECT &&
	       !wait_is_open_to_all(wait);
}

static void take_survey(void *context, uint32_t task, struct survey *survey)
{
	struct chains *chains = context;
	const struct wait *speaker = wait_list_most_telling(&survey->threads);
	bool rests = !process_has_run(chains->processes, task);

	if (survey->depth < SURVEY_WAITS)
		suspicion_note_denied(&chains->suspicion, task,
				      survey->problem == EACCES || survey->problem == EPERM);
	for (size_t i = 0; i < survey->threads.count; i++) {
		struct wait *wait = &survey->threads.at[i];
		bool is_asked_for = wait == speaker && survey->depth == SURVEY_WAITS;
		bool has_room = chains->links.count < MOST_UNSUSPECTED;

		if (survey->single)
			chains->suspicion.watches.at[task].may_be_in_cycle =
				may_close_cycle(wait, true);
		if (is_asked_for || wait_is_suspect(wait) ||
		    (has_room && may_close_cycle(wait, survey->single)))
			follow(chains, task, wait, wait == speaker && rests);
	}
}

static void glance_at(void *context, uint32_t task)
{
	struct chains *chains = context;

	surveyor_add(&chains->surveyor, chains->processes, task,
		     chains->links.count < MOST_UNSUSPECTED ? GLANCE_FOR_TASKS : GLANCE_FOR_LOCKS);
}

/* Anyone may read which processes wait for file locks, though not which of their threads. */
static void follow_denied_waiters(struct chains *chains)
{
	struct processes *processes = chains->processes;
	struct slow_pool *pool = sample_slow_pool(processes->sample);
	struct slow_read *read = slow_new(pool, &lock_waiters_kind, 0, NULL);
	struct holders_job *job = slow_prepare(read);

	job->root = *processes->sample->root;
	slow_start(read);
	slow_wait(pool);
	job = slow_take(read) == SLOW_DONE ? slow_data(read) : NULL;
	for (size_t i = 0; job && i < job->waits.count; i++) {
		uint32_t task = process_with_pid(processes, job->waits.at[i].pid);

		if (task != NONE && suspicion_is_denied(&chains->suspicion, task) &&
		    process_threads(processes, task) == 1)
			follow(chains, task, &job->waits.at[i], true);
	}
	slow_free(read);
}

/* A queue that moves is no incident, though those at its end are not woken. */
static void restart_if_handed_over(const struct chains *chains, struct link *link)
{
	const struct far_end *far = &link->wait.far;

	if (link->wait.kind != WAIT_LOCK || far->is_sought || !far->pids[0])
		return;
	if (link->holder && link->holder != far->pids[0]) {
		link->since = processes_now(chains->processes);
		link->earlier = false;
	}
	link->holder = far->pids[0];
}

static void narrow_search(struct chains *chains)
{
	const struct suspicion *suspicion = &chains->suspicion;
	ARRAY(pid_t) pids = { 0 };

	for (uint32_t task = 0; task < suspicion->watches.count; task++)
		if (suspicion->watches.at[task].may_be_in_cycle)
			ARRAY_PUSH(pids, process_pid(chains->processes, task));
	far_narrow(&chains->narrow_finder, pids.at, pids.count);
	free(pids.at);
}

/* Returns whether a search goes on for a wait that is not suspect. */
static bool find_far_ends(struct chains *chains, bool may_search)
{
	int64_t began = clock_boot();
	bool searches = false, goes_on = false;

	for (size_t i = 0; i < chains->links.count; i++) {
		struct link *link = &chains->links.at[i];

		if (!link_has_lasted(chains, link) || (!link->is_suspect && !may_search))
			continue;
		link->was_suspect |= link->is_suspect;
		far_ask(link->was_suspect ? &chains->finder : &chains->narrow_finder, &link->wait);
		searches |= !link->is_suspect && wait_has_channel(&link->wait);
	}
	if (chains->narrow_finder.asked.count)
		narrow_search(chains);
	far_find(&chains->narrow_finder, chains->processes);
	far_find(&chains->finder, chains->processes);
	for (size_t i = 0; i < chains->links.count; i++) {
		struct link *link = &chains->links.at[i];

		restart_if_handed_over(chains, link);
		goes_on |= !link->is_suspect && link->wait.far.is_sought;
	}
	chains->search_cost += searches ? clock_boot() - began : 0;
	return goes_on;
}

/* Reads the processes that are waited for, and of which nothing is known yet. */
static void survey_targets(struct chains *chains, struct map *surveyed)
{
	ARRAY(uint32_t) tasks = { 0 };

	graph_connect(chains);
	for (size_t i = 0; i < chains->links.count; i++) {
		const struct link *link = &chains->links.at[i];
		uint32_t task = link->next == NONE && link_has_lasted(chains, link)
					? graph_resting_target(chains, link)
					: NONE;

		if (task == NONE || link->wait.far.pids[0] == link->wait.pid ||
		    map_get(surveyed, task) != NONE)
			continue;
		map_put(surveyed, task, 0);
		ARRAY_PUSH(tasks, task);
	}
	for (size_t i = 0; i < tasks.count; i++)
		surveyor_add(&chains->surveyor, chains->processes, tasks.at[i], SURVEY_WAITS);
	surveyor_finish(&chains->surveyor, chains->processes);
	free(tasks.at);
}

static bool has_new_suspect(const struct chains *chains)
{
	for (size_t i = 0; i < chains->links.count; i++) {
		const struct link *link = &chains->links.at[i];

		if (link->is_suspect && !link->was_suspect && link_has_lasted(chains, link))
			return true;
	}
	return false;
}

static void trace(struct chains *chains)
{
	int64_t now = processes_now(chains->processes);
	bool may_search = processes_are_reported(chains->processes) || now >= chains->search_at;
	bool has_grown = true, goes_on = false;
	struct map surveyed = { 0 };

	for (int round = 0; has_grown && round < MOST_ROUNDS; round++) {
		size_t links = chains->links.count;

		goes_on = find_far_ends(chains, may_search);
		survey_targets(chains, &surveyed);
		graph_connect(chains);
		graph_resolve(chains);
		has_grown = chains->links.count > links || has_new_suspect(chains);
	}
	map_free(&surveyed);
	chains->traced_at = now;
	if (goes_on || !chains->search_cost)
		return;
	chains->search_at = now + CLAMP(chains->search_cost * SEARCH_REST, SHORTEST_SEARCH_REST,
					LONGEST_SEARCH_REST);
	chains->search_cost = 0;
}

void chains_update(struct chains *chains, struct processes *processes)
{
	bool is_first = !chains->processes;

	if (is_first) {
		chains->processes = processes;
		chains->surveyor = (struct surveyor){ take_survey, .context = chains };
		chains->search_at =
			processes_now(processes) + SEARCH_DELAY * processes->table->row_count;
	}
	suspicion_update(&chains->suspicion, processes);
	keep_only(chains, matters);
	keep_only(chains, check);
	suspicion_each_due(&chains->suspicion, processes, glance_at, chains);
	surveyor_finish(&chains->surveyor, processes);
	if (is_first && chains->suspicion.denied && processes_are_reported(processes))
		follow_denied_waiters(chains);
	trace(chains);
}

void chains_free(struct chains *chains)
{
	for (size_t i = 0; i < chains->links.count; i++)
		wait_free(&chains->links.at[i].wait);
	free(chains->links.at);
	map_free(&chains->by_tid);
	map_free(&chains->by_pid);
	suspicion_free(&chains->suspicion);
	surveyor_free(&chains->surveyor);
	far_finder_free(&chains->finder);
	far_finder_free(&chains->narrow_finder);
	buf_free(&chains->text);
}
