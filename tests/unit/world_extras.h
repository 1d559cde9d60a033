/*
 * The made-up machine's extra fields, which its reader adds to `item` one by one as it runs: the
 * counter "late", the gauge "depth" and the histogram "waits".
 */
#ifndef DRILLTOP_TESTS_WORLD_EXTRAS_H
#define DRILLTOP_TESTS_WORLD_EXTRAS_H

#include "model/reader.h"

extern const struct group_spec world_extra_group;

/* Runs after the frame's rows have been born and have died. */
void world_extras_sample(struct store *store);
void world_extras_check(const struct store *store, bool timed);

#endif
