/*
 * A worker's receive buffers, lent to the kernel through a provided buffer ring. The pool starts
 * small, and grows to its ceiling as receives find it empty.
 */
#ifndef ECHO_POOL_H
#define ECHO_POOL_H

#include <liburing.h>
#include <stdbool.h>

/* Room for the most that GRO delivers at once, behind the address and the control messages. */
enum { POOL_BUFFER_SIZE = 65536 + 4096, POOL_GROUP = 0 };

struct pool {
	struct io_uring_buf_ring *ring;
	char *memory;
	unsigned ring_size; /* a power of two */
	unsigned size, ceiling;
	unsigned lent;
};

void pool_open(struct pool *pool, struct io_uring *ring, unsigned ceiling);
/* Doubles it; false if it is at its ceiling. */
bool pool_grow(struct pool *pool);
/* For a buffer that a completion has named. */
char *pool_take(struct pool *pool, unsigned id);
void pool_lend(struct pool *pool, unsigned id);
void pool_close(struct pool *pool, struct io_uring *ring);

#endif
