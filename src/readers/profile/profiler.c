#include "readers/profile/profiler.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/spare_thread.h"
#include "os/taskstat.h"
#include "os/thread.h"
#include "readers/profile/stacks.h"

/* The longest that a sample lies in its buffer, in milliseconds. */
enum { READ_EVERY = 40 };

/* How long the end of the thread is waited for, so that the next profile can have its memory. */
#define STOP_PATIENCE (200 * NS_PER_MS)

#define SCREEN_PATIENCE (20 * NS_PER_MS)
#define REPORT_PATIENCE NS_PER_SEC

struct profiler {
	struct events events;
	bool by_process;
	bool picks_process; /* out of the machine's samples */
	pid_t pid;          /* of the target, or 0 */
	int wake_fd;

	/* The thread's alone. */
	struct buffers buffers;
	struct stacks stacks;
	int64_t doubted_at;
	bool doubt_is_due;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t progress;
	int64_t counted_until;
	struct call_tree tree;
	struct map only; /* PIDs; empty for all */
	uint64_t lost, threads_ended;
	bool were_full;
	int64_t ended_at;
	bool detached, stopping;
	int holders; /* the thread, and whoever started it; the last one frees it */
};

static void count_sample(struct profiler *profiler, const struct record *sample)
{
	const struct stack *stack = stacks_of(&profiler->stacks, sample);
	const struct function *others = functions_others(&profiler->stacks.functions);

	pthread_mutex_lock(&profiler->lock);
	call_tree_add(&profiler->tree, profiler->by_process ? (uint32_t)sample->pid : 0, stack->at,
		      stack->count, others);
	pthread_mutex_unlock(&profiler->lock);
}

static bool take_record(void *context, const uint64_t *words, size_t count)
{
	struct profiler *profiler = context;
	struct record record = record_parse(words, count, __builtin_popcountll(UNWIND_REGISTERS));

	pthread_mutex_lock(&profiler->lock);
	/* Once the target has ended, its PID may be another's. */
	bool wanted =
		!profiler->ended_at &&
		(!profiler->only.count || map_get(&profiler->only, (uint64_t)record.pid) != NONE);
	bool goes_on = !profiler->stopping;

	profiler->lost += record.lost;
	profiler->threads_ended += wanted && record.type == PERF_RECORD_EXIT;
	pthread_mutex_unlock(&profiler->lock);
	if (record.type == PERF_RECORD_LOST)
		profiler->doubt_is_due = true;
	else if (record.type == PERF_RECORD_SAMPLE && wanted)
		count_sample(profiler, &record);
	else if (record.type != PERF_RECORD_SAMPLE && record.pid > 0)
		processes_follow(&profiler->stacks.processes, &record, wanted);
	return goes_on;
}

/* Reading every process again costs time, in which more would be lost, so it is done seldom. */
static void mend_losses(struct profiler *profiler)
{
	if (!profiler->doubt_is_due || clock_boot() - profiler->doubted_at < NS_PER_SEC)
		return;
	processes_doubt(&profiler->stacks.processes);
	profiler->doubt_is_due = false;
	profiler->doubted_at = clock_boot();
}

enum life { GONE, OUTLIVED_BY_THREADS, ALIVE };

static enum life life_of(pid_t pid)
{
	enum { FLAG_EXITING = 4 };
	struct buf text = { 0 };
	struct taskstat stat;
	bool known = !root_read(&(struct root){ .fd = AT_FDCWD }, PATH_OF("/proc/%d/stat", pid),
				&text) &&
		     taskstat_parse(text.data, &stat);

	buf_free(&text);
	if (!known)
		return GONE;
	if (!(stat.column[STAT_FLAGS] & FLAG_EXITING))
		return ALIVE;
	return stat.column[STAT_THREADS] > 1 ? OUTLIVED_BY_THREADS : GONE;
}

/* The events of CPUs outlast any process. */
static bool has_ended(const struct profiler *profiler)
{
	if (profiler->picks_process)
		return life_of(profiler->pid) == GONE;
	return events_have_ended(&profiler->events);
}

/* Called with the lock. */
static void let_go(struct profiler *profiler)
{
	bool last = !--profiler->holders;

	pthread_cond_signal(&profiler->progress);
	pthread_mutex_unlock(&profiler->lock);
	if (!last)
		return;
	close(profiler->wake_fd);
	call_tree_free(&profiler->tree);
	map_free(&profiler->only);
	pthread_cond_destroy(&profiler->progress);
	pthread_mutex_destroy(&profiler->lock);
	free(profiler);
}

