#include "os/slow.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mem.h"
#include "os/clock.h"
#include "os/slow_pool.h"
#include "os/spare_thread.h"
#include "os/thread.h"

#define LONGEST_REST (10 * NS_PER_SEC)

enum {
	/* Kept idle, since no thread can be started once the machine has run out of PIDs. */
	SPARE_HELPERS = 2,
	HELPER_LIMIT = 256,
	LATES_TO_BACK_OFF = 2,
};

static void free_read(struct slow_read *read)
{
	if (read->changed)
		pthread_cond_destroy(read->changed);
	free(read->changed);
	free((char *)read->about.name);
	free(read);
}

static void destroy_read(struct slow_read *read)
{
	if (read->kind->release)
		read->kind->release(read->data);
	free_read(read);
}

/* Whoever lets go of a closed pool last frees it. */
static void unlock_and_leave(struct slow_pool *pool)
{
	bool last = pool->closed && !pool->helpers && !pool->dedicated_helpers;

	pthread_mutex_unlock(&pool->lock);
	if (!last)
		return;
	pthread_cond_destroy(&pool->work_waits);
	pthread_cond_destroy(&pool->progress);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

static struct slow_read *dequeue(struct slow_pool *pool)
{
	struct slow_read *read = pool->queue;

	pool->queue = read->next;
	if (!pool->queue)
		pool->queue_end = &pool->queue;
	return read;
}

static bool is_backed_off(const struct slow_read *read)
{
	return read->lates >= LATES_TO_BACK_OFF;
}

static void note_end(struct slow_read *read)
{
	read->phase = ENDED;
	read->ended_at = clock_boot();
	int64_t took = read->ended_at - read->about.since;
	bool late = read->stalled || (is_backed_off(read) && took > read->pool->deadline);

	read->lates = late && !read->changed ? MIN(read->lates + 1, LATES_TO_BACK_OFF) : 0;
	read->rest_until = is_backed_off(read) ? read->ended_at + MIN(took, LONGEST_REST) : 0;
	read->stalled = false;
}

/* Called with the lock, which it lets go of for the work. */
static void run(struct slow_read *read, pid_t helper)
{
	struct slow_pool *pool = read->pool;
	struct slow_read **link = &pool->running;

	read->phase = RUNNING;
	read->helper = helper;
	read->returned = false;
	read->about.since = clock_boot();
	read->next = pool->running;
	pool->running = read;
	pthread_mutex_unlock(&pool->lock);
	read->kind->work(read->data);
	read->returned = true;
	pthread_mutex_lock(&pool->lock);
	while (*link != read)
		link = &(*link)->next;
	*link = read->next;
	note_end(read);
}

/* What it owns may be as slow to close as it was to read, so this too lets go of the lock. */
static void destroy_abandoned(struct slow_read *read)
{
	struct slow_pool *pool = read->pool;

	pthread_mutex_unlock(&pool->lock);
	destroy_read(read);
	pthread_mutex_lock(&pool->lock);
}

static void run_next(struct slow_pool *pool, pid_t helper)
{
	struct slow_read *read = dequeue(pool);

	pool->busy_helpers++;
	/* Nothing waits for such a read to end, so the wait may be over now. */
	if (is_backed_off(read) && !pool->queue)
		pthread_cond_signal(&pool->progress);
	run(read, helper);
	if (read->abandoned)
		destroy_abandoned(read);
	pool->busy_helpers--;
	if (!pool->queue)
		pthread_cond_signal(&pool->progress);
}

static int idle_helpers(const struct slow_pool *pool)
{
	return pool->helpers - pool->busy_helpers;
}

static void *help(void *argument)
{
	struct slow_pool *pool = argument;
	pid_t own_id = (pid_t)syscall(SYS_gettid);
	/* As on the sampling thread, since what a read says goes into recordings. */
	locale_t locale = untranslated_begin();

	pthread_mutex_lock(&pool->lock);
	while (!pool->closed && (pool->queue || idle_helpers(pool) <= SPARE_HELPERS)) {
		if (pool->queue)
			run_next(pool, own_id);
		else
			pthread_cond_wait(&pool->work_waits, &pool->lock);
	}
	pool->helpers--;
	unlock_and_leave(pool);
	untranslated_end(locale);
	return NULL;
}

static void ensure_idle_helpers(struct slow_pool *pool, int count)
{
	while (idle_helpers(pool) < count && pool->helpers < HELPER_LIMIT &&
	       spare_thread_run(help, pool))
		pool->helpers++;
}

bool slow_is_blocked(const struct slow_read *read)
{
	return !thread_is_runnable(read->helper) && !read->returned;
}

/* Marks a running read that has passed its deadline. */
static void check_deadline(struct slow_read *read)
{
	int64_t overdue = clock_boot() - read->about.since - read->pool->deadline;

	if (!read->stalled && !read->changed && overdue >= 0)
		read->stalled = overdue >= WORKING_GRACE || slow_is_blocked(read);
}

/* Whether slow_wait() still wants the answer of a running read. */
static bool is_awaited(const struct slow_read *read)
{
	return !read->stalled && !read->abandoned && !read->changed && !is_backed_off(read);
}

static bool any_awaited(struct slow_pool *pool)
{
	bool any = false;

	for (struct slow_read *read = pool->running; read; read = read->next) {
		check_deadline(read);
		any |= is_awaited(read);
	}
	return any;
}

/*
 * None while a helper is at work, and will soon come back to the queue. Otherwise one for each that
 * has blocked during this wait: their number doubles, so many hung sources delay a sample little.
 */
static int helpers_wanted(const struct slow_pool *pool, int64_t waiting_since)
{
	int held_up = 0;

	for (const struct slow_read *read = pool->running; read; read = read->next) {
		if (read->changed || read->about.since < waiting_since)
			continue;
		bool in_time = clock_boot() - read->about.since < pool->deadline;

		if (in_time && !is_backed_off(read) && !slow_is_blocked(read))
			return 0;
		held_up++;
	}
	return MAX(held_up, 1);
}

/* Returns false if the queue needs a helper, and none can be had. */
static bool call_helpers(struct slow_pool *pool, int64_t waiting_since)
{
	int count = helpers_wanted(pool, waiting_since);

	if (!count)
		return true;
	ensure_idle_helpers(pool, MAX(count, SPARE_HELPERS));
	for (int i = 0; i < count; i++)
		pthread_cond_signal(&pool->work_waits);
	return idle_helpers(pool) > 0;
}

static void refuse_queue(struct slow_pool *pool)
{
	while (pool->queue) {
		struct slow_read *read = dequeue(pool);

		read->phase = IDLE;
		read->stalled = true;
	}
}

void slow_wait(struct slow_pool *pool)
{
	if (!pool)
		return;
	int64_t began = clock_boot();

	pthread_mutex_lock(&pool->lock);
	for (;;) {
		bool awaited = any_awaited(pool);
		/* A helper whose read ends in time goes on with the queue. */
		bool hope = awaited && clock_boot() - began < pool->deadline;

		if (pool->queue && !call_helpers(pool, began) && !hope)
			refuse_queue(pool);
		if (!pool->queue && !awaited)
			break;
		thread_wait(&pool->progress, &pool->lock, HANDOVER);
	}
	pthread_mutex_unlock(&pool->lock);
}

struct slow_pool *slow_pool_new(void)
{
	struct slow_pool *pool = mem_zero(1, sizeof(*pool));

	pthread_mutex_init(&pool->lock, NULL);
	thread_init_condition(&pool->work_waits);
	thread_init_condition(&pool->progress);
	pool->queue_end = &pool->queue;
	return pool;
}

void slow_pool_free(struct slow_pool *pool)
{
	if (!pool)
		return;
	slow_free(pool->runner);
	pthread_mutex_lock(&pool->lock);
	pool->closed = true;
	pthread_cond_broadcast(&pool->work_waits);
	unlock_and_leave(pool);
}

void slow_pool_set_limits(struct slow_pool *pool, int64_t deadline, int64_t max_age)
{
	pthread_mutex_lock(&pool->lock);
	pool->deadline = deadline;
	pool->max_age = max_age;
	pthread_mutex_unlock(&pool->lock);
}

void slow_each_stall(struct slow_pool *pool, void (*visit)(void *, const struct slow_stall *),
		     void *context)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	for (struct slow_read *read = pool->running; read; read = read->next) {
		check_deadline(read);
		if (read->stalled && !read->abandoned)
			visit(context, &read->about);
	}
	pthread_mutex_unlock(&pool->lock);
}

