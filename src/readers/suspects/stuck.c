/* The threads that have stood still for a whole interval, and why. */
#include <limits.h>

#include "base/scan.h"
#include "model/roster.h"
#include "readers/suspects/blockage.h"
#include "readers/suspects/locks.h"
#include "readers/suspects/progress.h"

static const struct table_spec table = {
	.name = "stuck",
	.title = N_("Stuck"),
	.help = N_("Each thread that is blocked or stopped, and has not run for a whole interval"),
	.key = "tid",
	.label = "comm",
	.sort = "time",
	.columns = "tid pid reason time tracer@2 waiter@2 wchan path@1 comm",
	.flags = TABLE_NOT_EXPORTED,
	.empty = N_("No rows: no thread is blocked or stopped."),
};

enum {
	TID,
	PID,
	PPID,
	COMM,
	REASON,
	TIME,
	EARLIER,
	TRACER,
	WAITER,
	WCHAN,
	PATH,
	FD,
	FREEZER,
	STORED
};

static const struct field_spec fields[] = {
	[TID] = NUMBER("tid", "TID", 7, N_("Thread ID"), .flags = FIELD_INTERVAL),
	[PID] = REFERENCE("pid", "PID", "task", N_("Process ID")),
	[PPID] = NUMBER("ppid", "PPID", 7, N_("The parent's PID")),
	[COMM] = TEXT("comm", "COMMAND", 16, N_("The program's short name")),
	[REASON] = TEXT("reason", "REASON", 7,
			N_("blocked (state D), stopped (T), traced (t), or frozen on cgroup v1")),
	[TIME] = GAUGE("time", "TIME", UNIT_NS, N_("For how long it has been seen not to run")),
	[EARLIER] = NUMBER("earlier", "EARLIER", 1,
			   N_("1 if it was already so at the first sample, else 0")),
	[TRACER] = REFERENCE("tracer", "TRACER", "task", N_("The debugger that is attached to it")),
	[WAITER] = REFERENCE("waiter", "WAITER", "task",
			     N_("A process that waits for one of its file locks")),
	[WCHAN] = TEXT("wchan", "WCHAN", 20, N_("The kernel function that it waits in")),
	[PATH] = TEXT("path", "PATH", 24, N_("The file of the system call that it is in")),
	[FD] = NUMBER("fd", "FD", 4, N_("That file's descriptor, unless the call has its name")),
	[FREEZER] = TEXT("freezer", "FREEZER", 24, N_("The cgroup in which it is frozen")),
};

static const struct group_spec groups[] = {
	GROUP("stuck", "id", fields, "system/tasks"),
};

/* What has been found out for one row. */
struct inquiry {
	uint64_t serial; /* of the thread */
	struct slow_read *read;
	bool answered;
	struct blockage blockage;
};

struct stuck {
	struct progress progress;
	struct roster roster;
	ARRAY(struct inquiry) inquiries; /* by slot */
	struct slow_read *locks;
	struct map waiter_of;
};

static bool has_lasted(const struct pass *pass, const struct still_thread *thread)
{
	return thread->since != TIME_UNKNOWN && thread->since < pass->sample->store->now.boot;
}

/* Gives it a row, and has what it waits in read if that is due. Says whether the row is new. */
static bool inquire(struct stuck *stuck, const struct pass *pass, const struct still_thread *thread)
{
	uint32_t slot = roster_claim(&stuck->roster, pass->groups->table, thread->serial);

	while (stuck->inquiries.count <= slot)
		ARRAY_PUSH(stuck->inquiries, (struct inquiry){ 0 });
	struct inquiry *inquiry = &stuck->inquiries.at[slot];
	bool is_new = inquiry->serial != thread->serial;

	if (is_new) {
		slow_free(inquiry->read);
		*inquiry = (struct inquiry){ thread->serial,
					     .read = slow_new(sample_slow_pool(pass->sample),
							      &blockage_kind, thread->pid, NULL) };
	}
	/* The wait stays the same while it does not run, but its cgroup may be thawed or frozen. */
	bool due = !inquiry->answered || fresh_turn(pass->sample->store, slot);
	struct blockage_job *job = due ? slow_prepare(inquiry->read) : NULL;

	if (job) {
		*job = (struct blockage_job){ *pass->sample->root, thread->pid,
					      .tid = thread->tid };
		slow_start(inquiry->read);
	}
	return is_new;
}

static void start_on_locks(struct stuck *stuck, const struct pass *pass)
{
	if (!stuck->locks)
		stuck->locks = slow_new(sample_slow_pool(pass->sample), &locks_kind, 0, NULL);
	struct locks_job *job = slow_prepare(stuck->locks);

	if (job) {
		job->root = *pass->sample->root;
		slow_start(stuck->locks);
	}
}

