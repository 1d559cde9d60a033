/* Standard error, which may be a terminal that is stopped, or a pipe that nobody reads. */
#ifndef DRILLTOP_OS_MESSAGES_H
#define DRILLTOP_OS_MESSAGES_H

#include "base/buf.h"

/* Waits until the line has been taken, or a signal asks us to end. */
void messages_put(const struct buf *line);

/*
 * For a command that must go on sampling. From now on nothing waits: lines that are not taken are
 * kept, up to a limit, and offered again with the next one and by messages_retry().
 */
void messages_stop_waiting(void);
void messages_retry(void);
/* Undoes that, and waits for the lines that were kept. */
void messages_wait(void);

#endif
