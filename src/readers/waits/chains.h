/*
 * The threads that stand still in a wait for another task, and those that they wait for in turn.
 *
 * A wait for a file lock or a full pipe is suspect in itself, and is followed while it lasts. One
 * for a child, a mutex or data is what healthy programs do all day. It is traced once, and is then
 * forgotten unless it closes a cycle: whichever thread comes to a deadlock last reveals it. Its far
 * end is sought only among the processes that wait likewise, as a cycle has no others. One that
 * shows there is then suspect, and is checked against all processes.
 */
#ifndef DRILLTOP_READERS_WAITS_CHAINS_H
#define DRILLTOP_READERS_WAITS_CHAINS_H

#include "readers/waits/far.h"
#include "readers/waits/survey.h"
#include "readers/waits/suspicion.h"

/* What a chain of waits comes to. */
enum ending {
	ENDS_SOUGHT, /* that is not known yet */
	ENDS_DEADLOCK,
	ENDS_RUNNING,
	ENDS_TERMINAL,
	ENDS_ASLEEP,
	ENDS_HIDDEN,
};

struct link {
	struct wait wait;
	uint64_t task;   /* the ID of its process's row */
	uint64_t serial; /* new for each wait */
	int64_t since;
	bool earlier;     /* it was so at the first sample */
	bool single;      /* its process has no other thread */
	bool speaks;      /* for its process, none of whose threads has run since it was chosen */
	bool is_suspect;  /* or a suspect one leads to it */
	bool was_suspect; /* so its far end is sought among all processes */
	pid_t holder;     /* of its lock, since `since` */

	/* graph.c works these out in each sample. */
	uint32_t next; /* the link that it waits for, or NONE */
	enum ending ending;
	pid_t last;     /* where the chain ends, or the lowest of its cycle; 0 if that is unknown */
	pid_t blocker;  /* the first in the chain that waits for no lock and no full pipe */
	uint32_t steps; /* to that */
	uint32_t cycle; /* how many threads its deadlock has; 0 unless it is one of them */
};

/* A zeroed one is ready; its owner frees it. */
struct chains {
	ARRAY(struct link) links;
	struct map by_tid, by_pid; /* the second gives the link that stands for a process */
	uint64_t serials;
	struct processes *processes;
	struct suspicion suspicion;
	struct surveyor surveyor;
	struct far_finder finder, narrow_finder; /* for the suspect links, and for the others */
	int64_t traced_at;
	int64_t search_at;   /* from when the peers of waits that are not suspect may be sought */
	int64_t search_cost; /* of the one under way */
	struct buf text;
};

/* chains.c */
void chains_update(struct chains *chains, struct processes *processes);
void chains_free(struct chains *chains);

/* graph.c */
/* Indexes the links, and sets the `next` of each. */
void graph_connect(struct chains *chains);
/* After that: works out where each chain ends, and which links are suspect. */
void graph_resolve(struct chains *chains);
/* The slot of the process that the link waits for, if none that could end its wait has run. */
uint32_t graph_resting_target(struct chains *chains, const struct link *link);

static inline bool link_has_lasted(const struct chains *chains, const struct link *link)
{
	return link->since < processes_now(chains->processes);
}

static inline bool wait_is_suspect(const struct wait *wait)
{
	return wait->kind == WAIT_LOCK || wait->kind == WAIT_PIPE_FULL;
}

#endif