static void lock(const struct slow_read *read)
{
	if (read->pool)
		pthread_mutex_lock(&read->pool->lock);
}

static void unlock(const struct slow_read *read)
{
	if (read->pool)
		pthread_mutex_unlock(&read->pool->lock);
}

struct slow_read *slow_new(struct slow_pool *pool, const struct slow_kind *kind, pid_t pid,
			   const char *name)
{
	struct slow_read *read = mem_zero(1, sizeof(*read) + kind->size);

	read->pool = pool;
	read->kind = kind;
	read->about = (struct slow_stall){ .what = kind->what,
					   .name = name ? mem_string(name) : NULL,
					   .pid = pid };
	return read;
}

static void remove_from_queue(struct slow_read *read)
{
	struct slow_read **link = &read->pool->queue;

	while (*link != read)
		link = &(*link)->next;
	*link = read->next;
	if (!read->next)
		read->pool->queue_end = link;
}

void slow_free(struct slow_read *read)
{
	if (!read)
		return;
	struct slow_pool *pool = read->pool;

	lock(read);
	bool left_to_helper = read->abandoned = read->phase == RUNNING || read->changed;

	if (read->changed)
		pthread_cond_signal(read->changed);
	else if (read->phase == QUEUED)
		remove_from_queue(read);
	if (pool)
		pthread_mutex_unlock(&pool->lock);
	if (!left_to_helper)
		destroy_read(read);
}

