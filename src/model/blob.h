/* Values that do not fit in a cell: texts, vectors and histograms. A blob is constant, and belongs
 * to one thread. */
#ifndef DRILLTOP_MODEL_BLOB_H
#define DRILLTOP_MODEL_BLOB_H

#include "base/util.h"

static inline double real_of_bits(uint64_t bits)
{
	return (union real_bits){ .bits = bits }.real;
}

struct blob {
	uint32_t size, holders;
	uint64_t data[]; /* a text has a NUL after it */
};

/* Recent texts. Most rows have the same few states, users and names, and share one copy of each. */
struct blob_cache {
	struct blob **recent; /* NULL until the first text */
};

struct blob *blob_new(const void *bytes, size_t size);
struct blob *blob_share(struct blob_cache *cache, const void *bytes, size_t size);
/* Each of the two above is matched by one release. NULL is allowed. */
void blob_release(struct blob *blob);
void blob_cache_free(struct blob_cache *cache);

bool blob_equals(const struct blob *blob, const void *bytes, size_t size);

static inline const char *blob_text(const struct blob *blob)
{
	return blob ? (const char *)blob->data : NULL;
}

static inline size_t blob_length(const struct blob *vector)
{
	return vector ? vector->size / sizeof(uint64_t) : 0;
}

static inline uint64_t blob_element(const struct blob *vector, size_t index)
{
	return index < blob_length(vector) ? vector->data[index] : MISSING;
}

#endif
