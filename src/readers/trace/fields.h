/* The trace reader's groups. */
#ifndef DRILLTOP_READERS_TRACE_FIELDS_H
#define DRILLTOP_READERS_TRACE_FIELDS_H

#include "model/reader.h"

enum trace_group {
	TRACE_STATE,
	TRACE_SYSTEM_RUNQ,
	TRACE_SYSTEM_SLEEP,
	TRACE_CPU,
	TRACE_TASK_RUNQ,
	TRACE_TASK_SLEEP,
	TRACE_THREAD_SLEEP,
	TRACE_CGROUP_RUNQ,
	TRACE_DISK,
	TRACE_RING,
	TRACE_RING_ENTERS,
	TRACE_OPCODE,
	TRACE_GROUPS,
};

enum { STATE_PROBES, STATE_LOST, STATE_FIELDS };
/* Those of TRACE_OPCODE start with those of TRACE_RING. */
enum { RING_LATENCY, RING_PUNTS, RING_ENOBUFS, RING_FIELDS };
enum {
	OPCODE_COMPLETIONS = RING_FIELDS,
	OPCODE_KEY,
	OPCODE_RING,
	OPCODE_NAME,
	OPCODE_SOURCE,
	OPCODE_FIELDS
};

void trace_declare(struct schema *schema);
/* Fills TRACE_GROUPS handles. That of a table which was left out of the build has no `table`. */
void trace_bind(struct group_ref *groups, struct store *store);

#endif
