#include <unistd.h>

#include "os/clock.h"
#include "readers/procfs/task_scan.h"

/* PIDs can be chosen, as when a checkpoint is restored, so /proc is listed now and then. */
#define LIST_INTERVAL (30 * NS_PER_SEC)
#define CALM_LIST_INTERVAL (300 * NS_PER_SEC)

enum {
	/* A process is busy for this many samples after it has used 1% of a CPU. */
	BUSY_SAMPLES = 5,
	/* The time is read once in this many probes. */
	PROBES_PER_TIME = 64,
	FETCH_AHEAD = 4,
};

void scan_release(struct scan *scan, struct process *process)
{
	task_files_close(&scan->context, process);
	if (process->extra)
		free(process->extra->threads.at);
	free(process->extra);
	process->extra = NULL;
}

void scan_remove(struct scan *scan, uint32_t slot)
{
	struct process *process = &scan->processes.at[slot];

	thread_drop_rows(&scan->context, process);
	scan_release(scan, process);
	map_put(&scan->bereaved, (uint64_t)process->pid, 0);
	map_remove(&scan->slot_of, (uint64_t)process->pid);
	table_remove(scan->table, slot);
	process->pid = 0;
}

uint32_t scan_add(struct scan *scan, const struct process *process)
{
	uint32_t slot = row_add(scan->table, task_birth(&scan->context, process->start));

	ARRAY_RESERVE(scan->processes, (size_t)slot + 1);
	/* A reader that is opened again finds a table whose slots have been used. */
	while (scan->processes.count <= slot)
		scan->processes.at[scan->processes.count++] = (struct process){ 0 };
	scan->processes.at[slot] = *process;
	map_put(&scan->slot_of, (uint64_t)process->pid, slot);
	ARRAY_PUSH(scan->astir, slot);
	group_put(&scan->context.task[TASK_ID], slot, 0, &(uint64_t){ (uint64_t)process->pid });
	return slot;
}

static void note_pid(struct scan *scan, pid_t pid)
{
	uint32_t slot = map_get(&scan->slot_of, (uint64_t)pid);

	if (scan->only_pids && !demand_has_pid(scan->context.sample->demand, (uint64_t)pid))
		return;
	if (slot == NONE)
		ARRAY_PUSH(scan->candidates, (struct candidate){ .pid = pid });
	else
		scan->processes.at[slot].listed_in = scan_frame(scan);
}

static void note_listed(void *scan, const char *name)
{
	if (task_pid_of(name))
		note_pid(scan, task_pid_of(name));
}

/* A process's clock says whether it exists, so a few that are named need no list of all. */
static void note_named(struct scan *scan)
{
	const struct demand *demand = scan->context.sample->demand;

	for (size_t i = 0; i < demand->pids.count; i++) {
		uint64_t pid = demand->pids.at[i];

		/* The calling thread's own ID is the one TID that has a process's clock. */
		if (pid && pid <= PID_LIMIT && ((pid_t)pid != gettid() || gettid() == getpid()))
			note_pid(scan, (pid_t)pid);
	}
}

static void list_processes(struct scan *scan)
{
	const struct sample *sample = scan->context.sample;

	if (scan->only_pids && scan->probing)
		note_named(scan);
	else
		root_list(sample->root, "proc", note_listed, scan);
	scan->listed_at = sample->store->now.boot;
	scan->must_list = false;
	scan->newcomers.unaccounted = false;
	for (uint32_t slot = 0; slot < scan->processes.count; slot++)
		if (scan->processes.at[slot].pid &&
		    scan->processes.at[slot].listed_in != scan_frame(scan))
			scan_remove(scan, slot);
}

/*
 * While forks and PIDs keep in step, a list adds only a chosen PID that one passed over has made up
 * for. But under hidepid, which hides PID 1 too, a process appears when it changes its user.
 */
static int64_t list_interval(const struct scan *scan)
{
	return scan->newcomers.unaccounted || map_get(&scan->slot_of, 1) == NONE
		       ? LIST_INTERVAL
		       : CALM_LIST_INTERVAL;
}

