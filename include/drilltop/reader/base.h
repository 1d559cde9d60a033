/*
 * A part of <drilltop/reader.h>: errors, buffers and the numbers that stand for nothing.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef DRILLTOP_READER_BASE_H
#define DRILLTOP_READER_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * The linker knows each function by a longer name, with the version that brought it. These are all
 * that drilltop exports, so they cannot take the place of a symbol of a plugin or of a library.
 * The name is the same in C++.
 */
#define DRILLTOP_V1(name) __asm__("drilltop1_" #name) __attribute__((visibility("default")))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* In place of a slot or an index. */
#define NONE UINT32_MAX
/* In place of a stored number that could not be read. */
#define MISSING (UINT64_C(1) << 63)

union real_bits {
	double real;
	uint64_t bits;
};

/* Adding zero turns -0.0, whose bits are those of MISSING, into 0.0. */
static inline uint64_t real_to_bits(double real)
{
	union real_bits both = { real + 0.0 };

	return both.bits;
}

/* A message for the user. */
struct error {
	char text[512];
};

PRINTF_LIKE(2) void error_set(struct error *error, const char *format, ...) DRILLTOP_V1(error_set);

/* For `return FAIL(error, ...)` in a function that returns whether it succeeded. */
#define FAIL(...) (error_set(__VA_ARGS__), false)

/* Bytes with a NUL after them. A zeroed one is empty; its owner frees it. */
struct buf {
	char *data;
	size_t len, cap;
};

void buf_free(struct buf *buf) DRILLTOP_V1(buf_free);

#endif