/* A late answer is kept only where asking again would be late too. */
void *slow_prepare(struct slow_read *read)
{
	lock(read);
	if (read->phase == ENDED && !is_backed_off(read))
		read->phase = IDLE;
	bool ready = read->phase == IDLE && (!read->rest_until || clock_boot() >= read->rest_until);

	unlock(read);
	return ready ? read->data : NULL;
}

void slow_start(struct slow_read *read)
{
	struct slow_pool *pool = read->pool;

	if (!pool) {
		read->kind->work(read->data);
		read->phase = ENDED;
		return;
	}
	pthread_mutex_lock(&pool->lock);
	read->phase = QUEUED;
	read->stalled = false;
	read->about.serial = ++pool->last_serial;
	if (read->changed) {
		pthread_cond_signal(read->changed);
	} else {
		read->next = NULL;
		*pool->queue_end = read;
		pool->queue_end = &read->next;
	}
	pthread_mutex_unlock(&pool->lock);
}

/* Whether the answer that was taken last, or is about to be, may no longer be shown. */
static bool is_too_old(const struct slow_read *read)
{
	return read->pool && clock_boot() - read->ended_at > read->pool->max_age;
}

enum slow_result slow_take(struct slow_read *read)
{
	enum slow_result result = SLOW_RESTING;

	lock(read);
	if (read->phase == RUNNING)
		check_deadline(read);
	if (read->phase == ENDED) {
		read->phase = IDLE;
		result = is_too_old(read) ? SLOW_STALLED : SLOW_DONE;
	} else if (read->stalled || (is_backed_off(read) && is_too_old(read))) {
		result = SLOW_STALLED;
	}
	unlock(read);
	return result;
}

void *slow_data(struct slow_read *read)
{
	return read->data;
}

bool slow_is_settled(struct slow_read *read)
{
	lock(read);
	bool settled = read->phase == IDLE && !read->lates;

	unlock(read);
	return settled;
}

static void *help_one(void *argument)
{
	struct slow_read *read = argument;
	struct slow_pool *pool = read->pool;
	pid_t own_id = (pid_t)syscall(SYS_gettid);
	locale_t locale = untranslated_begin();

	pthread_mutex_lock(&pool->lock);
	while (!read->abandoned) {
		if (read->phase == QUEUED) {
			run(read, own_id);
			pthread_cond_signal(read->changed);
		} else {
			pthread_cond_wait(read->changed, &pool->lock);
		}
	}
	destroy_abandoned(read);
	pool->dedicated_helpers--;
	unlock_and_leave(pool);
	untranslated_end(locale);
	return NULL;
}

struct slow_read *slow_new_dedicated(struct slow_pool *pool, const struct slow_kind *kind,
				     const char *name)
{
	struct slow_read *read = slow_new(pool, kind, 0, name);

	read->changed = mem_zero(1, sizeof(pthread_cond_t));
	thread_init_condition(read->changed);
	if (!spare_thread_run(help_one, read)) {
		free_read(read);
		return NULL;
	}
	lock(read);
	pool->dedicated_helpers++;
	unlock(read);
	return read;
}

static bool is_out(const struct slow_read *read)
{
	return read->phase == QUEUED || read->phase == RUNNING;
}

void *slow_await(struct slow_read *read, int64_t patience)
{
	int64_t deadline = clock_boot() + patience;

	lock(read);
	while (is_out(read) && !read->stalled) {
		int64_t left = deadline - clock_boot();

		if (left > 0)
			thread_wait(read->changed, &read->pool->lock, left);
		else
			read->stalled = true;
	}
	unlock(read);
	return slow_prepare(read);
}
