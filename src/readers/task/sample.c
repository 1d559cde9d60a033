#include <errno.h>
#include <unistd.h>

#include "os/clock.h"
#include "readers/task/thread_list.h"

enum {
	/* In a crowd REACH_LATER is read in steps, or it would set the peak of our memory. */
	CATCH_UP_STEP = 2500,
	BUSY_THREAD_LIMIT = 1000,
};

static bool has_run(const struct tasks *tasks, const struct process *process)
{
	return process->ran_in == tasks_frame(tasks);
}

static bool is_shown(const struct tasks *tasks, const struct process *process)
{
	return process->shown_in == tasks_frame(tasks);
}

static uint32_t holder_groups(const struct tasks *tasks, uint32_t slot)
{
	enum holder_detail detail = holder_detail(&tasks->holders, slot);

	return (detail ? BIT(TASK_STATUS) : 0) |
	       (detail == HOLDER_STATUS_AND_PSS ? BIT(TASK_PSS) : 0);
}

/* The groups that the process's row is to have. */
static uint32_t groups_wanted(struct tasks *tasks, const struct process *process)
{
	uint32_t later = tasks->task_groups[REACH_LATER] | tasks->task_groups[REACH_BUSY];
	uint32_t wanted = TASK_BASICS | tasks->task_groups[REACH_ALL] | (later & process->held) |
			  (tasks->iterating ? later & TASK_RECORDED : 0);

	if (is_shown(tasks, process))
		return wanted | later | tasks->task_groups[REACH_SHOWN];
	if (!(later & ~wanted) || (has_run(tasks, process) && tasks->samples > 1))
		return wanted | later;
	if (!tasks->catch_up) {
		tasks->table->store->provisional = true;
		return wanted;
	}
	tasks->catch_up--;
	return wanted | later;
}

/* The groups that its threads' rows are to have; 0 for no rows. It counts those for REACH_BUSY. */
static uint32_t thread_groups_wanted(const struct tasks *tasks, const struct process *process,
				     uint32_t *busy_threads)
{
	const struct demand *demand = tasks->sample->demand;
	uint32_t groups = tasks->thread_groups[REACH_ALL] | tasks->thread_groups[REACH_LATER];

	if (groups && demand->tables[tasks->thread->table->def->index].only_pids &&
	    !demand_has_pid(demand, (uint64_t)process->pid))
		groups = 0;
	if (groups)
		return groups | tasks->thread_groups[REACH_SHOWN] |
		       tasks->thread_groups[REACH_BUSY];
	if (process->busy_until < tasks_frame(tasks) ||
	    *busy_threads + process->threads > BUSY_THREAD_LIMIT)
		return 0;
	*busy_threads += process->threads;
	return tasks->thread_groups[REACH_BUSY];
}

/* The iterator describes a process again if anything that it gives has changed. */
static bool is_as_described(const struct tasks *tasks, const struct process *process)
{
	return process->found_in == tasks_frame(tasks) && !process->record;
}

static uint32_t groups_known_unchanged(const struct tasks *tasks, uint32_t slot)
{
	const struct process *process = &tasks->processes.at[slot];
	/* Only the process can change these, and it has not run since they were read. */
	uint32_t own = TASK_OWN & ~process->outdated;

	/* A read fails when we have run out of descriptors, for one. */
	for (int i = TASK_OWNER; i <= TASK_IO; i++)
		if (own & BIT(i) && task_status(&tasks->task[i], slot) == STATUS_FAILED)
			own &= ~BIT(i);
	if (!tasks->iterating)
		return own;
	return is_as_described(tasks, process) ? own | TASK_RECORDED : own & ~TASK_RECORDED;
}

