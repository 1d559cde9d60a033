/* Output whose reader may stop taking it: a terminal after Ctrl-S, or a pipe that nobody reads. */
#ifndef DRILLTOP_OS_OUTLET_H
#define DRILLTOP_OS_OUTLET_H

#include <sys/types.h>

#include "base/buf.h"

/* How long a terminal gets to take the last of our output, when we have been told to end. */
#define OUTLET_PATIENCE (250 * NS_PER_MS)

struct outlet {
	int fd;
	enum { OUTLET_FILE, OUTLET_PIPE, OUTLET_TERMINAL } kind; /* a socket counts as a pipe */
	bool reopened;      /* `fd` is our own, and does not block */
	struct buf backlog; /* not yet taken; append to it, and call outlet_send() */
	int problem;        /* the errno value of a write that failed, which drops the backlog */
};

/* It borrows `fd`. */
void outlet_open(struct outlet *outlet, int fd);
void outlet_close(struct outlet *outlet);

/* As write(), past the backlog. A terminal that has no room gives EAGAIN. */
ssize_t outlet_write(const struct outlet *outlet, const char *bytes, size_t len);

/* Each sends the backlog, and returns whether none is left. This one does not wait. */
bool outlet_send(struct outlet *outlet);
bool outlet_send_within(struct outlet *outlet, int64_t patience);
/* It waits for as long as it takes, or for OUTLET_PATIENCE after signals_want_end(). */
bool outlet_send_all(struct outlet *outlet);

#endif
