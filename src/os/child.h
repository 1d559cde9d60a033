/*
 * Another program, with pipes for its three standard streams. The keys that raise signals at the
 * terminal do not reach it, and it is sent SIGTERM if the thread that started it ends.
 */
#ifndef DRILLTOP_OS_CHILD_H
#define DRILLTOP_OS_CHILD_H

#include <sys/types.h>

#include "base/error.h"

struct child {
	pid_t pid;                 /* 0 if there is none */
	int input, output, errors; /* our ends, which do not block */
};

/*
 * Finds the program as a shell would. A `detached` child has no terminal to ask questions at.
 * `setting` is a NAME=VALUE for its environment, or NULL.
 */
bool child_start(struct child *child, char *const *argv, bool detached, const char *setting,
		 struct error *error);
/* Whether it has ended, or does within `patience`. It is left for child_stop() to reap. */
bool child_ends(const struct child *child, int64_t patience);
/* Ends it if need be. Returns its exit status, or -1 if a signal ended it. */
int child_stop(struct child *child);

/* Whether there is a terminal at which a child could ask questions. */
bool child_has_terminal(void);

#endif
