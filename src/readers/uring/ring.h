/* The `ring` table: a row for each io_uring, however many descriptors and processes hold it. */
#ifndef DRILLTOP_READERS_URING_RING_H
#define DRILLTOP_READERS_URING_RING_H

#include "readers/uring/holder.h"

struct rings;

void ring_declare(struct schema *schema, const char *reader);
struct rings *ring_open(struct store *store, struct origins *origins);
void ring_sample(struct rings *rings, const struct sample *sample, const struct holders *holders);
void ring_close(struct rings *rings);

#endif
