#include "base/map.h"

#include <string.h>

#include "base/mem.h"

/* 2^64 over the golden ratio. */
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

static size_t home_of(const struct map *map, uint64_t key)
{
	return (size_t)((key * GOLDEN) >> 32) & (map->cap - 1);
}

/* The bucket that holds `key`, or the free one where it would go. */
static size_t bucket_of(const struct map *map, uint64_t key)
{
	size_t at = home_of(map, key);

	while (map->values[at] != NONE && map->keys[at] != key)
		at = (at + 1) & (map->cap - 1);
	return at;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->cap = old.cap ? old.cap * 2 : 16;
	map->keys = mem_zero(map->cap, sizeof(*map->keys));
	map->values = mem_resize(NULL, map->cap, sizeof(*map->values));
	memset(map->values, 0xff, map->cap * sizeof(*map->values));
	for (size_t i = 0; i < old.cap; i++) {
		if (old.values[i] == NONE)
			continue;
		size_t at = bucket_of(map, old.keys[i]);

		map->keys[at] = old.keys[i];
		map->values[at] = old.values[i];
	}
	map_free(&old);
}

uint32_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? map->values[bucket_of(map, key)] : NONE;
}

void map_put(struct map *map, uint64_t key, uint32_t value)
{
	if ((map->count + 1) * 4 > map->cap * 3)
		grow(map);
	size_t at = bucket_of(map, key);

	map->count += map->values[at] == NONE;
	map->keys[at] = key;
	map->values[at] = value;
}

void map_remove(struct map *map, uint64_t key)
{
	if (map_get(map, key) == NONE)
		return;
	size_t mask = map->cap - 1, hole = bucket_of(map, key);

	/* Pull later entries of the run back, so that look-ups need no tombstones. */
	for (size_t at = (hole + 1) & mask; map->values[at] != NONE; at = (at + 1) & mask) {
		if (((at - home_of(map, map->keys[at])) & mask) < ((at - hole) & mask))
			continue;
		map->keys[hole] = map->keys[at];
		map->values[hole] = map->values[at];
		hole = at;
	}
	map->values[hole] = NONE;
	map->count--;
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->values, 0xff, map->cap * sizeof(*map->values));
	map->count = 0;
}

void map_free(struct map *map)
{
	free(map->keys);
	free(map->values);
	*map = (struct map){ 0 };
}

uint64_t map_text_key(const char *text)
{
	return map_bytes_key(text, strlen(text));
}

/* Each bit that goes in can change any that comes out, and no two values give the same. */
static uint64_t stir(uint64_t value)
{
	value = (value ^ value >> 32) * GOLDEN;
	value = (value ^ value >> 29) * GOLDEN;
	return value ^ value >> 32;
}

uint64_t map_bytes_key(const void *bytes, size_t size)
{
	const unsigned char *at = bytes;
	uint64_t hash = ~(size * GOLDEN), word, tail = 0;

	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = stir(hash ^ word);
	}
	while (size)
		tail = tail << 8 | at[--size];
	return stir(hash ^ tail);
}
