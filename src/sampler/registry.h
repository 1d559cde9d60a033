/* The readers that drilltop knows of, and which of them a run uses. */
#ifndef DRILLTOP_SAMPLER_REGISTRY_H
#define DRILLTOP_SAMPLER_REGISTRY_H

#include <stdatomic.h>

#include "model/reader.h"

enum { READER_LIMIT = 64, PLUGIN_LIMIT = 16 };

struct reader_choice {
	const char *name;
	const struct reader *reader; /* NULL if it was left out of the build */
	bool on;
};

struct reader_set {
	struct reader_choice choices[READER_LIMIT];
	size_t count;
	const char *list;   /* that they were chosen by, or NULL; borrowed */
	const char *scrape; /* URLs, or NULL; borrowed */
	const struct reader *plugins[PLUGIN_LIMIT]; /* they are the last of the choices */
	size_t plugin_count;
	atomic_int *plugins_running; /* counts those whose threads may be in their code */
	bool more_elsewhere;         /* the list may name plugins that another machine loads */
	const char *first_withheld;  /* NULL, or the reader from which on they count as not built */
	bool no_bpf;
	uint32_t trace;              /* model/probes.h */
	bool frugal;                 /* see model/store.h */
	cgroup_lister *list_cgroups; /* NULL to go by mountinfo alone */
};

/*
 * Applies a list such as "procfs" or "-procfs". With NULL, every reader that was built or loaded
 * is on. A set starts zeroed, but for its plugins.
 */
bool registry_choose(struct reader_set *set, const char *list, struct error *error);
/* What all the readers that were built declare, on or off. The caller frees it; NULL on error. */
struct schema *registry_schema(const struct reader_set *set, struct error *error);
/* Whether it is the name of one of our own, in this build or not. */
bool registry_is_built_in(const char *name);
/* Fails, and says why, if a dotted name starts with a table whose reader was not built. */
bool registry_check_built(const char *name, struct error *why);
/* Why a reader is off, or NULL if it is on. */
const char *registry_reason_off(const struct reader_choice *choice);
/* Whether --trace is worth a try on the live system, and if not, why. */
bool registry_can_trace(const struct reader_set *set, struct error *why);

#endif
