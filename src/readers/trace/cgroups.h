/* `runq.latency` on `cgroup`. The kernel counts in a thread's own cgroup; the sums are made here.
 */
#ifndef DRILLTOP_READERS_TRACE_CGROUPS_H
#define DRILLTOP_READERS_TRACE_CGROUPS_H

#include "readers/trace/tracer.h"

struct traced_cgroups;

/* Turns on the hierarchies that are mounted. */
struct traced_cgroups *traced_cgroups_open(const struct tracer *tracer,
					   struct trace_settings *settings);
bool traced_cgroups_sample(struct traced_cgroups *cgroups, const struct tracer *tracer,
			   struct error *error);
/* NULL is allowed. */
void traced_cgroups_close(struct traced_cgroups *cgroups);

#endif
