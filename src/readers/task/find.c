#include <unistd.h>

#include "os/clock.h"
#include "readers/task/thread_list.h"

/* A process is busy for this many samples after it has used 1% of a CPU. */
enum { BUSY_SAMPLES = 5 };

void process_remove(struct tasks *tasks, uint32_t slot)
{
	struct process *process = &tasks->processes.at[slot];

	pss_tell_parent(tasks, slot);
	thread_list_free(tasks, process);
	task_files_close(process->fds, FILES_KEPT);
	map_remove(&tasks->slot_of, (uint64_t)process->pid);
	table_remove(tasks->table, slot);
	*process = (struct process){ 0 };
}

/* How its row is born is settled once its stat has been read. */
static uint32_t process_add(struct tasks *tasks, struct process process)
{
	uint32_t slot = row_add(tasks->table, BORN_UNSEEN);

	/* A reader that is opened again finds a table whose slots have been used. */
	while (tasks->processes.count <= slot)
		ARRAY_PUSH(tasks->processes, (struct process){ 0 });
	process.ran_in = tasks_frame(tasks);
	tasks->processes.at[slot] = process;
	map_put(&tasks->slot_of, (uint64_t)process.pid, slot);
	group_put(&tasks->task[TASK_ID], slot, 0, &(uint64_t){ (uint64_t)process.pid });
	return slot;
}

uint32_t process_replace(struct tasks *tasks, uint32_t slot)
{
	task_files_close(tasks->processes.at[slot].fds, FILES_KEPT);
	struct process successor = tasks->processes.at[slot];

	process_remove(tasks, slot);
	successor.thread_list = NULL;
	successor.due = successor.held;
	return process_add(tasks, successor);
}

uint32_t process_find(struct tasks *tasks, pid_t pid)
{
	if (tasks->only_pids && !demand_has_pid(tasks->sample->demand, (uint64_t)pid))
		return NONE;
	uint32_t slot = map_get(&tasks->slot_of, (uint64_t)pid);

	return slot == NONE ? process_add(tasks, (struct process){ .pid = pid }) : slot;
}

void process_note_clock(struct tasks *tasks, uint32_t slot, uint64_t clock, int64_t time)
{
	struct process *process = &tasks->processes.at[slot];

	if (clock != process->clock && !row_is_new(tasks->table, slot)) {
		if ((clock - process->clock) * 100 >= (uint64_t)tasks->table->store->interval)
			process->busy_until = tasks_frame(tasks) + BUSY_SAMPLES;
		process->ran_in = tasks_frame(tasks);
		process->outdated = UINT16_MAX;
	}
	process->clock = clock;
	process->probed_before = MIN(process->probed_at, time);
	process->probed_at = time;
}

static void note_pid(struct tasks *tasks, pid_t pid)
{
	uint32_t slot = process_find(tasks, pid);

	if (slot != NONE)
		tasks->processes.at[slot].found_in = tasks_frame(tasks);
}

/* A process's clock says whether it exists, so a few that are named need no list of all. */
static void note_named(struct tasks *tasks)
{
	const struct demand *demand = tasks->sample->demand;

	for (size_t i = 0; i < demand->pids.count; i++) {
		uint64_t pid = demand->pids.at[i];

		/* The calling thread's own ID is the one TID that has a process's clock. */
		if (pid && pid <= PID_LIMIT && ((pid_t)pid != gettid() || gettid() == getpid()))
			note_pid(tasks, (pid_t)pid);
	}
}

static void list_processes(struct tasks *tasks)
{
	int problem = 0;

	if (tasks->only_pids && tasks->probing) {
		note_named(tasks);
	} else {
		problem = task_list(tasks->sample->root, 0, &tasks->listed);
		for (size_t i = 0; i < tasks->listed.count; i++)
			note_pid(tasks, tasks->listed.at[i]);
	}
	/* A list that was cut short does not show who has gone. Each one's own read still does. */
	tasks->must_list = problem && tasks->sample->root->real_proc;
	for (uint32_t slot = 0; !tasks->must_list && slot < tasks->processes.count; slot++)
		if (tasks->processes.at[slot].pid &&
		    tasks->processes.at[slot].found_in != tasks_frame(tasks))
			process_remove(tasks, slot);
}

/* The list of processes follows the freshness rule too. Its probe is in newcomers.c. */
static void discover(struct tasks *tasks)
{
	const struct sample *sample = tasks->sample;
	bool lax = tasks->probing && !tasks->only_pids && sample->demand->freshness == FRESH_SHOWN;
	pid_t first = 0, last = 0;
	bool in_range = lax && newcomers_range(tasks, &first, &last);
	uint64_t clock;

	if (!in_range || tasks->must_list || fresh_common_turn(sample->store)) {
		list_processes(tasks);
		return;
	}
	/* Most of them were of threads, or have ended. */
	for (pid_t pid = first; pid <= last; pid++)
		if (clock_process(pid, &clock))
			note_pid(tasks, pid);
}

bool process_probe(struct tasks *tasks, uint32_t slot)
{
	struct process *process = &tasks->processes.at[slot];
	uint64_t clock;

	/* The iterator may pass over a process whose threads are changing, which is probed too. */
	if (!tasks->probing || (tasks->iterating && process->found_in == tasks_frame(tasks)))
		return true;
	process->record = NULL;
	if (!clock_process(process->pid, &clock)) {
		process_remove(tasks, slot);
		return false;
	}
	process_note_clock(tasks, slot, clock, clock_boot());
	return true;
}

