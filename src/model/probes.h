/* What --trace can attach, as the bits of a mask. They are part of the stream: only ever add. */
#ifndef DRILLTOP_MODEL_PROBES_H
#define DRILLTOP_MODEL_PROBES_H

#include "base/buf.h"
#include "model/store.h"

#define PROBES_READER "trace"

enum {
	/* Not a probe: do without any that this kernel refuses, as long as one is left. */
	PROBES_IF_ABLE = 1 << 0,
	PROBE_RUNQ = 1 << 1,
	PROBE_SLEEP = 1 << 2,
	PROBE_SWITCHES = 1 << 3,
	PROBE_DISK = 1 << 4,
	PROBE_RING = 1 << 5,
	PROBE_ENTERS = 1 << 6,

	PROBES_KNOWN = (PROBE_ENTERS << 1) - 1,
	/* PROBE_ENTERS slows every system call, so it has to be named. */
	PROBES_USUAL = PROBES_KNOWN & ~PROBE_ENTERS,
};

/* Adds those of a list such as "runq,disk" or "default,enters", or takes "-sleep" away. */
bool probes_parse(const char *list, uint32_t *probes, struct error *error);
/* Appends their names, with commas between. */
void probes_put(struct buf *out, uint32_t probes);
/* Those that were attached in a frame, as its `system.trace` lists them. */
uint32_t probes_attached(const struct store *store);
/* Whether the samples of this schema come from a release that can trace. */
bool probes_are_known_to(const struct schema *schema);

#endif
