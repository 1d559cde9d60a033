/* A hash map from 64-bit keys to 32-bit indexes. A zeroed one is empty; its owner frees it. */
#ifndef DRILLTOP_BASE_MAP_H
#define DRILLTOP_BASE_MAP_H

#include "base/util.h"

struct map {
	uint64_t *keys;
	uint32_t *values; /* NONE in a free bucket */
	size_t count, cap;
};

uint32_t map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, uint32_t value);
void map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_free(struct map *map);

/* A key for a name. Among 10,000 names, two share one with a chance of 3 in 10^12. */
uint64_t map_text_key(const char *text);
uint64_t map_bytes_key(const void *bytes, size_t size);

#endif