static void take_entry(struct tasks *tasks, const struct task_entry *entry, uint32_t slot)
{
	const struct task_record *record = entry->news == NEWS_RECORD ? (const void *)entry : NULL;
	struct process *process = &tasks->processes.at[slot];

	if (entry->news == NEWS_UNSURE || (!record && row_is_new(tasks->table, slot)))
		return;
	/* A thread that calls exec takes its process's PID, so the iterator can meet that twice. */
	if (process->found_in == tasks_frame(tasks)) {
		tasks->iterator->shared->round++;
		return;
	}
	process->record = record;
	process->found_in = tasks_frame(tasks);
	process_note_clock(tasks, slot, record ? record->sums.runtime : process->clock,
			   (int64_t)entry->time);
}

static void take_entries(struct tasks *tasks)
{
	const struct task_entry *entry;

	for (size_t at = 0; (entry = task_iterator_next(tasks->iterator, &at));) {
		const struct task_record *thread =
			entry->news == NEWS_THREAD ? (const void *)entry : NULL;
		pid_t pid = (pid_t)(thread ? thread->process : entry->pid);

		/* A task that is being reaped has no number. */
		if (!pid || !entry->pid)
			continue;
		uint32_t slot = process_find(tasks, pid);

		if (thread)
			thread_found(tasks, &tasks->processes.at[slot], (pid_t)entry->pid)->record =
				thread;
		else
			take_entry(tasks, entry, slot);
	}
}

static void take_blocked(struct tasks *tasks)
{
	const struct tasks_shared *shared = tasks->iterator->shared;
	struct store *store = tasks->table->store;

	store->blocked.count = 0;
	store->blocked_in = store->frame;
	for (size_t i = 0; i < shared->blocked_count; i++) {
		const struct task_blocked *thread = &shared->blocked[i];
		uint32_t slot = map_get(&tasks->slot_of, thread->pid);

		if (slot != NONE)
			ARRAY_PUSH(store->blocked,
				   (struct blocked_thread){ slot, thread->tid, thread->switches });
	}
}

void tasks_load_iterator(void *state)
{
	struct tasks *tasks = state;
	struct error unheard;

	if (tasks->iterator_root && !tasks->iterator_tried) {
		tasks->iterator_tried = true;
		tasks->iterator = task_iterator_open(tasks->iterator_root, false, &unheard);
	}
}

/*
 * Loading takes as long as reading a crowd's files. With fewer processes it is left for the rest
 * after the sample, where it delays nothing, and which a single sample does not have.
 */
static bool is_worth_waiting_for(struct tasks *tasks)
{
	if (tasks->samples > 2 || group_wanted(&tasks->task[TASK_METHOD], tasks->sample))
		return true;
	/* Only root can read everyone's io file. */
	if (group_wanted(&tasks->task[TASK_IO], tasks->sample) && geteuid())
		return true;
	return newcomers_are_a_crowd(tasks);
}

/* Has the iterator look closely at what the freshness rule makes due, and describe threads. */
static void ask_iterator(struct tasks *tasks)
{
	const struct demand *demand = tasks->sample->demand;
	bool some_threads = demand->tables[tasks->thread->table->def->index].only_pids;
	struct tasks_shared *asked = tasks->iterator->shared;

	asked->request = tasks->watched & (BIT(TASK_STAT) | BIT(TASK_MEMORY)) ? ASK_MEMORY : 0;
	if ((tasks->thread_groups[REACH_ALL] && !some_threads) ||
	    tasks->task_groups[REACH_ALL] & TASK_SUMMED)
		asked->request |= ASK_THREADS;
	for (uint32_t slot = 0; slot < tasks->processes.count; slot++) {
		const struct process *process = &tasks->processes.at[slot];

		if (process->shown_in == tasks_frame(tasks) ||
		    fresh_turn(tasks->table->store, slot))
			asked->requests[process->pid % TASKS_MARKS] |= ASK_MEMORY;
		if (process->thread_list)
			asked->requests[process->pid % TASKS_MARKS] |= ASK_THREADS;
	}
	if (!tasks->iterating || demand->freshness == FRESH_EXACT)
		asked->round++;
}

static bool iterate(struct tasks *tasks)
{
	tasks->iterator_root = tasks->sample->demand->no_bpf ? NULL : tasks->sample->root;
	if (tasks->iterator_root && !tasks->iterator_tried && is_worth_waiting_for(tasks))
		tasks_load_iterator(tasks);
	if (!tasks->iterator)
		return false;
	ask_iterator(tasks);
	if (!task_iterator_run(tasks->iterator))
		return false;
	take_entries(tasks);
	take_blocked(tasks);
	/* A kernel may keep the host's init from BPF. */
	process_find(tasks, 1);
	return true;
}

void tasks_find(struct tasks *tasks)
{
	tasks->iterating = tasks->probing && !tasks->only_pids && iterate(tasks);
	tasks->must_list |= tasks->iterating;
	if (!tasks->iterating) {
		tasks->table->store->task_signs.count = 0;
		discover(tasks);
	}
}
