/*
 * When the library's objects are joined, the linker's --wrap sends their calls of some functions
 * to intercept.c. The program shares those objects, and calls the functions directly.
 */
#ifndef DRILLTOP_LIB_INTERCEPT_H
#define DRILLTOP_LIB_INTERCEPT_H

#include <stdlib.h>

#define REAL(name) __real_##name
#define WRAP(name) __wrap_##name
/* Makefile.inc must list each name that is intercepted. */
#define INTERCEPTED(name) extern __typeof__(name) __real_##name, __wrap_##name

INTERCEPTED(calloc);
INTERCEPTED(free);

#endif