/* The groups that are due when a process has run. The others have probes of their own. */
static uint32_t groups_following_clock(const struct tasks *tasks, uint32_t slot)
{
	uint32_t groups = ~TASK_ATTRIBUTES & ~BIT(TASK_PSS);

	if (task_status(&tasks->task[TASK_MEMORY], slot) == STATUS_OK)
		groups &= ~BIT(TASK_MEMORY);
	/* Who may read its I/O changes only with its user. */
	if (task_status(&tasks->task[TASK_IO], slot) == STATUS_DENIED)
		groups &= ~BIT(TASK_IO);
	return groups;
}

/* The freshness rule, for the groups that a row already has. */
static uint32_t groups_due(const struct tasks *tasks, uint32_t slot)
{
	const struct process *process = &tasks->processes.at[slot];
	uint32_t due = is_shown(tasks, process) ? tasks->watched_if_shown : tasks->watched;
	bool handles_watched = due & BIT(TASK_HANDLES);

	if (!tasks->probing || process->stalled || tasks->sample->demand->freshness == FRESH_EXACT)
		return ~0U;
	if (fresh_turn(tasks->table->store, slot))
		due = ~0U;
	if (has_run(tasks, process))
		due |= groups_following_clock(tasks, slot);
	if (!handles_watched && (due | process->outdated) & BIT(TASK_HANDLES))
		due = handles_are_due(tasks, slot) ? due | BIT(TASK_HANDLES)
						   : due & ~BIT(TASK_HANDLES);
	if (process->family_changed)
		due |= BIT(TASK_PSS);
	if (tasks->iterating && !is_as_described(tasks, process))
		due |= TASK_RECORDED;
	return due ? due & ~groups_known_unchanged(tasks, slot) : 0;
}

static void put_signs(struct tasks *tasks, uint32_t slot)
{
	/* No two css_sets start within 256 bytes, and the 32 bits above those span a terabyte. */
	enum { SAME_SET_BITS = 8 };
	const struct task_record *record = tasks->processes.at[slot].record;
	struct store *store = tasks->table->store;

	while (store->task_signs.count <= slot)
		ARRAY_PUSH(store->task_signs, (struct task_signs){ 0 });
	/* An exiting process is shown in other cgroups than those that it points to. */
	store->task_signs.at[slot] =
		record && !(record->flags & FLAG_EXITING)
			? (struct task_signs){ (uint32_t)(record->cgroups >> SAME_SET_BITS),
					       record->descriptors }
			: (struct task_signs){ 0 };
}

/* stat says whose the PID is now. Returns that process's slot, or NONE if it is nobody's. */
static uint32_t read_basics(struct tasks *tasks, uint32_t slot)
{
	struct process *process = &tasks->processes.at[slot];
	struct taskstat stat;
	int problem = task_read_stat(tasks, process, 0, process->record, &stat);
	int64_t start = stat.column[STAT_START];

	if (task_is_gone(tasks, problem)) {
		process_remove(tasks, slot);
		return NONE;
	}
	if (!row_is_new(tasks->table, slot) && start != process->start && problem != ETIMEDOUT)
		slot = process_replace(tasks, slot);
	if (row_is_new(tasks->table, slot)) {
		tasks->processes.at[slot].start = start;
		tasks->table->rows[slot].birth = task_birth(tasks, start);
	}
	task_put_basics(tasks, slot, &stat, problem);
	if (tasks->iterating)
		put_signs(tasks, slot);
	if (row_is_new(tasks->table, slot))
		pss_tell_parent(tasks, slot);
	return slot;
}

/* Drops the groups that are no longer wanted, and notes those that are due or lacking. */
static void plan(struct tasks *tasks, uint32_t slot)
{
	struct process *process = &tasks->processes.at[slot];
	uint32_t wanted = groups_wanted(tasks, process) | holder_groups(tasks, slot);

	task_drop_groups(tasks->task, slot, process->held & ~wanted);
	process->due = (uint16_t)((groups_due(tasks, slot) | ~process->held) & wanted);
	process->held = (uint16_t)wanted;
	process->planned_in = tasks_frame(tasks);
	if (!process->fds_used)
		task_files_close(process->fds, FILES_KEPT);
	process->fds_used = process->stalled = process->family_changed = false;
	if (process->due)
		row_confirm(tasks->table, slot, process->probed_before);
}

