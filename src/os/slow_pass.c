#include "os/slow_pass.h"

#include <errno.h>
#include <setjmp.h>
#include <stdio.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/root.h"
#include "os/slow_pool.h"
#include "os/thread.h"

/* One attempt at a pass. */
struct slow_pass {
	void (*run)(void *);
	void *context;
	struct slow_read *runner; /* NULL on the thread that began it */
	bool in_call;             /* guarded by the pool's lock */
	bool unwatched;           /* since no thread could be had */
	bool holds_fd;
	int held_fd;
	jmp_buf way_out;
};

static bool gets_through(struct slow_pass *pass)
{
	if (setjmp(pass->way_out)) {
		if (pass->holds_fd)
			close(pass->held_fd);
		return false;
	}
	pass->run(pass->context);
	return true;
}

/* A runner that was left behind has no owner but itself. */
static void work(void *data)
{
	struct slow_pass *pass = data;

	if (!gets_through(pass))
		slow_free(pass->runner);
}

static const struct slow_kind runner_kind = { .size = sizeof(struct slow_pass), .work = work };

/* Waits for the runner to end its pass, or to be blocked in one call for `patience`. */
static bool ends_in_time(struct slow_pool *pool, const struct slow_pass *pass, int64_t patience)
{
	struct slow_read *runner = pass->runner;

	pthread_mutex_lock(&pool->lock);
	while (runner->phase != ENDED && !runner->stalled) {
		int64_t left = patience - (pass->in_call ? clock_boot() - runner->about.since : 0);

		if (left <= 0 && (-left >= WORKING_GRACE || slow_is_blocked(runner)))
			runner->stalled = true;
		else
			thread_wait(runner->changed, &pool->lock, MAX(left, HANDOVER));
	}
	bool ended = !runner->stalled;

	pthread_mutex_unlock(&pool->lock);
	return ended;
}

static bool has_runner(struct slow_pool *pool)
{
	if (!pool->runner)
		pool->runner = slow_new_dedicated(pool, &runner_kind, NULL);
	return pool->runner != NULL;
}

static bool gets_through_on_helper(struct slow_pool *pool, void (*run)(void *), void *context)
{
	/* The deadline is waited for once, so that many hung processes delay a sample little. */
	for (int64_t patience = pool->deadline; has_runner(pool); patience = HANDOVER) {
		struct slow_pass *pass = pool->pass = slow_prepare(pool->runner);

		*pass = (struct slow_pass){ .run = run,
					    .context = context,
					    .runner = pool->runner };
		slow_start(pool->runner);
		if (ends_in_time(pool, pass, patience))
			return true;
		pool->runner = NULL;
	}
	return false;
}

void slow_pass(struct slow_pool *pool, void (*run)(void *), void *context)
{
	struct slow_pass here = { .run = run, .context = context };

	if (!pool || pool->pass) {
		run(context);
		return;
	}
	pool->pass = &here;
	if (!gets_through(&here) && !gets_through_on_helper(pool, run, context)) {
		here.unwatched = true;
		pool->pass = &here;
		run(context);
	}
	pool->pass = NULL;
}

/* NULL if calls are not watched. */
static struct slow_pass *watched_pass(const struct slow_pool *pool)
{
	return pool && pool->pass && !pool->pass->unwatched ? pool->pass : NULL;
}

void slow_pass_move(struct slow_pool *pool)
{
	struct slow_pass *pass = watched_pass(pool);

	if (pass && !pass->runner)
		longjmp(pass->way_out, 1);
}

void slow_pass_hold(struct slow_pool *pool, int fd)
{
	struct slow_pass *pass = watched_pass(pool);

	if (!pass)
		return;
	pass->holds_fd = fd >= 0;
	pass->held_fd = fd;
}

