/*
 * The kernel starts no thread while it moves a process between cgroups, and a move to a cpuset
 * waits for that process's memory lock. So one thread is started in advance, and whoever needs a
 * thread takes that one. It starts the next spare first, and so is the only one that can get stuck.
 */
#ifndef DRILLTOP_OS_SPARE_THREAD_H
#define DRILLTOP_OS_SPARE_THREAD_H

#include "base/util.h"

/* Starts the spare, unless there is one. */
void spare_thread_keep(void);
/* Runs `run` on a detached thread: the spare, or if there is none a new one. False if it cannot. */
bool spare_thread_run(void *(*run)(void *), void *argument);

#endif