static void mark_read(struct process *process, uint32_t groups)
{
	process->outdated &= (uint16_t) ~(process->due & groups);
	process->due &= (uint16_t)~groups;
}

/* It takes each group out of `due` when that is stored, so it can begin again at any read. */
static void update_process(struct tasks *tasks, uint32_t slot)
{
	struct process *process = &tasks->processes.at[slot];

	if (process->pid && process->planned_in != tasks_frame(tasks) && process_probe(tasks, slot))
		plan(tasks, slot);
	if (process->due & TASK_BASICS)
		slot = read_basics(tasks, slot);
	if (slot == NONE)
		return;
	process = &tasks->processes.at[slot];
	mark_read(process, TASK_BASICS | TASK_SUMMED);
	for (enum task_group which = TASK_OWNER; process->due; which++) {
		if (!(process->due & BIT(which)))
			continue;
		task_read_group(tasks, slot, which);
		mark_read(process, BIT(which));
		if (which == TASK_MEMORY && pss_rss_has_moved(tasks, slot))
			process->due |= process->held & BIT(TASK_PSS);
	}
}

/* A pass of os/slow_pass.h. If it begins again, it skips what has been done in this frame. */
static void update_all(void *state)
{
	struct tasks *tasks = state;
	uint32_t busy_threads = 0;

	for (uint32_t slot = 0; slot < tasks->processes.count; slot++)
		update_process(tasks, slot);
	locked_finish(&tasks->locked, tasks->sample);
	/* Threads come after the command lines, which they copy. */
	for (uint32_t slot = 0; slot < tasks->processes.count; slot++) {
		struct process *process = &tasks->processes.at[slot];
		uint32_t groups =
			process->pid ? thread_groups_wanted(tasks, process, &busy_threads) : 0;

		if (groups || process->held & TASK_SUMMED)
			threads_update(tasks, slot, groups);
		else if (process->thread_list)
			thread_list_free(tasks, process);
	}
}

static void mark_shown(struct tasks *tasks, const struct table_demand *processes,
		       const struct table_demand *threads)
{
	for (size_t i = 0; i < processes->shown.count; i++) {
		uint32_t slot = table_find(tasks->table, processes->shown.at[i]);

		if (slot != NONE)
			tasks->processes.at[slot].shown_in = tasks_frame(tasks);
	}
	for (size_t i = 0; i < threads->shown.count; i++) {
		uint32_t slot = table_find(tasks->thread->table, threads->shown.at[i]);

		if (slot != NONE)
			slot = map_get(&tasks->slot_of,
				       group_number(&tasks->thread[THREAD_ID], slot, 1));
		if (slot != NONE)
			tasks->processes.at[slot].shown_in = tasks_frame(tasks);
	}
}

/* A thread's row has some groups from its process's. */
static uint32_t watched_groups(const struct tasks *tasks, bool shown)
{
	uint32_t threads = groups_among(tasks->thread, THREAD_GROUPS,
					fresh_watched(tasks->sample, tasks->thread->table, shown));

	return groups_among(tasks->task, TASK_CENSUS,
			    fresh_watched(tasks->sample, tasks->table, shown)) |
	       (threads & BIT(THREAD_MEMORY) ? BIT(TASK_MEMORY) : 0) |
	       (threads & BIT(THREAD_CMDLINE) ? BIT(TASK_CMDLINE) : 0);
}

