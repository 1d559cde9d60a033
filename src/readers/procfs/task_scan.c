#include "readers/procfs/task_scan.h"

#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/clock.h"

enum {
	/* In a crowd, this many samples leave out REACH_LATER. */
	QUICK_SAMPLES = 2,
	/* The rest is then read in steps, since all at once would set the peak of our memory. */
	CATCH_UP_STEP = 2500,
	BUSY_THREAD_LIMIT = 1000,
	FD_LIMIT = 12288,
	FD_SPARE = 64,
	/* Bytes. The first pass describes every process, and needs far more than later ones. */
	ENTRIES_KEPT = 128 << 10,
};

#define ALWAYS_READ (BIT(TASK_ID) | BIT(TASK_STAT) | BIT(TASK_CPU))

static uint32_t threads_wanted(struct scan *scan, const struct process *process)
{
	const struct demand *demand = scan->context.sample->demand;
	uint32_t groups = scan->thread_groups[REACH_ALL] | scan->thread_groups[REACH_LATER];

	if (groups && demand->tables[scan->context.thread->table->def->index].only_pids &&
	    !demand_has_pid(demand, (uint64_t)process->pid))
		groups = 0;
	if (groups)
		return groups | scan->thread_groups[REACH_SHOWN] | scan->thread_groups[REACH_BUSY];
	if (process->busy_until < scan_frame(scan) ||
	    scan->busy_threads + process->threads > BUSY_THREAD_LIMIT)
		return 0;
	scan->busy_threads += process->threads;
	return scan->thread_groups[REACH_BUSY];
}

/* Reads the groups after stat: those in `stale`, and any that the row does not have yet. */
static void update_rest(struct scan *scan, uint32_t slot, uint32_t stale)
{
	const uint32_t summed = BIT(TASK_WAIT) | BIT(TASK_SWITCHES);
	struct process *process = &scan->processes.at[slot];
	bool shown = scan_is_shown(scan, slot);
	uint32_t wanted = ALWAYS_READ | scan->task_groups[REACH_ALL];
	uint32_t later = scan->task_groups[REACH_LATER] | scan->task_groups[REACH_BUSY];
	uint32_t threads = threads_wanted(scan, process);

	if (!scan->quick || slot < scan->caught_up || shown ||
	    process->held & ~wanted & ~(scan->iterating ? TASK_RECORDED : 0) ||
	    (process->ran_in == scan_frame(scan) && scan->samples > 1))
		wanted |= later;
	else if (scan->iterating)
		wanted |= later & TASK_RECORDED;
	if (shown)
		wanted |= scan->task_groups[REACH_SHOWN];
	if (!stale && wanted == process->held && threads == process->thread_held)
		return;

	uint32_t due = wanted & (stale | ~process->held) & ~ALWAYS_READ;

	for (int i = TASK_OWNER; i < TASK_CENSUS; i++)
		if (process->held & ~wanted & BIT(i))
			table_set_status(scan->table, slot, scan->context.task[i].index,
					 STATUS_UNASKED);
	process->held = (uint16_t)wanted;
	task_read_groups(&scan->context, process, slot, due & ~summed, scan_record(scan, process));
	if (!threads)
		thread_drop_rows(&scan->context, process);
	if (threads || due & summed)
		thread_read_all(&scan->context, process, slot, threads, due & summed);
	if (!threads && !(wanted & summed) && !process->keep_open && !scan->context.keep_every_stat)
		scan_release(scan, process);
}

