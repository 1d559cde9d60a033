#include "readers/profile/jit_map.h"

#include <ctype.h>
#include <string.h>

enum { STRETCH_BITS = 14, LARGEST_CODE = 16 << 20, ENTRY_LIMIT = 2 << 20 };

/* With or without "0x", and followed by a space. The line ends in a newline. */
static bool scan_hex(const char **cursor, uint64_t *value)
{
	char *end;

	if (!isxdigit((unsigned char)**cursor))
		return false;
	*value = strtoull(*cursor, &end, 16);
	*cursor = end + strspn(end, " \t");
	return *cursor > end;
}

static void add_line(struct jit_map *map, const char *line, const char *end)
{
	uint32_t name = (uint32_t)map->names.len;
	uint64_t start, size;

	if (!scan_hex(&line, &start) || !scan_hex(&line, &size))
		return;
	end -= end > line && end[-1] == '\r';
	if (line == end || !*line || !size || size > LARGEST_CODE || start + size < start)
		return;
	buf_add(&map->names, line, (size_t)(end - line));
	buf_putc(&map->names, '\0');
	for (uint64_t stretch = start >> STRETCH_BITS;
	     stretch <= (start + size - 1) >> STRETCH_BITS && map->entries.count < ENTRY_LIMIT;
	     stretch++) {
		ARRAY_PUSH(map->entries, (struct jit_entry){ start, (uint32_t)size, name,
							     map_get(&map->newest, stretch) });
		map_put(&map->newest, stretch, (uint32_t)map->entries.count - 1);
	}
}

void jit_map_add(struct jit_map *map, const char *bytes, size_t size)
{
	for (const char *end; size && (end = memchr(bytes, '\n', size)); bytes = end + 1) {
		add_line(map, bytes, end);
		size -= (size_t)(end + 1 - bytes);
		map->taken += (size_t)(end + 1 - bytes);
	}
}

const char *jit_map_name(const struct jit_map *map, uint64_t address)
{
	/* What came after the limit may have replaced any of it. */
	if (map->entries.count == ENTRY_LIMIT)
		return NULL;
	for (uint32_t i = map_get(&map->newest, address >> STRETCH_BITS); i != NONE;
	     i = map->entries.at[i].older)
		if (address - map->entries.at[i].start < map->entries.at[i].size)
			return map->names.data + map->entries.at[i].name;
	return NULL;
}

void jit_map_free(struct jit_map *map)
{
	free(map->entries.at);
	map_free(&map->newest);
	buf_free(&map->names);
	*map = (struct jit_map){ 0 };
}
