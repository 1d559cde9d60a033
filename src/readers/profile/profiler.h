/*
 * One profile as it runs. A thread of its own empties the kernel's buffers and counts the stacks,
 * so the sampling thread, which calls these functions, never waits for a file.
 */
#ifndef DRILLTOP_READERS_PROFILE_PROFILER_H
#define DRILLTOP_READERS_PROFILE_PROFILER_H

#include "readers/profile/call_tree.h"
#include "readers/profile/events.h"

struct profiler;

struct profile_state {
	unsigned hertz;
	bool with_kernel;
	int64_t ended_at; /* 0 until the target has ended, and all its samples have been counted */
	bool detached; /* it has not ended after all, but become a program with other privileges */
	uint64_t lost;
	uint64_t
		cut_short; /* threads that ended within a period, which no sample then stands for */
};

/* NULL on failure. Without stacks, each root of the tree has its process's PID as its owner. */
struct profiler *profiler_start(const struct sample *sample, const struct profile_target *target,
				struct error *error);
/* It may be NULL. */
void profiler_stop(struct profiler *profiler);

/* From now on it counts only these processes; with none, all. */
void profiler_narrow(struct profiler *profiler, const uint64_t *pids, size_t count);
/* Waits a little for the samples up to now to be counted: longer for a report than for a screen. */
void profiler_catch_up(struct profiler *profiler, const struct sample *sample);
/* Ask before locking: once it says that the target has ended, the tree is whole. */
struct profile_state profiler_state(struct profiler *profiler);
/* The caller may read the tree, or empty it, until it unlocks. */
struct call_tree *profiler_lock(struct profiler *profiler);
void profiler_unlock(struct profiler *profiler);

#endif