static void update(struct scan *scan, uint32_t slot)
{
	enum freshness freshness = scan->context.sample->demand->freshness;
	struct process *process = &scan->processes.at[slot];
	bool ran =
		process->ran_in == scan_frame(scan) || !scan->probing || freshness == FRESH_EXACT;
	bool look = process->look || process->record;
	bool shown = look && scan_is_shown(scan, slot);
	uint32_t rough_rss = process->rough_rss, owed = process->put_off;

	process->look = false;
	process->put_off = 0;
	if (process->keep_open && process->ran_in != scan_frame(scan) && !shown) {
		process->keep_open = false;
		task_files_close(&scan->context, process);
	}
	process->keep_open |= shown && scan->probing;
	look |= freshness == FRESH_REPORT;
	if (!ran && !look && (!sweep_covers(&scan->sweep, slot) || spare_sweep(scan, slot))) {
		update_rest(scan, slot, owed);
		return;
	}
	if (ran)
		table_fetch_row(scan->table, slot);
	row_confirm(scan->table, slot, process->probed_before);
	/* The iterator has just compared all that it would have described. */
	if (!ran && scan->iterating && process->listed_in == scan_frame(scan) && !process->record) {
		update_rest(scan, slot, owed | (~TASK_OWN & ~TASK_RECORDED));
		return;
	}
	slot = scan_update_stat(scan, slot);
	if (slot == NONE)
		return;
	process = &scan->processes.at[slot];
	/* The io file may have been denied, where the iterator is not. */
	uint32_t stale = ran ? ~0U : process->record ? ~TASK_OWN | BIT(TASK_IO) : ~TASK_OWN;

	if (ran)
		process->put_off = (uint8_t)spare_groups(scan, slot, rough_rss);
	else if (spare_statm(scan, slot, look) && process->rough_rss == rough_rss)
		stale &= ~BIT(TASK_MEMORY);
	update_rest(scan, slot, (stale | owed) & ~(uint32_t)process->put_off);
	process->record = 0;
}

/* The groups of a process that update() would leave alone while it sleeps; 0 if there is none. */
static uint32_t groups_at_rest(const struct scan *scan)
{
	if (!scan->probing || scan->quick ||
	    scan->context.sample->demand->freshness != FRESH_SHOWN ||
	    scan->thread_groups[REACH_ALL] || scan->thread_groups[REACH_LATER])
		return 0;
	return ALWAYS_READ | scan->task_groups[REACH_ALL] | scan->task_groups[REACH_LATER] |
	       scan->task_groups[REACH_BUSY];
}

/* As update(), for a process in sight whose stat is taken to be as it was. */
static void let_doze(struct scan *scan, uint32_t slot)
{
	struct process *process = &scan->processes.at[slot];
	uint32_t owed = process->put_off;

	process->look = false;
	process->put_off = 0;
	row_confirm(scan->table, slot, process->probed_before);
	update_rest(scan, slot, owed | (~TASK_OWN & ~BIT(TASK_MEMORY)));
}

/* With the thread that asks, which may not be among the rows. */
static uint64_t count_runnable(const struct scan *scan)
{
	uint64_t runnable = 1;
	pid_t self = scan->probing ? getpid() : 0;

	for (size_t i = 0; i < scan->astir.count; i++) {
		const struct process *process = &scan->processes.at[scan->astir.at[i]];

		if (!process->pid)
			continue;
		uint32_t count = process->thread_held
					 ? thread_count_runnable(&scan->context, process)
					 : process->state == 'R';

		runnable += count - (count && process->pid == self);
	}
	return runnable;
}

/*
 * The kernel leaves out threads that a quota holds back, so a surplus of ours could hide one. A
 * thread that it counted may have been about to run, so it is asked again before that counts.
 */
static bool none_waits(const struct scan *scan)
{
	struct newcomers again = scan->newcomers;
	uint64_t known = count_runnable(scan);

	if (scan->sweeping && again.runnable && again.runnable != known)
		newcomers_count(&again, scan->context.sample->root, scan->context.text);
	return again.runnable == known;
}

/*
 * An heir joins the list, and has been read by then. Those that may doze come last, when the
 * others have shown whether every thread that the kernel counts as runnable is known.
 */
static void update_all(struct scan *scan)
{
	scan->dozing.count = 0;
	for (size_t i = 0, count = scan->astir.count; i < count; i++) {
		if (i + 1 < count)
			__builtin_prefetch(&scan->processes.at[scan->astir.at[i + 1]].held);
		if (spare_may_doze(scan, scan->astir.at[i]))
			ARRAY_PUSH(scan->dozing, scan->astir.at[i]);
		else
			update(scan, scan->astir.at[i]);
	}
	bool calm = scan->dozing.count && none_waits(scan);

	for (size_t i = 0; i < scan->dozing.count; i++)
		if (calm && spare_is_as_it_was(scan, scan->dozing.at[i]))
			let_doze(scan, scan->dozing.at[i]);
		else
			update(scan, scan->dozing.at[i]);
}

