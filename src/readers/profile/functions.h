/* The functions that a profile has met. Each is kept once, so that its address stands for it. */
#ifndef DRILLTOP_READERS_PROFILE_FUNCTIONS_H
#define DRILLTOP_READERS_PROFILE_FUNCTIONS_H

#include "base/buf.h"
#include "base/map.h"
#include "base/mem.h"

enum code {
	CODE_USER,
	CODE_KERNEL,
	CODE_JIT,
	CODE_PROGRAM, /* no function, but the name of the process, at the root of its stacks */
	CODE_UNKNOWN, /* no function, but a word on what is missing, such as "[unknown]" */
};

/* It never changes, so any thread may read it. */
struct function {
	uint32_t number;
	enum code code;
	char *name;
	char *file; /* NULL if it is in none */
};

/* A zeroed one is empty. */
struct functions {
	ARRAY(struct function *) all;
	struct map numbers; /* by the hash of all that tells one from another */
	struct buf scratch;
};

/* Copies the texts. A mangled name is demangled, and a long one is cut. */
const struct function *functions_get(struct functions *functions, enum code code, const char *name,
				     const char *file);
/* Stands for those that a profile has no room for. */
const struct function *functions_others(struct functions *functions);
void functions_free(struct functions *functions);

#endif
