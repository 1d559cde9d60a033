/* Threads of our own process. */
#ifndef DRILLTOP_OS_THREAD_H
#define DRILLTOP_OS_THREAD_H

#include <pthread.h>
#include <sys/types.h>

#include "base/util.h"

/* Starts a thread that takes no signals but its own faults. Returns 0 or an errno value. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
/* Whether it runs or waits for a CPU, as opposed to being blocked. */
bool thread_is_runnable(pid_t tid);

/* For thread_wait(), which setting the date then does not disturb. */
void thread_init_condition(pthread_cond_t *condition);
/* As pthread_cond_wait(), for `timeout` nanoseconds at most. */
void thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t timeout);

#endif