static void welcome(struct scan *scan, struct candidate candidate)
{
	uint32_t slot = scan_welcome(scan, candidate);

	if (slot == NONE)
		return;
	update_rest(scan, slot, ~0U);
	scan->processes.at[slot].record = 0;
}

static void adopt_orphans(struct scan *scan)
{
	for (uint32_t slot = 0; slot < scan->processes.count; slot++)
		if (scan->processes.at[slot].pid &&
		    map_get(&scan->bereaved, (uint64_t)scan->processes.at[slot].ppid) != NONE)
			scan_adopt(scan, slot);
}

static void count_all(struct scan *scan)
{
	uint64_t threads = scan->threads_at_rest, running = 0;
	bool all_read = true;

	for (size_t i = 0; i < scan->astir.count; i++) {
		const struct process *process = &scan->processes.at[scan->astir.at[i]];

		if (!process->pid)
			continue;
		all_read &= process->state != '\0';
		threads += process->threads;
		running += process->state == 'R';
	}
	if (group_wanted(&scan->context.task[TASK_CENSUS], scan->context.sample))
		task_put_census(&scan->context, scan->table->row_count,
				all_read ? threads : MISSING, all_read ? running : MISSING);
	if (group_wanted(&scan->context.task[TASK_METHOD], scan->context.sample))
		task_put_method(&scan->context, scan->iterating ? "bpf"
						: scan->probing ? "clocks"
								: "files");
	/* The iterator sees a process that is woken and then starved. */
	if (scan->iterating && !scan->thread_groups[REACH_ALL]) {
		sweep_note_runnable(&scan->sweep, 0, 0);
		return;
	}
	if (scan->iterating)
		newcomers_count(&scan->newcomers, scan->context.sample->root, scan->context.text);
	/* The kernel counts the whole host, which says nothing where some of it is hidden. */
	bool all_visible = threads + threads / 100 >= scan->newcomers.threads;

	sweep_note_runnable(&scan->sweep, all_visible ? scan->newcomers.runnable : 0,
			    count_runnable(scan));
	sweep_note_balance(&scan->sweep, none_waits(scan));
}

static uint32_t local_mask(const struct group_ref *groups, int count, uint32_t mask)
{
	uint32_t local = 0;

	for (int i = 0; i < count; i++)
		local |= (mask >> groups[i].index & 1) << i;
	return local;
}

static void ask_for_look(struct scan *scan, uint32_t slot)
{
	scan->processes.at[slot].look = true;
	ARRAY_PUSH(scan->in_sight, slot);
}

static void read_demand(struct scan *scan)
{
	const struct task_context *context = &scan->context;
	const struct demand *demand = context->sample->demand;
	const struct table_demand *tasks = &demand->tables[scan->table->def->index];
	const struct table_demand *threads = &demand->tables[context->thread->table->def->index];

	for (int reach = 0; reach < REACH_COUNT; reach++) {
		uint32_t before = scan->task_groups[reach];

		scan->task_groups[reach] =
			local_mask(context->task, TASK_CENSUS, tasks->groups[reach]);
		/* Or what is newly wanted of idle processes would come from their files. */
		if (scan->iterator && reach != REACH_SHOWN &&
		    scan->task_groups[reach] & ~before & TASK_RECORDED)
			task_iterator_doubt_all(scan->iterator);
		scan->thread_groups[reach] =
			local_mask(context->thread, THREAD_GROUPS, threads->groups[reach]);
	}
	bool only_pids =
		tasks->only_pids && !group_wanted(&context->task[TASK_CENSUS], context->sample);

	if (only_pids != scan->only_pids)
		scan->must_list = true;
	scan->only_pids = only_pids;
	scan->busy_threads = 0;
	scan->in_sight.count = 0;
	for (size_t i = 0; i < tasks->shown.count; i++) {
		uint32_t slot = table_find(scan->table, tasks->shown.at[i]);

		if (slot != NONE) {
			scan->processes.at[slot].shown_in = scan_frame(scan);
			ask_for_look(scan, slot);
		}
	}
	/* A thread's row is read with its process. */
	for (size_t i = 0; i < threads->shown.count; i++) {
		uint32_t slot = table_find(context->thread->table, threads->shown.at[i]);

		if (slot != NONE)
			slot = map_get(&scan->slot_of,
				       group_number(&context->thread[THREAD_ID], slot, 1));
		if (slot != NONE)
			ask_for_look(scan, slot);
	}
}

