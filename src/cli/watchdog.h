/*
 * Ends the process when a signal has waited a second for a sample that is stuck. A read that waits
 * for another process's memory lock runs no handler, so this takes a thread.
 */
#ifndef DRILLTOP_CLI_WATCHDOG_H
#define DRILLTOP_CLI_WATCHDOG_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/util.h"

struct watchdog {
	atomic_bool armed; /* set it only while no line of output is half written */
	int signal_fd, stop_fd;
	pthread_t thread;
};

/* It watches a signal descriptor without reading it. If it cannot start, it does nothing. */
void watchdog_start(struct watchdog *watchdog, int signal_fd);
void watchdog_stop(struct watchdog *watchdog);

#endif
