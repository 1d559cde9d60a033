/* One thread of the echo server, with a socket and a ring of its own. */
#ifndef ECHO_WORKER_H
#define ECHO_WORKER_H

#include <drilltop/counters.h>
#include <stdatomic.h>

/* What all workers share. */
struct server {
	unsigned receive_buffers, send_buffers;
	struct drilltop_counters *counters;
	int rx_bytes, rx_buffers; /* fields of our own */
	atomic_bool stopping;
};

/* What the main thread knows of a worker. */
struct worker_handle {
	struct server *server;
	unsigned number;
	int socket;
	int wake_fd;          /* an eventfd */
	atomic_bool answered; /* set whenever it has been woken */
};

/* Takes a handle, and serves until it is woken while the server is stopping. */
void *worker_run(void *handle);

#endif
