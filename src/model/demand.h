/*
 * What to collect: the only thing that travels from a consumer back to the readers. A zeroed
 * demand asks for nothing; its owner frees it.
 */
#ifndef DRILLTOP_MODEL_DEMAND_H
#define DRILLTOP_MODEL_DEMAND_H

#include "model/value.h"

/* Which rows a group is wanted for. A reader may always give more. */
enum reach {
	REACH_ALL,
	REACH_LATER, /* all rows, though on a crowded machine not in the first two samples */
	REACH_BUSY,  /* the rows that their reader knows to be busy or in trouble */
	REACH_SHOWN, /* the rows in `shown` */
	REACH_COUNT,
};

/* Who the sample is for, which decides what the rule in freshness.h has read. */
enum freshness {
	FRESH_SHOWN,  /* a screen or a recording */
	FRESH_REPORT, /* every value is reported */
	FRESH_EXACT,  /* the same, and no read is left out even where nothing can have changed */
};

struct table_demand {
	group_mask groups[REACH_COUNT];
	group_mask compared;   /* those of REACH_ALL that rows are sorted or filtered by */
	ARRAY(uint64_t) shown; /* row IDs */
	bool only_pids;        /* REACH_ALL is for the processes in `pids` alone */
};

/* Their numbers are part of the protocol. */
enum profile_kind { PROFILE_MACHINE, PROFILE_PROCESS, PROFILE_THREAD, PROFILE_CGROUP };

/* What the table `call` is a profile of. */
struct profile_request {
	uint32_t serial; /* another one starts the profile anew */
	enum profile_kind kind;
	uint64_t id;      /* of a process or a thread */
	char cgroup[512]; /* its path */
};

/* Calls `visit` with each cgroup controller of the live system and where it is mounted. */
typedef void cgroup_lister(void (*visit)(void *context, const char *controller, const char *mount),
			   void *context);

struct demand {
	struct table_demand tables[TABLE_LIMIT];
	enum freshness freshness;
	ARRAY(uint64_t) pids;
	struct profile_request profile;
	uint32_t trace; /* model/probes.h; the sampler fills this in, unless: */
	bool trace_chosen;
	bool times_gauges;           /* a gauge's rate is wanted, or may be: see model/readings.h */
	int64_t patience;            /* how long a sample may wait for an answer over the network */
	const char *scrape;          /* URLs for base/url.h, or NULL; the sampler fills this in */
	bool no_bpf;                 /* and this */
	cgroup_lister *list_cgroups; /* and this, which may be NULL */
};

/* Asks for a field; for a derived one, for its inputs. */
void demand_field(struct demand *demand, const struct table_def *table, const struct field *field,
		  enum reach reach);
/* Asks for a field that the rows are sorted or filtered by. */
void demand_compared(struct demand *demand, const struct table_def *table,
		     const struct field *field);
/* Adds what a figure needs beyond its field. */
void demand_timing(struct demand *demand, const struct selector *figure);
/* Stops asking for command lines. */
void demand_drop_commands(struct demand *demand, const struct schema *schema);
/* Adds the groups that the wanted ones need. */
void demand_complete(struct demand *demand, const struct schema *schema);

/* The groups wanted for any row. */
group_mask demand_groups(const struct table_demand *demand);
bool demand_has_pid(const struct demand *demand, uint64_t pid);
/* Whether `after` wants a group or a process that `before` did not, or other probes. */
bool demand_grew(const struct demand *before, const struct demand *after);

void demand_copy(struct demand *to, const struct demand *from);
void demand_free(struct demand *demand);

#endif
