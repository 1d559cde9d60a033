/* Signals as a descriptor to poll, so that no code runs in a handler. */
#ifndef DRILLTOP_OS_SIGNALS_H
#define DRILLTOP_OS_SIGNALS_H

#include "base/error.h"

/*
 * Blocks the signals in a zero-terminated list and returns a descriptor that delivers them, or
 * -1. One that we inherited as ignored, as under nohup, stays ignored.
 */
int signals_open(const int *signals, struct error *error);
/* The next pending signal, or 0. */
int signals_next(int fd);
/* Whether SIGINT, SIGTERM or SIGHUP is pending. It stays so, until signals_next() takes it. */
bool signals_want_end(void);
/* Lets a blocked signal take its default action: stop until continued, or end the process. */
void signals_raise_default(int signal);

#endif
