/* A profile, as the table `call` has it in one frame: its tree, and its functions. */
#ifndef DRILLTOP_QUERY_CALLS_H
#define DRILLTOP_QUERY_CALLS_H

#include "model/demand.h"

/* Its texts are the table's, and so valid until the next frame. */
struct call {
	uint64_t key;
	const char *function, *file, *code; /* the file may be NULL */
	uint64_t samples, own;
	/* Positions, or NONE. Those that one caller called go from A to Z. */
	uint32_t caller, first_callee, next;
	uint32_t function_at; /* its position among the functions; NONE for a process */
	int depth;
};

/* One function, wherever it was called from. */
struct function_total {
	const char *name, *file, *code;
	uint64_t samples; /* each is counted once, even where the function calls itself */
	uint64_t own;
};

/* A zeroed one is empty. */
struct profile {
	ARRAY(struct call) calls;               /* the first stands for them all */
	ARRAY(struct function_total) functions; /* by their own samples, the most first */
	uint64_t samples, lost, hertz;
	uint64_t cut_short; /* threads whose last moments it lacks, if they are many */
	int64_t time;
	bool with_kernel, ended;
	bool detached; /* it ended only for the profile, by changing its privileges */
};

/* Makes it a request for the cgroup with this path, which may be NULL. */
bool profile_choose_cgroup(struct profile_request *request, const char *path, struct error *error);
/* False if the schema has no profiles. */
bool profile_demand(const struct schema *schema, const struct profile_request *request,
		    struct demand *demand);
/* Whether the frame answers that request: with a profile, or with the reason for none. */
bool profile_is_answer(const struct store *store, const struct profile_request *request);
/* Why the frame has no profile, or NULL. */
const char *profile_refusal(const struct store *store);
/* Replaces what it held. */
void profile_read(struct profile *profile, const struct store *store);
void profile_free(struct profile *profile);

/* The position after `at` in a walk that takes callers before callees; NONE at the end. */
uint32_t profile_next(const struct profile *profile, uint32_t at);

#endif