static void *run(void *context)
{
	struct profiler *profiler = context;

	stacks_init(&profiler->stacks);
	for (bool ended = false, stopping = false; !stopping;) {
		buffers_wait(&profiler->buffers, ended ? -1 : READ_EVERY, profiler->wake_fd);
		eventfd_read(profiler->wake_fd, &(eventfd_t){ 0 });
		int64_t now = clock_boot();

		ended = ended || has_ended(profiler);
		buffers_read(&profiler->buffers, take_record, profiler);
		mend_losses(profiler);
		stacks_tidy(&profiler->stacks);
		/* The kernel also ends a thread's events when it execs a setuid program. */
		bool detached = ended && !profiler->ended_at && life_of(profiler->pid) == ALIVE;

		pthread_mutex_lock(&profiler->lock);
		if (ended && !profiler->ended_at)
			profiler->ended_at = now;
		profiler->detached |= detached;
		profiler->counted_until = now;
		pthread_cond_signal(&profiler->progress);
		profiler->were_full = profiler->buffers.were_full;
		stopping = profiler->stopping;
		pthread_mutex_unlock(&profiler->lock);
	}
	events_close(&profiler->events);
	buffers_close(&profiler->buffers);
	stacks_free(&profiler->stacks);
	pthread_mutex_lock(&profiler->lock);
	let_go(profiler);
	return NULL;
}

struct profiler *profiler_start(const struct sample *sample, const struct profile_target *target,
				struct error *error)
{
	if (!sample->root->own_pids) {
		error_set(error, _("only the processes of our own PID namespace can be profiled, "
				   "and not those of a sysroot"));
		return NULL;
	}
	struct profiler *profiler = mem_zero(1, sizeof(*profiler));

	if (!elfutils_load(error) ||
	    !events_open(&profiler->events, &profiler->buffers, sample, target, error)) {
		free(profiler);
		return NULL;
	}
	profiler->by_process = !target->stacks;
	profiler->pid = target->pid;
	profiler->picks_process = target->kind == PROFILE_PROCESS && !profiler->events.by_thread;
	profiler->holders = 2;
	profiler->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pthread_mutex_init(&profiler->lock, NULL);
	thread_init_condition(&profiler->progress);
	profiler_narrow(profiler, target->only, target->only_count);
	if (profiler->wake_fd >= 0 && spare_thread_run(run, profiler))
		return profiler;
	error_set(error, _("no thread could be started for the profile"));
	events_close(&profiler->events);
	buffers_close(&profiler->buffers);
	profiler->holders = 1;
	profiler_stop(profiler);
	return NULL;
}

void profiler_stop(struct profiler *profiler)
{
	if (!profiler)
		return;
	pthread_mutex_lock(&profiler->lock);
	profiler->stopping = true;
	eventfd_write(profiler->wake_fd, 1);
	for (int64_t end = clock_boot() + STOP_PATIENCE;
	     profiler->holders > 1 && clock_boot() < end;)
		thread_wait(&profiler->progress, &profiler->lock, end - clock_boot());
	let_go(profiler);
}

void profiler_narrow(struct profiler *profiler, const uint64_t *pids, size_t count)
{
	pthread_mutex_lock(&profiler->lock);
	map_clear(&profiler->only);
	for (size_t i = 0; i < count; i++)
		map_put(&profiler->only, pids[i], 0);
	pthread_mutex_unlock(&profiler->lock);
}

void profiler_catch_up(struct profiler *profiler, const struct sample *sample)
{
	int64_t now = clock_boot();
	int64_t end = now + (sample->demand->freshness == FRESH_SHOWN ? SCREEN_PATIENCE
								      : REPORT_PATIENCE);

	eventfd_write(profiler->wake_fd, 1);
	pthread_mutex_lock(&profiler->lock);
	while (profiler->counted_until < now && clock_boot() < end)
		thread_wait(&profiler->progress, &profiler->lock, end - clock_boot());
	pthread_mutex_unlock(&profiler->lock);
}

struct profile_state profiler_state(struct profiler *profiler)
{
	pthread_mutex_lock(&profiler->lock);
	struct profile_state state = {
		.hertz = profiler->events.hertz,
		.with_kernel = profiler->events.with_kernel,
		.ended_at = profiler->ended_at,
		.detached = profiler->detached,
		.lost = profiler->lost,
		.cut_short = profiler->events.by_thread ? profiler->threads_ended : 0,
	};
	bool were_full = profiler->were_full;

	pthread_mutex_unlock(&profiler->lock);
	/* A buffer tells of its losses only with its next record, which may never come. */
	uint64_t counted = were_full ? events_lost(&profiler->events) : 0;

	state.lost = MAX(state.lost, counted);
	return state;
}

struct call_tree *profiler_lock(struct profiler *profiler)
{
	pthread_mutex_lock(&profiler->lock);
	return &profiler->tree;
}

void profiler_unlock(struct profiler *profiler)
{
	pthread_mutex_unlock(&profiler->lock);
}