static struct scan *scan_new(const struct sample *sample, const struct group_ref *groups)
{
	struct scan *scan = mem_zero(1, sizeof(*scan));
	struct rlimit files;
	struct stat own;

	scan->context.sample = sample;
	scan->context.task = groups;
	scan->context.page_kib =
		sample->root->real_proc ? (uint64_t)sysconf(_SC_PAGESIZE) / 1024 : 4;
	if (!sample->store->frugal && !getrlimit(RLIMIT_NOFILE, &files) &&
	    files.rlim_cur > FD_SPARE) {
		rlim_t usable = MIN(files.rlim_cur, INT_MAX) - FD_SPARE;

		scan->context.fd_limit =
			MIN(FD_LIMIT, usable > FD_LIMIT ? usable / 4 * 3 : usable / 2);
		scan->context.fd_ceiling = (int)usable + FD_SPARE / 2;
	}
	scan->context.counts_handles = sample->root->own_pids &&
				       !fstatat(sample->root->proc_fd, "self/fd", &own, 0) &&
				       own.st_size;
	scan->table = groups->table;
	thread_bind(&scan->context);
	return scan;
}

void task_scan_sample(void *state, const struct sample *sample, const struct group_ref *groups,
		      struct buf *text)
{
	struct scan **held = state, *scan = *held ? *held : (*held = scan_new(sample, groups));
	uint64_t own_clock;

	scan->context.sample = sample;
	scan->context.text = text;
	scan->probing =
		sample->root->own_pids && (scan->probing || clock_process(getpid(), &own_clock));
	scan->samples++;
	scan->context.own_uid = geteuid();
	scan->context.has_schedstat &= sample->root->real_proc;
	if (sample->root->path)
		users_forget(&scan->context.users);
	read_demand(scan);
	scan->sweeping = scan->probing && (sample->demand->freshness == FRESH_SHOWN ||
					   (scan->table->row_count > CROWD && !scan->iterating));
	scan->sweep.count = 0;
	scan->sweep.unhurried = scan->iterating && !(scan->task_groups[REACH_ALL] & TASK_RECLAIMED);
	if (scan->sweeping)
		sweep_plan(&scan->sweep, sample, (uint32_t)scan->processes.count, text);
	scan->groups_at_rest = groups_at_rest(scan);
	scan_find(scan);
	scan->context.keep_every_stat = scan->probing && !scan->iterating && scan->samples > 2 &&
					sample->demand->freshness != FRESH_SHOWN;
	size_t count = scan->table->row_count + scan->candidates.count;

	scan->caught_up += scan->quick && scan->samples > QUICK_SAMPLES ? CATCH_UP_STEP : 0;
	scan->quick = (scan->quick || scan->samples == 1) && sample->root->real_proc &&
		      count > MAX(CROWD, scan->caught_up) &&
		      (scan->samples <= QUICK_SAMPLES || sample->demand->freshness == FRESH_SHOWN);
	sample->store->provisional |= scan->quick;
	update_all(scan);
	for (size_t i = 0; i < scan->candidates.count; i++)
		welcome(scan, scan->candidates.at[i]);
	if (scan->bereaved.count && scan->probing && !scan->iterating)
		adopt_orphans(scan);
	map_clear(&scan->bereaved);
	count_all(scan);
	if (scan->entries.cap > ENTRIES_KEPT + 4 * scan->entries.len)
		buf_free(&scan->entries);
}

void task_scan_rest(void *state)
{
	struct scan *scan = *(struct scan **)state;

	if (scan)
		scan_load_iterator(scan);
}

void task_scan_close(void *state)
{
	struct scan *scan = *(struct scan **)state;

	if (scan)
		scan_free(scan);
}
