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

static enum iothread_role role_of(const struct root *root, pid_t pid, pid_t tid, struct buf *text)
{
	struct taskstat stat;

	if (root_read(root, PATH_OF("proc/%d/task/%d/stat", pid, tid), text) ||
	    !taskstat_parse(text->data, &stat) || stat.column[STAT_FLAGS] == STAT_ABSENT)
		return IOTHREAD_UNKNOWN;
	if (!(stat.column[STAT_FLAGS] & PF_IO_WORKER))
		return IOTHREAD_OTHER;
	if (!strncmp(stat.comm, "iou-sqp-", strlen("iou-sqp-")))
		return IOTHREAD_POLLER;
	/* Until it has run, it has the name of the thread that made it. */
	return strncmp(stat.comm, "iou-", strlen("iou-")) ? IOTHREAD_UNKNOWN : IOTHREAD_WORKER;
}

static void read_thread(struct iothreads *threads, struct iothread *thread, const struct root *root,
			pid_t pid, struct buf *text)
{
	if (thread->role == IOTHREAD_UNKNOWN || !root->real_proc)
		thread->role = role_of(root, pid, thread->tid, text);
	if (thread->role < IOTHREAD_WORKER)
		return;
	uint64_t time = worker_thread_time(root, pid, thread->tid, text);

	threads->count++;
	threads->pollers += thread->role == IOTHREAD_POLLER;
	if (time == MISSING)
		return;
	threads->time += time >= thread->time ? time - thread->time : time;
	thread->time = time;
}

void iothreads_read(struct iothreads *threads, const struct root *root, pid_t pid,
		    int64_t thread_count, struct buf *text)
{
	struct iothreads now = { .time = threads->time };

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
		read_thread(&now, thread, root, pid, text);
	}
	iothreads_free(threads);
	*threads = now;
}

void iothreads_free(struct iothreads *threads)
{
	free(threads->all.at);
	memset(threads, 0, sizeof(*threads));
}
