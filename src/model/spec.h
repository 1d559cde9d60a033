/*
 * What a reader declares, for the built-in ones: their texts are marked N_() and translated where
 * they are shown. The structures are installed for plugins, so their layouts cannot change.
 */
#ifndef DRILLTOP_MODEL_SPEC_H
#define DRILLTOP_MODEL_SPEC_H

#include <drilltop/reader/spec.h>

#include "base/util.h"

enum {
	PANE_PLUGINS = 9,   /* the tables of all plugins share it */
	PANE_OVERVIEW = 10, /* the group of the key 0, which is the tenth */
};

enum {
	TABLE_TASKS = TABLE_PROCESSES | TABLE_THREADS,
	TABLE_ROLES = TABLE_MACHINE | TABLE_CPUS | TABLE_TASKS,
};

/* For a field's `most`. The first two are what Linux can be built for. */
enum {
	MOST_CPUS = 8192,
	MOST_THREADS = 1 << 22,
	MOST_PERIODS = 1000, /* of a CPU quota, the shortest of which is 1 ms */
	MOST_WAIT = 3600,    /* a wait for a CPU is booked all at once, when it ends */
};

/* Of a network, in a second. */
#define MOST_PACKETS UINT32_MAX
#define MOST_NET_MIB (1U << 22)

#define NET_COUNTER(name, heading, unit, ...) \
	COUNTER(name, heading, unit, __VA_ARGS__, \
		.most = (unit) == UNIT_BYTES ? MOST_NET_MIB : MOST_PACKETS)

#endif
