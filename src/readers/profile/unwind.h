/* Works out a sample's callers from its copy of the stack, with libdw. */
#ifndef DRILLTOP_READERS_PROFILE_UNWIND_H
#define DRILLTOP_READERS_PROFILE_UNWIND_H

#include "readers/profile/binaries.h"
#include "readers/profile/record.h"

/* Those that a sample must have, as a mask of the kernel's numbers for them. */
#if defined(__x86_64__)
#define UNWIND_REGISTERS UINT64_C(0xff01ff)
#elif defined(__aarch64__)
#define UNWIND_REGISTERS UINT64_C(0x1ffffffff)
#else
#define UNWIND_REGISTERS UINT64_C(1)
#endif

enum { DEPTH_LIMIT = 256 };

/* Where a thread was, and then each call that led there. */
struct chain {
	uint64_t at[DEPTH_LIMIT];
	size_t count;
	bool complete;
};

/* One process's. A zeroed one is ready. */
struct unwinder {
	Dwfl *dwfl;
	struct unwinding *current;
};

/* It seeks the binaries of the mappings that it passes through. */
void unwind(struct unwinder *unwinder, struct mappings *mappings, struct binaries *binaries,
	    const struct record *sample, struct chain *chain);
/* For when a mapping that was reported to it has gone, and to free it. */
void unwinder_reset(struct unwinder *unwinder, struct mappings *mappings);

#endif
