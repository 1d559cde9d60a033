/* What live.c, which takes a sample, shares with live_thread.c, which takes them at an interval. */
#ifndef DRILLTOP_SOURCE_LIVE_PARTS_H
#define DRILLTOP_SOURCE_LIVE_PARTS_H

#include <pthread.h>

#include "source/live.h"
#include "source/remote.h"

enum { QUEUE_SIZE = 8 };

struct live {
	struct live_options options;
	struct sampler *sampler; /* or else: */
	struct remote *remote;
	struct remote_wait wait;
	struct root root;
	bool local;
	size_t samples;

	bool threaded;
	pthread_t thread;
	int frames_fd, wake_fd, stop_fd;

	pthread_mutex_t lock; /* for all below */
	struct demand demand;
	int64_t interval;
	bool hurry, stop, finished, abandoned;
	struct buf queue[QUEUE_SIZE];
	size_t queue_first, queue_count;
	enum live_result end; /* LIVE_NOTHING while the thread goes on */
	struct error failure;
	struct error loss; /* empty while the link is up */
};

/* No thread may be using it. */
void live_destroy(struct live *live);

#endif
