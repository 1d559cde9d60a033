/* The `ring` table's groups, and the numbers of their stored fields. */
#ifndef DRILLTOP_READERS_URING_RING_FIELDS_H
#define DRILLTOP_READERS_URING_RING_FIELDS_H

#include "model/spec.h"

enum { RING_ID, RING_SIZES, RING_QUEUES, RING_WORKERS, RING_SQPOLL, RING_GROUPS };

enum { RING_INODE, RING_SOURCE, RING_PID, RING_COMM, RING_FD, RING_STALE, RING_POLLED, RING_IDS };
enum { RING_SUBMISSIONS, RING_COMPLETIONS, RING_SQ_PENDING, RING_CQ_PENDING, RING_OVERFLOW };
enum { WORKERS_COUNT, WORKERS_TIME, WORKERS_PCT, WORKERS_POLLERS, WORKERS_POLLING, WORKERS_FIELDS };

extern const struct table_spec ring_table;
extern const struct group_spec ring_groups[RING_GROUPS];

#endif