static void discover(struct scan *scan)
{
	const struct sample *sample = scan->context.sample;
	struct pid_range range;

	if (scan->probing &&
	    newcomers_range(&scan->newcomers, sample, scan->table->row_count, scan->context.text,
			    &range) &&
	    !scan->only_pids && !scan->must_list &&
	    scan->table->row_count > (range.doubtful ? CROWD : FEW) &&
	    sample->demand->freshness != FRESH_EXACT &&
	    sample->store->now.boot - scan->listed_at < list_interval(scan))
		for (pid_t pid = range.first; pid <= range.last; pid++)
			note_pid(scan, pid);
	else
		list_processes(scan);
}

void scan_note_run(struct scan *scan, struct process *process, uint64_t clock)
{
	uint64_t used = clock - process->clock;

	process->keep_open =
		scan->probing && process->ran_in + 1 == scan_frame(scan) && process->probed_before;
	process->ran_in = scan_frame(scan);
	if (used * 100 >= (uint64_t)scan->table->store->interval)
		process->busy_until = scan_frame(scan) + BUSY_SAMPLES;
	process->clock = clock;
}

/* Once for each process, when it is known whether it ran. */
static inline void sort_out(struct scan *scan, uint32_t slot)
{
	const struct process *process = &scan->processes.at[slot];
	uint32_t frame = scan_frame(scan);

	if (process->held != scan->groups_at_rest || process->ran_in == frame || process->look ||
	    process->record || process->keep_open || process->thread_held ||
	    process->busy_until >= frame || !process->state || process->state == 'R' ||
	    sweep_covers(&scan->sweep, slot))
		ARRAY_PUSH(scan->astir, slot);
	else
		scan->threads_at_rest += process->threads;
}

/* The iterator may pass over a process whose threads are changing, so those are probed too. */
static void probe_all(struct scan *scan)
{
	int64_t now = 0;
	uint32_t probes = 0;

	for (uint32_t slot = 0; slot < scan->processes.count; slot++) {
		struct process *process = &scan->processes.at[slot];
		uint64_t clock;

		if (slot + FETCH_AHEAD < scan->processes.count) {
			__builtin_prefetch(&process[FETCH_AHEAD].pid);
			__builtin_prefetch(&process[FETCH_AHEAD].state);
		}
		if (!process->pid || (scan->iterating && process->listed_in == scan_frame(scan)))
			continue;
		if (probes++ % PROBES_PER_TIME == 0)
			now = clock_boot();
		process->look |= scan->iterating;
		if (!clock_process(process->pid, &clock)) {
			scan_remove(scan, slot);
			continue;
		}
		if (clock != process->clock) {
			now = clock_boot();
			scan_note_run(scan, process, clock);
		}
		process->probed_before = process->probed_at;
		process->probed_at = now;
		sort_out(scan, slot);
	}
}

/* Entries come by PID, as most slots were given out, so the slot after the last is tried first. */
static uint32_t find_slot(const struct scan *scan, uint32_t pid, uint32_t last)
{
	uint32_t next = last + 1;

	return pid && next < scan->processes.count && scan->processes.at[next].pid == (pid_t)pid
		       ? next
		       : map_get(&scan->slot_of, pid);
}

/* Returns whether it has accounted for one more of the rows. */
static bool take_entry(struct scan *scan, const struct task_entry *entry, uint32_t slot)
{
	uint32_t record = entry->news == NEWS_RECORD
				  ? (uint32_t)((const char *)entry - scan->entries.data) + 1
				  : 0;

	if (slot == NONE)
		ARRAY_PUSH(scan->candidates, (struct candidate){ (pid_t)entry->pid, record });
	if (slot == NONE || entry->news == NEWS_UNSURE)
		return false;
	struct process *process = &scan->processes.at[slot];

	/* A thread that calls exec takes its process's PID, so the iterator can meet that twice. */
	if (process->listed_in == scan_frame(scan)) {
		task_iterator_doubt_all(scan->iterator);
		return false;
	}
	process->record = record;
	process->listed_in = scan_frame(scan);
	if (record && scan_record(scan, process)->sums.runtime != process->clock)
		scan_note_run(scan, process, scan_record(scan, process)->sums.runtime);
	process->probed_before = process->probed_at;
	process->probed_at = (int64_t)entry->time;
	sort_out(scan, slot);
	return true;
}