static void take_locks(struct stuck *stuck)
{
	if (!stuck->locks || slow_take(stuck->locks) != SLOW_DONE)
		return;
	struct locks_job *job = slow_data(stuck->locks);

	map_free(&stuck->waiter_of);
	stuck->waiter_of = job->waiter_of;
	job->waiter_of = (struct map){ 0 };
}

static const char *reason_of(char state, const struct blockage *blockage)
{
	if (state == 'D')
		return *blockage->freezer ? "frozen" : "blocked";
	return state == 't' ? "traced" : "stopped";
}

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

static void put(struct stuck *stuck, const struct pass *pass, const struct still_thread *thread)
{
	uint32_t slot = map_get(&stuck->roster.slot_of, thread->serial);
	uint32_t task = table_find(pass->tasks, thread->task);
	uint32_t waiter = map_get(&stuck->waiter_of, (uint64_t)thread->pid);
	struct inquiry *inquiry = &stuck->inquiries.at[slot];
	const struct blockage *blockage = &inquiry->blockage;

	if (slow_take(inquiry->read) == SLOW_DONE) {
		inquiry->blockage =
			((const struct blockage_job *)slow_data(inquiry->read))->blockage;
		inquiry->answered = true;
	}
	uint64_t values[STORED] = {
		[TID] = (uint64_t)thread->tid,
		[PID] = (uint64_t)thread->pid,
		[PPID] = pass_number(pass, task, IN_PPID),
		[TIME] = (uint64_t)(pass->sample->store->now.boot - thread->since),
		[EARLIER] = thread->earlier,
		[TRACER] = missing_if_zero((uint64_t)thread->standing.tracer),
		[WAITER] = waiter == NONE ? MISSING : waiter,
		[FD] = *blockage->path && blockage->fd >= 0 ? (uint64_t)blockage->fd : MISSING,
	};

	group_put(pass->groups, slot, 0, values);
	group_put_text(pass->groups, slot, COMM, pass_text(pass, task, IN_COMM));
	group_put_text(pass->groups, slot, REASON, reason_of(thread->standing.state, blockage));
	group_put_text(pass->groups, slot, WCHAN, unless_empty(blockage->wchan));
	group_put_text(pass->groups, slot, PATH, unless_empty(blockage->path));
	group_put_text(pass->groups, slot, FREEZER, unless_empty(blockage->freezer));
}

static void end_inquiries(struct stuck *stuck, const struct table *rows)
{
	for (uint32_t slot = 0; slot < stuck->inquiries.count; slot++) {
		if (!stuck->inquiries.at[slot].read || rows->rows[slot].id)
			continue;
		slow_free(stuck->inquiries.at[slot].read);
		stuck->inquiries.at[slot] = (struct inquiry){ 0 };
	}
}

static void sample_stuck(void *state, const struct pass *pass)
{
	struct stuck *stuck = state;
	const struct progress *progress = &stuck->progress;
	struct table *rows = pass->groups->table;
	bool locks_due = pass_is_report(pass) || fresh_common_turn(pass->sample->store);

	progress_update(&stuck->progress, pass);
	for (size_t i = 0; i < progress->threads.count; i++)
		if (has_lasted(pass, &progress->threads.at[i]))
			locks_due |= inquire(stuck, pass, &progress->threads.at[i]);
	roster_drop_unclaimed(&stuck->roster, rows);
	end_inquiries(stuck, rows);
	if (!rows->row_count)
		return;
	if (locks_due)
		start_on_locks(stuck, pass);
	slow_wait(sample_slow_pool(pass->sample));
	take_locks(stuck);
	for (size_t i = 0; i < progress->threads.count; i++)
		if (has_lasted(pass, &progress->threads.at[i]))
			put(stuck, pass, &progress->threads.at[i]);
}

static void release_stuck(void *state)
{
	struct stuck *stuck = state;

	for (size_t slot = 0; slot < stuck->inquiries.count; slot++)
		slow_free(stuck->inquiries.at[slot].read);
	free(stuck->inquiries.at);
	slow_free(stuck->locks);
	map_free(&stuck->waiter_of);
	roster_free(&stuck->roster);
	progress_free(&stuck->progress);
}

struct captured_process {
	struct capture *capture;
	pid_t pid;
};

static void capture_thread(void *context, const char *name)
{
	const struct captured_process *process = context;
	struct capture *capture = process->capture;
	struct standing standing;
	uint64_t tid;

	if (scan_is_uint(name, &tid) && tid <= INT_MAX &&
	    progress_read(capture->from, process->pid, (pid_t)tid, &standing, &capture->text))
		blockage_capture(capture, process->pid);
}

static void capture_waits(struct capture *capture, pid_t pid)
{
	root_list(capture->from, PATH_OF("proc/%d/task", pid), capture_thread,
		  &(struct captured_process){ capture, pid });
}

const struct suspects_part stuck_part = {
	.table = &table,
	.groups = groups,
	.group_count = COUNT_OF(groups),
	.state_size = sizeof(struct stuck),
	.sample = sample_stuck,
	.release = release_stuck,
	.capture = capture_waits,
};
