/*
 * The `uring` table: a row for each process that has rings or counter blocks, and for each scraped
 * endpoint. An origin is named by its row's slot, and lasts while something claims it in every
 * frame. Within a frame: claim it, add its parts and any problem, and the reader finishes it.
 */
#ifndef DRILLTOP_READERS_URING_ORIGIN_H
#define DRILLTOP_READERS_URING_ORIGIN_H

#include <sys/types.h>

#include "model/reader.h"

struct origins;

void origin_declare(struct schema *schema, const char *reader);
struct origins *origin_open(struct store *store);
void origin_close(struct origins *origins);

/*
 * Each gives the origin, and may be called any number of times in a frame. `start` tells a process
 * from an heir of its PID: use the start time of /proc/PID/stat. `comm` may be NULL.
 */
uint32_t origin_claim_process(struct origins *origins, pid_t pid, int64_t start, const char *comm);
uint32_t origin_claim_endpoint(struct origins *origins, const char *address, const char *comm);

/* Its key, for the `source` field of the rows under it: the PID, or HOST:PORT. */
const char *origin_source(const struct origins *origins, uint32_t origin);
/* 0 for an endpoint. */
pid_t origin_pid(const struct origins *origins, uint32_t origin);
/* Differs between incarnations, and is never used again. */
uint64_t origin_id(const struct origins *origins, uint32_t origin);

/* Says what is wrong with it in this frame. Of several problems, the first is shown. */
PRINTF_LIKE(3)
void origin_problem(struct origins *origins, uint32_t origin, const char *format, ...);

enum origin_part { ORIGIN_RING, ORIGIN_WORKER, ORIGIN_PARTS };

/*
 * Counts a ring or a worker, once in every frame, after its row has been stored or marked stale.
 * `submissions` and `completions` are field numbers in `group`. A worker counts the same events
 * as its ring, so workers are summed only where no ring can be read. A sum has no rate in a frame
 * in which one of its parts has none.
 */
void origin_add(struct origins *origins, uint32_t origin, enum origin_part part,
		const struct group_ref *group, uint32_t slot, uint32_t submissions,
		uint32_t completions);

/* Stores the sums and the problems, and drops the origins that were not claimed. */
void origin_finish(struct origins *origins);

#endif
