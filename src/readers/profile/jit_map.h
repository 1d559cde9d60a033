/*
 * The names that a JIT writes to /tmp/perf-PID.map: lines of a start and a size in hex, and a name.
 * Code is replaced as the program runs, so a later line overrides an earlier one.
 */
#ifndef DRILLTOP_READERS_PROFILE_JIT_MAP_H
#define DRILLTOP_READERS_PROFILE_JIT_MAP_H

#include "base/buf.h"
#include "base/map.h"
#include "base/mem.h"

enum { JIT_MAP_LIMIT = 64 << 20 }; /* bytes of the file */

struct jit_entry {
	uint64_t start;
	uint32_t size;
	uint32_t name;  /* where it starts in `names` */
	uint32_t older; /* the entry before it in its stretch of addresses, or NONE */
};

/* A zeroed one is empty. */
struct jit_map {
	ARRAY(struct jit_entry) entries; /* a line has one in each stretch that it touches */
	struct map newest;               /* by stretch */
	struct buf names;
	uint64_t taken; /* bytes of the file */
};

/* Adds the whole lines of the file's next bytes. */
void jit_map_add(struct jit_map *map, const char *bytes, size_t size);
/* NULL if no line has that address. It is valid until the next addition. */
const char *jit_map_name(const struct jit_map *map, uint64_t address);
/* Leaves it empty. */
void jit_map_free(struct jit_map *map);

#endif
