/* Allocation that does not return failure: when memory runs out, the process says so and ends. */
#ifndef DRILLTOP_BASE_MEM_H
#define DRILLTOP_BASE_MEM_H

#include <stdlib.h>

#include "base/util.h"

#define RETURNS_MEMORY __attribute__((returns_nonnull, warn_unused_result))

RETURNS_MEMORY void *mem_zero(size_t count, size_t size);
RETURNS_MEMORY void *mem_resize(void *old, size_t count, size_t size);
RETURNS_MEMORY char *mem_string(const char *text);
/* A copy of `len` bytes, followed by a NUL. */
RETURNS_MEMORY char *mem_copy(const void *bytes, size_t len);
/* Returns `items` with room for `need` elements, doubling `*cap` as it must. */
RETURNS_MEMORY void *mem_reserve(void *items, size_t *cap, size_t need, size_t size);

/* Says that memory has run out, and exits with 1. For where a library's allocation fails. */
__attribute__((noreturn)) void mem_exhausted(void);
/* Has that call `act` first, which must not allocate. */
void mem_before_exit(void (*act)(void));

/* A growing array. A zeroed one is empty; release it with free(array.at). */
#define ARRAY(type) \
	struct { \
		type *at; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t count, cap; \
	}
#define ARRAY_RESERVE(array, need) \
	((array).at = mem_reserve((array).at, &(array).cap, need, sizeof(*(array).at)))
/* Gives back the spare room of one that is not empty. */
#define ARRAY_SHRINK(array) \
	((array).at = mem_resize((array).at, (array).cap = (array).count, sizeof(*(array).at)))
#define ARRAY_PUSH(array, ...) \
	do { \
		ARRAY_RESERVE(array, (array).count + 1); \
		(array).at[(array).count] = __VA_ARGS__; \
		(array).count++; \
	} while (0)

#endif