static void read_demand(struct tasks *tasks)
{
	const struct sample *sample = tasks->sample;
	const struct table *thread_table = tasks->thread->table;
	const struct table_demand *processes = &sample->demand->tables[tasks->table->def->index];
	const struct table_demand *threads = &sample->demand->tables[thread_table->def->index];
	bool only_pids = processes->only_pids && !group_wanted(&tasks->task[TASK_CENSUS], sample);

	for (int reach = 0; reach < REACH_COUNT; reach++) {
		uint32_t groups = groups_among(tasks->task, TASK_CENSUS, processes->groups[reach]);

		/* Or what is newly wanted of idle processes would come from their files. */
		if (tasks->iterator && reach != REACH_SHOWN &&
		    groups & ~tasks->task_groups[reach] & TASK_RECORDED)
			tasks->iterator->shared->round++;
		tasks->task_groups[reach] = groups;
		tasks->thread_groups[reach] =
			groups_among(tasks->thread, THREAD_GROUPS, threads->groups[reach]);
	}
	tasks->watched = watched_groups(tasks, false);
	tasks->watched_if_shown = watched_groups(tasks, true);
	tasks->threads_watched = groups_among(tasks->thread, THREAD_GROUPS,
					      fresh_watched(sample, thread_table, false));
	tasks->must_list |= only_pids != tasks->only_pids;
	tasks->only_pids = only_pids;
	mark_shown(tasks, processes, threads);
}

static uint32_t catch_up_allowed(const struct tasks *tasks)
{
	if (tasks->table->row_count <= CROWD || !tasks->sample->root->real_proc ||
	    tasks->sample->demand->freshness != FRESH_SHOWN)
		return UINT32_MAX;
	return tasks->samples <= OPENING_SAMPLES ? 0 : CATCH_UP_STEP;
}

void tasks_take_sample(void *state, const struct sample *sample, const struct group_ref *groups,
		       struct buf *text)
{
	struct tasks *tasks = state;
	uint64_t own_clock;

	(void)text; /* not shared, since a read that hangs keeps its buffer */
	tasks->sample = sample;
	if (!tasks->samples++) {
		tasks->task = groups;
		tasks->table = groups->table;
		handles_begin(tasks);
		tasks->own_pid = sample->root->own_pids ? getpid() : 0;
		for (int i = 0; i < THREAD_GROUPS; i++)
			tasks->thread[i] = group_of(sample->store, &procfs_thread.groups[i]);
	}
	tasks->probing =
		sample->root->own_pids && (tasks->probing || clock_process(getpid(), &own_clock));
	/* Opening costs more than reading, but a single report is over after two samples. */
	if (tasks->samples == 3 && tasks->probing)
		tasks->fd_ceiling = task_fd_ceiling(sample->store);
	tasks->has_schedstat &= sample->root->real_proc;
	read_demand(tasks);
	holders_plan(&tasks->holders, sample);
	machine_measure(tasks);
	tickless_update_clocks(tasks);
	tasks_find(tasks);

	tasks->catch_up = catch_up_allowed(tasks);
	/* Before the pass, during which our own would be seen waiting for its helper. */
	if (map_get(&tasks->slot_of, (uint64_t)tasks->own_pid) != NONE)
		update_process(tasks, map_get(&tasks->slot_of, (uint64_t)tasks->own_pid));
	slow_pass(sample_slow_pool(sample), update_all, tasks);
	owners_finish(tasks);
	task_put_census(tasks);
}

void tasks_close(void *state)
{
	struct tasks *tasks = state;

	if (!tasks->samples)
		return;
	for (size_t slot = 0; slot < tasks->processes.count; slot++) {
		thread_list_free(tasks, &tasks->processes.at[slot]);
		task_files_close(tasks->processes.at[slot].fds, FILES_KEPT);
	}
	tasks->table->store->task_signs.count = 0;
	task_iterator_close(tasks->iterator);
	tickless_close(tasks->tickless);
	users_forget(&tasks->users);
	map_free(&tasks->thread_index);
	map_free(&tasks->slot_of);
	free(tasks->holders.at);
	free(tasks->processes.at);
	free(tasks->listed.at);
	buf_free(&tasks->text);
	locked_free(&tasks->locked);
}
