#include "readers/uring/ring_read.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "os/clock.h"

enum {
	/* A ring rests this many times as long as it took to read: its lock is ours for 0.1%. */
	REST_FACTOR = 1000,
	QUICK_TRIES = 4,
	TRY_LIMIT = 40,
	PAGE_OF_TEXT = 4096,
	KEPT_LIMIT = 32,
};

/* What an ordinary ring may cost, with cold caches, without earning any rest. */
#define FREE_COST (250 * NS_PER_US)
/* Rests may be put off by this much. */
#define CREDIT (2 * NS_PER_SEC)
/* A ring's program may be waiting for our CPU, with the lock held. */
#define PAUSE (50 * NS_PER_US)
/* Of all the pauses in a sample, for the screen and for a report. */
#define WAIT_LIMIT (10 * NS_PER_MS)
#define REPORT_WAIT_LIMIT (50 * NS_PER_MS)

bool ring_read_rests(struct ring_reader *reader, const struct ring_reads *reads)
{
	/* A rate takes two readings in a row. */
	if (!reads->sample->root->real_proc || reader->streak == 1 ||
	    reader->rest_until <= reads->sample->store->now.boot)
		return false;
	reader->streak = 0;
	return true;
}

void ring_read_close(struct ring_reader *reader, struct ring_reads *reads)
{
	if (!reader->kept_fd)
		return;
	close(reader->kept_fd - 1);
	reader->kept_fd = 0;
	reads->fds_kept--;
}

static bool is_locked(const struct fdinfo *info, bool polled)
{
	return info->form == FDINFO_LOCKED || (polled && info->value[FDINFO_SQ_TOTAL] != MISSING &&
					       info->value[FDINFO_SQ_THREAD] == MISSING);
}

static bool pause_briefly(struct ring_reads *reads)
{
	bool report = reads->sample->demand->freshness != FRESH_SHOWN;
	int64_t began = clock_boot();

	if (reads->waited >= (report ? REPORT_WAIT_LIMIT : WAIT_LIMIT))
		return false;
	nanosleep(&(struct timespec){ .tv_nsec = PAUSE }, NULL);
	reads->waited += clock_boot() - began;
	return true;
}

/* One slow read says little: the first grows the kernel's buffer, and any may be interrupted. */
static void earn_rest(struct ring_reader *reader, int64_t now, int64_t cost)
{
	int64_t excess = MIN(cost, reader->last_cost) - FREE_COST;

	reader->last_cost = cost;
	if (excess > 0)
		reader->rest_until = MAX(reader->rest_until, now - CREDIT) + excess * REST_FACTOR;
}

static int read_patiently(struct ring_reader *reader, struct ring_reads *reads, bool polled,
			  struct fdinfo *info)
{
	int64_t cost = 0;
	int problem;

	for (int tries = 1;; tries++) {
		int64_t began = clock_thread();

		problem = fdinfo_read(reader->kept_fd - 1, info);
		/* A read that found the lock taken did not hold it. */
		if (info->form != FDINFO_LOCKED)
			cost += clock_thread() - began;
		if (problem || !is_locked(info, polled) || !reads->sample->root->real_proc ||
		    tries == TRY_LIMIT || cost * REST_FACTOR > CREDIT ||
		    (tries >= QUICK_TRIES && !pause_briefly(reads)))
			break;
	}
	if (cost)
		earn_rest(reader, reads->sample->store->now.boot, cost);
	return problem;
}

int ring_read(struct ring_reader *reader, struct ring_reads *reads, pid_t pid, int fd, bool polled,
	      struct fdinfo *info)
{
	const struct root *root = reads->sample->root;

	if (reader->pid != pid || reader->fd != fd)
		ring_read_close(reader, reads);
	if (!reader->kept_fd) {
		int opened = root_open_file(root, PATH_OF("proc/%d/fdinfo/%d", pid, fd), O_RDONLY);

		if (opened < 0)
			return -opened;
		reader->kept_fd = opened + 1;
		reader->pid = pid;
		reader->fd = fd;
		reads->fds_kept++;
		reader->size = 0;
	}
	int problem = read_patiently(reader, reads, polled, info);

	reader->streak += reader->streak < 2;
	reader->size = MAX(reader->size, info->size);
	/*
	 * The kernel prints into a page, and if that is too small starts again with twice as much,
	 * taking the lock each time. An open file keeps its buffer, and does not keep the ring.
	 */
	if (problem || reader->size < PAGE_OF_TEXT || !root->real_proc ||
	    reads->fds_kept > KEPT_LIMIT)
		ring_read_close(reader, reads);
	return problem;
}
