/* The events that sample a target by the CPU clock, and what it takes to be allowed them. */
#ifndef DRILLTOP_READERS_PROFILE_EVENTS_H
#define DRILLTOP_READERS_PROFILE_EVENTS_H

#include "model/reader.h"
#include "readers/profile/buffers.h"

struct profile_target {
	enum profile_kind kind;
	pid_t pid;            /* of a process or a thread */
	const char *cgroup;   /* its path */
	const uint64_t *only; /* the processes whose samples count; with none, all */
	size_t only_count;
	bool by_cpu; /* a process is picked out of the machine's samples */
	bool stacks; /* or only the function that was running */
};

/* A zeroed one is closed. */
struct events {
	ARRAY(int) fds;
	unsigned hertz; /* samples in each second of CPU time */
	bool by_thread; /* each thread has its own, whose period it may not finish */
	bool with_kernel;
	bool counts_lost;
};

/* Opens the buffers too, and starts sampling into them. On failure, both are closed. */
bool events_open(struct events *events, struct buffers *buffers, const struct sample *sample,
		 const struct profile_target *target, struct error *error);
void events_close(struct events *events);

/* Whether all the threads that they followed have ended. */
bool events_have_ended(const struct events *events);
/* Records that found no room; 0 before Linux 6.0. It interrupts each CPU, so it is not cheap. */
uint64_t events_lost(const struct events *events);

#endif
