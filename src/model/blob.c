#include "model/blob.h"

#include <string.h>

#include "base/map.h"
#include "base/mem.h"

enum { CACHE_SIZE = 128 };

struct blob *blob_new(const void *bytes, size_t size)
{
	struct blob *blob = mem_resize(NULL, sizeof(*blob) + size + 1, 1);

	*blob = (struct blob){ (uint32_t)size, 1 };
	memcpy(blob->data, bytes, size);
	((char *)blob->data)[size] = '\0';
	return blob;
}

struct blob *blob_share(struct blob_cache *cache, const void *bytes, size_t size)
{
	if (!cache->recent)
		cache->recent = mem_zero(CACHE_SIZE, sizeof(struct blob *));
	struct blob **recent = &cache->recent[map_bytes_key(bytes, size) % CACHE_SIZE];

	if (!blob_equals(*recent, bytes, size)) {
		blob_release(*recent);
		*recent = blob_new(bytes, size);
	}
	(*recent)->holders++;
	return *recent;
}

void blob_release(struct blob *blob)
{
	if (blob && !--blob->holders)
		free(blob);
}

void blob_cache_free(struct blob_cache *cache)
{
	for (size_t i = 0; cache->recent && i < CACHE_SIZE; i++)
		blob_release(cache->recent[i]);
	free((void *)cache->recent);
}

bool blob_equals(const struct blob *blob, const void *bytes, size_t size)
{
	return blob && blob->size == size && !memcmp(blob->data, bytes, size);
}
