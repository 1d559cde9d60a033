/*
 * How near a cgroup's I/O comes to the limits that are set on it. Each device has its own limits,
 * on bytes and on requests in each direction, and the kernel does not say when one holds it back.
 */
#ifndef DRILLTOP_READERS_CGROUP_IO_LIMITS_H
#define DRILLTOP_READERS_CGROUP_IO_LIMITS_H

#include "readers/cgroup/files.h"

enum {
	IO_LIMIT_TIME,
	IO_LIMIT_READ_BYTES,
	IO_LIMIT_WRITE_BYTES,
	IO_LIMIT_READS,
	IO_LIMIT_WRITES,
	IO_LIMIT_FIGURES,
};

/* Fills in the figures, which are missing if no limit is set. Returns 0 or an errno value. */
int io_limits_read(struct files *files, struct node *node, int64_t interval, uint64_t *values);
/* Whether it will still be held at a limit in the next interval, even if its counts stand still. */
bool io_limits_have_backlog(const struct node *node);
/* Frees what the node keeps from one read to the next. */
void io_limits_forget(struct node *node);

#endif