static bool is_hanging(struct slow_pool *pool, pid_t pid)
{
	bool hangs = false;

	pthread_mutex_lock(&pool->lock);
	for (const struct slow_read *read = pool->running; read; read = read->next)
		hangs |= read->kind == &runner_kind && read->stalled && read->about.pid == pid;
	pthread_mutex_unlock(&pool->lock);
	return hangs;
}

/* Returns false if the pass has gone on elsewhere meanwhile. */
static bool call_watched(struct slow_pass *pass, const struct slow_kind *kind, pid_t pid,
			 void *data)
{
	struct slow_read *runner = pass->runner;

	pthread_mutex_lock(&runner->pool->lock);
	runner->about.what = kind->what;
	runner->about.pid = pid;
	runner->about.since = clock_boot();
	runner->returned = false;
	pass->in_call = true;
	pthread_mutex_unlock(&runner->pool->lock);
	kind->work(data);
	runner->returned = true;
	pthread_mutex_lock(&runner->pool->lock);
	pass->in_call = false;
	bool in_time = !runner->stalled;

	pthread_mutex_unlock(&runner->pool->lock);
	return in_time;
}

bool slow_call(struct slow_pool *pool, const struct slow_kind *kind, pid_t pid, void *data)
{
	struct slow_pass *pass = watched_pass(pool);

	if (pool && is_hanging(pool, pid))
		return false;
	if (!pass) {
		kind->work(data);
	} else if (!pass->runner || !call_watched(pass, kind, pid, data)) {
		if (kind->release)
			kind->release(data);
		longjmp(pass->way_out, 1);
	}
	return true;
}

struct file_call {
	int fd;
	bool is_kept;
	int problem;
	struct buf text;
};

static void read_file(void *data)
{
	/* `status` grows with the user's groups. */
	enum { FILE_LIMIT = 1 << 20 };
	struct file_call *call = data;

	call->problem = root_read_fd(call->fd, &call->text, FILE_LIMIT, true);
}

static void release_file(void *data)
{
	struct file_call *call = data;

	if (!call->is_kept)
		close(call->fd);
	buf_free(&call->text);
}

int slow_read_fd(struct slow_pool *pool, pid_t pid, int fd, bool is_kept, struct buf *out)
{
	static const struct slow_kind kind = { .what = N_("state"),
					       .work = read_file,
					       .release = release_file };
	struct file_call call = { fd, is_kept, ETIMEDOUT, *out };

	/* A call that hangs keeps the buffer. */
	*out = (struct buf){ 0 };
	slow_call(pool, &kind, pid, &call);
	*out = call.text;
	return call.problem;
}

struct path_call {
	struct root root; /* a copy, of which only the descriptors are used */
	slow_file_reader *reader;
	char path[ROOT_PATH_SIZE];
	int problem;
	struct buf text;
};

static void read_path(void *data)
{
	struct path_call *call = data;

	call->problem = call->reader(&call->root, call->path, &call->text);
}

static void release_text(void *data)
{
	buf_free(&((struct path_call *)data)->text);
}

struct path_request {
	struct slow_pool *pool;
	pid_t pid;
	struct path_call call;
};

/* A call that hangs outlives the request, so it works on a copy. */
static void serve_request(void *context)
{
	static const struct slow_kind kind = { .what = N_("state"),
					       .work = read_path,
					       .release = release_text };
	struct path_request *request = context;
	struct path_call call = request->call;

	slow_call(request->pool, &kind, request->pid, &call);
	request->call = call;
}

int slow_read_path(struct slow_pool *pool, pid_t pid, slow_file_reader *reader,
		   const struct root *root, const char *path, struct buf *out)
{
	if (!pool)
		return reader(root, path, out);
	struct path_request request = { pool, pid, { *root, reader, .problem = ETIMEDOUT } };

	snprintf(request.call.path, sizeof(request.call.path), "%s", path);
	slow_pass(pool, serve_request, &request);
	buf_free(out);
	*out = request.call.text;
	return request.call.problem;
}
