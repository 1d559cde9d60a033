#include "base/mem.h"

#include <string.h>

static void *or_exit(void *memory)
{
	if (!memory)
		mem_exhausted();
	return memory;
}

void *mem_zero(size_t count, size_t size)
{
	return or_exit(calloc(count ? count : 1, size));
}

void *mem_resize(void *old, size_t count, size_t size)
{
	return or_exit(reallocarray(old, count ? count : 1, size));
}

char *mem_copy(const void *bytes, size_t len)
{
	char *copy = mem_resize(NULL, len + 1, 1);

	if (len)
		memcpy(copy, bytes, len);
	copy[len] = '\0';
	return copy;
}

char *mem_string(const char *text)
{
	return mem_copy(text, strlen(text));
}

void *mem_reserve(void *items, size_t *cap, size_t need, size_t size)
{
	if (items && need <= *cap)
		return items;
	*cap = MAX(MAX(need, *cap * 2), 8);
	return mem_resize(items, *cap, size);
}
