/* Has helpers read the waits of processes' threads, since that waits for one that hangs in exec. */
#ifndef DRILLTOP_READERS_WAITS_SURVEY_H
#define DRILLTOP_READERS_WAITS_SURVEY_H

#include "readers/waits/processes.h"
#include "readers/waits/wait.h"

enum survey_depth {
	/* A glance gives no threads, unless one of them may be waiting: */
	GLANCE_FOR_LOCKS, /* for a file lock, a mutex or a full pipe */
	GLANCE_FOR_TASKS, /* or, if it is the only one, for a child or a peer */
	SURVEY_WAITS,
	SURVEY_STACKS, /* with their kernel stacks too */
};

struct survey {
	struct root root; /* a copy, of which only the descriptors are used */
	pid_t pid;
	bool single; /* it has one thread */
	enum survey_depth depth;

	int problem; /* an errno value, for why there are no threads */
	struct wait_list threads;
};

/* Its owner sets the first two members, and zeroes the rest. */
struct surveyor {
	/* It may take the threads, and leave an empty list. `task` is a slot. */
	void (*take)(void *context, uint32_t task, struct survey *survey);
	void *context;
	ARRAY(struct survey_read) out;
	size_t late; /* so many at the start of `out` are from earlier, and hang */
};

/* `take` is called for it by the end of surveyor_finish(), with ETIMEDOUT if it hangs. */
void surveyor_add(struct surveyor *surveyor, const struct processes *processes, uint32_t task,
		  enum survey_depth depth);
void surveyor_finish(struct surveyor *surveyor, const struct processes *processes);
void surveyor_free(struct surveyor *surveyor);

#endif
