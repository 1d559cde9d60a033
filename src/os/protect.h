/* Keeps a long run going while the machine is short of memory, as far as its privilege allows. */
#ifndef DRILLTOP_OS_PROTECT_H
#define DRILLTOP_OS_PROTECT_H

#include <stddef.h>

/*
 * Keeps the pages that we use in memory, and has the OOM killer take others first. Children get
 * neither. `history` is how many bytes of its past the run may come to keep. Call it once.
 */
void protect_from_shortage(size_t history);

#endif
