/* Turns the kernel's records into stacks of named functions. One thread uses it. */
#ifndef DRILLTOP_READERS_PROFILE_STACKS_H
#define DRILLTOP_READERS_PROFILE_STACKS_H

#include "readers/profile/processes.h"

/* The process's name first, and the function that was running last. */
struct stack {
	const struct function **at;
	size_t count, cap;
};

struct stacks {
	struct slow_pool *pool;
	struct functions functions;
	struct processes processes;
	struct binaries binaries;
	struct symbols kernel;
	bool kernel_read;
	int64_t swept_at;
	unsigned sweeps;
	struct stack stack;
};

void stacks_init(struct stacks *stacks);
/* It is valid until the next call, and its functions until stacks_free(). */
const struct stack *stacks_of(struct stacks *stacks, const struct record *sample);
/* Lets go of what is no longer sampled. Call it often. */
void stacks_tidy(struct stacks *stacks);
void stacks_free(struct stacks *stacks);

#endif
