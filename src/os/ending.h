/* How a process ended. */
#ifndef DRILLTOP_OS_ENDING_H
#define DRILLTOP_OS_ENDING_H

#include <sys/wait.h>

#include "base/util.h"

/* At most one of the two is not 0. */
struct ending {
	uint8_t signal, status;
};

/* `code` is as wait() gives it. */
static inline struct ending ending_of(int code)
{
	if (WIFSIGNALED(code))
		return (struct ending){ .signal = (uint8_t)WTERMSIG(code) };
	return (struct ending){ .status = (uint8_t)WEXITSTATUS(code) };
}

#endif