static void take_entries(struct scan *scan)
{
	const struct task_entry *entry;
	uint32_t slot = NONE, met = 0;

	for (size_t at = 0; (entry = task_iterator_next(&scan->entries, &at));) {
		slot = find_slot(scan, entry->pid, slot);
		met += take_entry(scan, entry, slot);
	}
	scan->all_met = met == scan->table->row_count;
}

void scan_load_iterator(struct scan *scan)
{
	struct error unheard;

	if (scan->iterator_root && !scan->iterator_tried) {
		scan->iterator_tried = true;
		scan->iterator = task_iterator_open(scan->iterator_root, false, &unheard);
	}
}

/*
 * Loading takes as long as reading a crowd's files. With fewer processes it is left for the rest
 * after the sample, where it delays nothing, and which a single sample does not have.
 */
static bool is_worth_waiting_for(struct scan *scan)
{
	const struct task_context *context = &scan->context;

	if (scan->samples > 2 || group_wanted(&context->task[TASK_METHOD], context->sample))
		return true;
	/* Only root can read everyone's io file. */
	if (group_wanted(&context->task[TASK_IO], context->sample) && geteuid())
		return true;
	const struct root *root = context->sample->root;
	uint64_t last_pid = newcomers_count(&scan->newcomers, root, context->text), entries;

	/* The threads are the whole host's. A low PID means a small namespace, or else a wrap. */
	return scan->newcomers.threads > CROWD &&
	       (last_pid > CROWD || (!root_count(root, "proc", &entries) && entries > CROWD));
}

static bool iterate(struct scan *scan)
{
	const struct sample *sample = scan->context.sample;

	scan->iterator_root = sample->demand->no_bpf ? NULL : sample->root;
	if (scan->iterator_root && !scan->iterator_tried && is_worth_waiting_for(scan))
		scan_load_iterator(scan);
	if (!scan->iterator)
		return false;
	for (size_t i = 0; i < scan->in_sight.count; i++)
		task_iterator_watch(scan->iterator, scan->processes.at[scan->in_sight.at[i]].pid);
	for (uint32_t slot = 0; slot < scan->processes.count; slot++)
		if (sweep_covers(&scan->sweep, slot))
			task_iterator_watch(scan->iterator, scan->processes.at[slot].pid);
	if (!scan->iterating || sample->demand->freshness == FRESH_EXACT)
		task_iterator_doubt_all(scan->iterator);
	enum task_scrutiny scrutiny = sample->demand->freshness != FRESH_SHOWN ? SCRUTINY_EXACT
				      : scan->sweep.reclaiming                 ? SCRUTINY_ROUGH
									       : SCRUTINY_NONE;

	if (!task_iterator_run(scan->iterator, scrutiny, &scan->entries))
		return false;
	take_entries(scan);
	return true;
}

void scan_find(struct scan *scan)
{
	scan->candidates.count = scan->astir.count = scan->threads_at_rest = 0;
	scan->iterating = scan->probing && !scan->only_pids && iterate(scan);
	scan->must_list |= scan->iterating;
	if (!scan->iterating) {
		scan->table->store->task_signs.count = 0;
		discover(scan);
	}
	if (!scan->probing)
		table_for_each(slot, scan->table)
			ARRAY_PUSH(scan->astir, slot);
	else if (!scan->iterating || !scan->all_met)
		probe_all(scan);
}

void scan_free(struct scan *scan)
{
	for (size_t slot = 0; slot < scan->processes.count; slot++)
		scan_release(scan, &scan->processes.at[slot]);
	scan->table->store->task_signs.count = 0;
	task_iterator_close(scan->iterator);
	buf_free(&scan->entries);
	free(scan->processes.at);
	free(scan->candidates.at);
	free(scan->in_sight.at);
	free(scan->dozing.at);
	free(scan->astir.at);
	free(scan->context.tids.at);
	map_free(&scan->slot_of);
	map_free(&scan->bereaved);
	users_forget(&scan->context.users);
	free(scan);
}
