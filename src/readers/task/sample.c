#include <unistd.h>

#include "os/clock.h"
#include "readers/task/thread_list.h"

enum {
	/* In a crowd, this many samples leave out REACH_LATER. */
	QUICK_SAMPLES = 2,
	/* The rest is then read in steps, since all at once would set the peak of our memory. */
	CATCH_UP_STEP = 2500,
	BUSY_THREAD_LIMIT = 1000,
	/* So many processes are read before any is stored, which bounds their memory. */
	BATCH = 128,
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
		if (own & BIT(i) && task_status(tasks, slot, i) == STATUS_FAILED)
			own &= ~BIT(i);
	if (!tasks->iterating)
		return own;
	return is_as_described(tasks, process) ? own | TASK_RECORDED : own & ~TASK_RECORDED;
}

/* The freshness rule, for the groups that a row already has. */
static uint32_t groups_due(const struct tasks *tasks, uint32_t slot)
{
	const struct process *process = &tasks->processes.at[slot];
	uint32_t due = is_shown(tasks, process) ? tasks->watched_if_shown : tasks->watched;

	if (!tasks->probing || process->stalled || tasks->sample->demand->freshness == FRESH_EXACT)
		return ~0U;
	if (fresh_turn(tasks->table->store, slot))
		due = ~0U;
	/* Who may read its I/O changes only with its user. */
	if (has_run(tasks, process))
		due |= ~TASK_ATTRIBUTES & ~BIT(TASK_PSS) &
		       ~(task_status(tasks, slot, TASK_IO) == STATUS_DENIED ? BIT(TASK_IO) : 0);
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
static uint32_t identify(struct tasks *tasks, uint32_t slot, const struct reading *reading)
{
	struct process was = tasks->processes.at[slot];
	int64_t start =
		reading->problems[READING_STAT] ? STAT_ABSENT : reading->stat.column[STAT_START];

	if (task_is_gone(tasks, reading->problems[READING_STAT])) {
		process_remove(tasks, slot);
		return NONE;
	}
	if (!row_is_new(tasks->table, slot)) {
		if (start == was.start || was.stalled)
			return slot;
		/* Its successor takes over the reading, and gets what that lacks next time. */
		tasks->processes.at[slot].files = NULL;
		process_remove(tasks, slot);
		was.thread_list = NULL;
		was.due = was.held &= was.due | ~(BIT(TASK_MEMORY) | BIT(TASK_IO));
		slot = process_add(tasks, was);
	}
	tasks->processes.at[slot].start = start;
	tasks->table->rows[slot].birth = task_birth(tasks, start);
	return slot;
}

static bool needs_files(const struct process *process)
{
	if (process->record)
		return process->due & TASK_BASICS && !task_record_has_stat(process->record);
	return process->due & TASK_RECORDED & ~BIT(TASK_OWNER);
}

static void store(struct tasks *tasks, uint32_t slot)
{
	struct process *process = &tasks->processes.at[slot];
	struct reading reading = { 0 };
	bool from_files = needs_files(process);

	if (from_files)
		files_take(process, &reading);
	if (process->record)
		task_record_read(process->record, tasks->page_kib, &reading);
	else if (!tasks->sample->root->real_proc)
		reading.time = sample_time(tasks->sample);
	if (process->due & TASK_BASICS) {
		slot = identify(tasks, slot, &reading);
		if (slot == NONE)
			return;
		process = &tasks->processes.at[slot];
		task_put_basics(tasks, slot, &reading);
		if (tasks->iterating)
			put_signs(tasks, slot);
		if (row_is_new(tasks->table, slot))
			pss_tell_parent(tasks, slot);
	}
	for (enum task_group which = TASK_OWNER; which <= TASK_HANDLES; which++)
		if (process->due & BIT(which))
			task_put_group(tasks, slot, which, &reading);
	if (process->held & ~process->due & BIT(TASK_PSS) && pss_rss_has_moved(tasks, slot))
		task_put_group(tasks, slot, TASK_PSS, &reading);
	process->outdated &= (uint16_t)~process->due;
	files_finish(tasks, process, from_files);
}

static void store_waiting(struct tasks *tasks)
{
	slow_wait(sample_slow_pool(tasks->sample));
	for (size_t i = 0; i < tasks->waiting.count; i++)
		store(tasks, tasks->waiting.at[i]);
	tasks->waiting.count = 0;
}

/* Drops the groups that are no longer wanted, and starts on those that are due or lacking. */
static void update(struct tasks *tasks, uint32_t slot)
{
	struct process *process = &tasks->processes.at[slot];
	uint32_t wanted = groups_wanted(tasks, process) | holder_groups(tasks, slot),
		 unwanted = process->held & ~wanted;

	for (int i = 0; unwanted >> i; i++)
		if (unwanted & BIT(i))
			table_set_status(tasks->table, slot, tasks->task[i].index, STATUS_UNASKED);
	process->due = (uint16_t)((groups_due(tasks, slot) | ~process->held) & wanted);
	process->held = (uint16_t)wanted;
	process->stalled = process->family_changed = false;
	if (process->due)
		row_confirm(tasks->table, slot, process->probed_before);
	if (needs_files(process)) {
		files_start(tasks, process);
		ARRAY_PUSH(tasks->waiting, slot);
	} else if (process->due || process->files) {
		store(tasks, slot);
	}
}

static void update_processes(struct tasks *tasks)
{
	for (uint32_t slot = 0; slot < tasks->processes.count; slot++) {
		/* A row that is added meanwhile, for a PID that was used again, has been read. */
		bool unread = tasks->processes.at[slot].pid && !tasks->processes.at[slot].due;

		if (unread && process_probe(tasks, slot))
			update(tasks, slot);
		if (tasks->waiting.count == BATCH)
			store_waiting(tasks);
	}
	store_waiting(tasks);
}

static void update_threads(struct tasks *tasks)
{
	uint32_t busy_threads = 0;

	for (uint32_t slot = 0; slot < tasks->processes.count; slot++) {
		struct process *process = &tasks->processes.at[slot];
		uint32_t groups =
			process->pid ? thread_groups_wanted(tasks, process, &busy_threads) : 0;

		if (groups || process->held & TASK_SUMMED)
			threads_update(tasks, slot, groups);
		else if (process->thread_list)
			thread_list_free(tasks, process);
		/* This is the last that the sample does for it. */
		process->due = 0;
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
	return tasks->samples <= QUICK_SAMPLES ? 0 : CATCH_UP_STEP;
}

void tasks_take_sample(void *state, const struct sample *sample, const struct group_ref *groups,
		       struct buf *text)
{
	struct tasks *tasks = state;
	uint64_t own_clock;

	tasks->sample = sample;
	tasks->text = text;
	if (!tasks->samples++) {
		tasks->task = groups;
		tasks->table = groups->table;
		tasks->own_pid = sample->root->own_pids ? getpid() : 0;
		tasks->fd_ceiling = files_fd_ceiling(sample->store);
		for (int i = 0; i < THREAD_GROUPS; i++)
			tasks->thread[i] = group_of(sample->store, &procfs_thread.groups[i]);
	}
	tasks->probing =
		sample->root->own_pids && (tasks->probing || clock_process(getpid(), &own_clock));
	tasks->has_schedstat &= sample->root->real_proc;
	read_demand(tasks);
	holders_plan(&tasks->holders, sample);
	machine_measure(tasks);
	tickless_update_clocks(tasks);
	tasks_find(tasks);

	tasks->catch_up = catch_up_allowed(tasks);
	update_processes(tasks);
	locked_finish(&tasks->locked, sample);
	/* Threads come after the command lines, which they copy. */
	update_threads(tasks);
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
		slow_free(tasks->processes.at[slot].files);
	}
	tasks->table->store->task_signs.count = 0;
	task_iterator_close(tasks->iterator);
	owners_free(tasks);
	map_free(&tasks->thread_index);
	map_free(&tasks->slot_of);
	free(tasks->holders.at);
	free(tasks->processes.at);
	free(tasks->waiting.at);
	locked_free(&tasks->locked);
}
