/*
 * Turns the live system or a series of trees, here or on another machine, into encoded frames.
 * Call live_sample() for each, or start a thread that samples at an interval and queues them, so
 * that a screen never waits for a read.
 */
#ifndef DRILLTOP_SOURCE_LIVE_H
#define DRILLTOP_SOURCE_LIVE_H

#include <poll.h>

#include "sampler/sampler.h"

struct live;

/* Another machine, reached by ssh. */
struct remote_options {
	const char *host;        /* NULL for this machine */
	const char *ssh_command; /* NULL for the usual */
	const char *path;        /* of drilltop there; NULL to have its shell find it */
	/* Gets news of the link until the thread starts. Needed with a host. */
	void (*tell)(const struct error *notice);
	const char *const *plugins; /* files there */
	size_t plugin_count;
};

struct live_options {
	struct remote_options remote;
	struct reader_set readers;
	const char *const *sysroots; /* none for the live system */
	size_t sysroot_count;
	const struct schema *known; /* extra fields to have from the start, or NULL */
	bool no_cmdline;            /* command lines are not read, whatever is asked for */
	uint64_t last_id;           /* rows get higher IDs than this */
	bool version_1;             /* the frames are for a reader that knows no later encoding */
	struct schema *direct;      /* these readers' schema, to borrow: see live_direct_store() */
};

/* Returns NULL on error. It borrows the paths. */
struct live *live_open(const struct live_options *options, struct error *error);
/* A thread that is stuck in a read is left to end with the process. */
void live_close(struct live *live);

/*
 * With `direct`, and on this machine, no frames are made: live_sample() only brings this store up
 * to date. That costs less in a run which keeps no past. Otherwise it is NULL.
 */
struct store *live_direct_store(const struct live *live);

void live_put_schema(const struct live *live, struct buf *out);
/* Whether the PIDs in the frames are ones that we could signal. */
bool live_is_local(const struct live *live);
/* Several trees are successive samples: they need no waiting, and they come to an end. */
bool live_is_series(const struct live *live);

enum live_result { LIVE_FRAME, LIVE_NOTHING, LIVE_ENDED, LIVE_FAILED };

/*
 * Replaces `frame` with the next one. Not for use once the thread runs. It waits for a lost link
 * to come back, but gives LIVE_ENDED once the `wake_fd` of the last live_rest() is readable.
 */
enum live_result live_sample(struct live *live, const struct demand *demand, struct buf *frame,
			     struct error *error);
/* Call it before waiting for the next live_sample(): see `rest` in model/reader.h. */
void live_rest(struct live *live, int64_t due, int wake_fd);
/* Whether the last sample should soon be followed by another. */
bool live_is_provisional(const struct live *live);
/* The highest ID that a row of this machine has had. */
uint64_t live_last_id(const struct live *live);
/* Whether the link to another machine is down, and if so why. */
bool live_is_lost(struct live *live, struct error *why);

/*
 * Starts the thread. Returns a descriptor that is readable while frames wait, or -1. Only another
 * machine needs the thread; where none can be had, this one is sampled in live_poll().
 */
int live_start(struct live *live, const struct demand *demand, int64_t interval,
	       struct error *error);
/* As poll(), for descriptors that include the one from live_start(). It may return 0 early. */
int live_poll(struct live *live, struct pollfd *fds, size_t count, int timeout);
/* If the new demand wants more than the old, the next sample comes early. */
void live_steer(struct live *live, const struct demand *demand, int64_t interval);
/* Brings the next sample forward, to show what the user has just done. */
void live_hurry(struct live *live);
/* Replaces `frame` with the oldest that waits. */
enum live_result live_receive(struct live *live, struct buf *frame, struct error *error);

#endif
