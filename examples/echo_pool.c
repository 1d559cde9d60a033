#include "echo_pool.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_SIZE = 4 };

static char *buffer_at(const struct pool *pool, unsigned id)
{
	return pool->memory + (size_t)id * POOL_BUFFER_SIZE;
}

void pool_lend(struct pool *pool, unsigned id)
{
	io_uring_buf_ring_add(pool->ring, buffer_at(pool, id), POOL_BUFFER_SIZE, (unsigned short)id,
			      io_uring_buf_ring_mask(pool->ring_size), 0);
	io_uring_buf_ring_advance(pool->ring, 1);
	pool->lent++;
}

char *pool_take(struct pool *pool, unsigned id)
{
	pool->lent--;
	return buffer_at(pool, id);
}

bool pool_grow(struct pool *pool)
{
	unsigned before = pool->size, wanted = before ? 2 * before : FIRST_SIZE;

	while (pool->size < wanted && pool->size < pool->ceiling)
		pool_lend(pool, pool->size++);
	return pool->size > before;
}

void pool_open(struct pool *pool, struct io_uring *ring, unsigned ceiling)
{
	void *entries;

	*pool = (struct pool){ .ring_size = 1, .ceiling = ceiling };
	while (pool->ring_size < ceiling)
		pool->ring_size *= 2;
	/* A buffer takes no memory until it is first received into. */
	pool->memory = malloc((size_t)ceiling * POOL_BUFFER_SIZE);
	if (!pool->memory || posix_memalign(&entries, (size_t)sysconf(_SC_PAGESIZE),
					    pool->ring_size * sizeof(struct io_uring_buf)))
		errx(EXIT_FAILURE, "out of memory");
	pool->ring = entries;
	io_uring_buf_ring_init(pool->ring);

	struct io_uring_buf_reg request = { .ring_addr = (uintptr_t)entries,
					    .ring_entries = pool->ring_size,
					    .bgid = POOL_GROUP };
	int result = io_uring_register_buf_ring(ring, &request, 0);

	if (result < 0)
		errx(EXIT_FAILURE, "cannot register a buffer ring: %s", strerror(-result));
	pool_grow(pool);
}

/* Closing the ring would not do: its requests are cancelled only some time after. */
void pool_close(struct pool *pool, struct io_uring *ring)
{
	io_uring_unregister_buf_ring(ring, POOL_GROUP);
	free(pool->ring);
	free(pool->memory);
}
