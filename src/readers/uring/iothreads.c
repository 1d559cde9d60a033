#include "readers/uring/iothreads.h"

#include <limits.h>
#include <string.h>

#include "base/scan.h"
#include "model/blob.h"
#include "os/taskstat.h"
#include "readers/uring/worker_thread.h"

/* In stat's flags. A program can give its own threads any name, but not this. */
enum { PF_IO_WORKER = 0x10 };

static int by_tid(const void *a, const void *b)
{
	return COMPARE(((const struct iothread *)a)->tid, ((const struct iothread *)b)->tid);
}

static void note_thread(void *context, const char *name)
{
	struct iothreads *threads = context;
	uint64_t tid;

	if (scan_is_uint(name, &tid) && tid <= INT_MAX)
		ARRAY_PUSH(threads->all, (struct iothread){ .tid = (pid_t)tid });
}

static enum iothread_role role_of(const struct root *root, struct slow_pool *pool, pid_t pid,
				  pid_t tid, struct buf *text)
{
	struct taskstat stat;

	if (slow_read_path(pool, pid, root_read, root, PATH_OF("proc/%d/task/%d/stat", pid, tid),
			   text) ||
	    !taskstat_parse(text->data, &stat) || stat.column[STAT_FLAGS] == STAT_ABSENT)
		return IOTHREAD_UNKNOWN;
	if (!(stat.column[STAT_FLAGS] & PF_IO_WORKER))
		return IOTHREAD_OTHER;
	if (!strncmp(stat.comm, "iou-sqp-", strlen("iou-sqp-")))
		return IOTHREAD_POLLER;
	/* Until it has run, it has the name of the thread that made it. */
	return strncmp(stat.comm, "iou-", strlen("iou-")) ? IOTHREAD_UNNAMED : IOTHREAD_WORKER;
}

/* A worker that a poller has just made still has the poller's name. */
static bool is_for_good(enum iothread_role role)
{
	return role == IOTHREAD_OTHER || role == IOTHREAD_WORKER;
}

static void read_thread(struct iothreads *threads, struct iothread *thread, const struct root *root,
			struct slow_pool *pool, pid_t pid, struct buf *text)
{
	if (!is_for_good(thread->role) || !root->real_proc)
		thread->role = role_of(root, pool, pid, thread->tid, text);
	threads->unnamed += thread->role == IOTHREAD_UNNAMED;
	if (thread->role < IOTHREAD_WORKER)
		return;
	uint64_t time = worker_thread_time(root, pool, pid, thread->tid, text);

	threads->count++;
	threads->pollers += thread->role == IOTHREAD_POLLER;
	if (time == MISSING)
		return;
	uint64_t gained = time >= thread->time ? time - thread->time : time;

	threads->time += gained;
	if (thread->role == IOTHREAD_POLLER)
		threads->polling += gained;
	thread->time = time;
}

void iothreads_read(struct iothreads *threads, const struct root *root, struct slow_pool *pool,
		    pid_t pid, int64_t thread_count, struct buf *text)
{
	struct iothreads now = { .time = threads->time, .polling = threads->polling };

	now.known = thread_count == 1 ||
		    !root_list(root, PATH_OF("proc/%d/task", pid), note_thread, &now);
	if (now.all.count)
		qsort(now.all.at, now.all.count, sizeof(*now.all.at), by_tid);
	for (size_t i = 0, old = 0; i < now.all.count; i++) {
		struct iothread *thread = &now.all.at[i];

		while (old < threads->all.count && threads->all.at[old].tid < thread->tid)
			old++;
		if (old < threads->all.count && threads->all.at[old].tid == thread->tid)
			*thread = threads->all.at[old];
		read_thread(&now, thread, root, pool, pid, text);
	}
	iothreads_free(threads);
	*threads = now;
}

void iothreads_free(struct iothreads *threads)
{
	free(threads->all.at);
	memset(threads, 0, sizeof(*threads));
}

bool iothreads_may_poll(const struct iothreads *threads)
{
	return !threads->known || threads->pollers || threads->unnamed;
}

/* fdinfo gives the ID in the first PID namespace, which need not be ours. */
uint64_t iothreads_poller_time(const struct iothreads *threads, uint64_t tid)
{
	for (size_t i = 0; i < threads->all.count; i++) {
		const struct iothread *thread = &threads->all.at[i];

		if (thread->role == IOTHREAD_POLLER &&
		    ((uint64_t)thread->tid == tid || threads->pollers == 1))
			return thread->time;
	}
	return MISSING;
}
