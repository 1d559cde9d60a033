/*
 * Which processes hold each pipe, FIFO and socket of the machine. A round brings that up to date,
 * and reads only the processes that have run since the one before.
 */
#ifndef DRILLTOP_READERS_FILES_ENDS_H
#define DRILLTOP_READERS_FILES_ENDS_H

#include "readers/files/listing.h"
#include "readers/files/peers.h"

struct holder {
	uint64_t key; /* from ends_key() */
	pid_t pid;
	int fd;
	uint32_t next; /* the one with the same key and the next higher PID, or NONE */
};

struct searched_process {
	pid_t pid;
	int problem;
	uint64_t cpu_time;     /* from just before it was read; MISSING if it is to be read again */
	uint64_t netns;        /* from net_namespace_of(); 0 if it has no socket */
	pid_t via;             /* a thread of it that is in that namespace */
	uint32_t first, count; /* its holders */
};

struct ends_round {
	ARRAY(struct searched_process) processes; /* by rising PID */
	ARRAY(struct holder) all;
	bool has_fifos; /* to find those, each file has to be asked for its type */
};

/* A zeroed one is empty; its owner frees it. */
struct ends {
	struct ends_round known; /* the last whole round */
	struct map first_of;     /* in that, by key */
	bool some_denied, some_failed;

	bool is_narrow; /* see peers_narrow() */
	ARRAY(pid_t) only;

	bool is_searching;
	struct ends_round coming;
	size_t next; /* the process that it is at */
	bool is_listing;
	struct fd_listing listing;
};

/* Stands for one end: of a pipe or FIFO, that which writes or that which reads. */
uint64_t ends_key(const struct channel *channel, bool writes);

void ends_begin(struct ends *ends, const struct sample *sample, bool with_fifos);
/* Goes on with that round, until it ends or has read about so many links. Returns how many. */
int64_t ends_search(struct ends *ends, const struct sample *sample, int64_t allowance);

/* NULL after the last. */
const struct holder *ends_first(const struct ends *ends, uint64_t key);
const struct holder *ends_next(const struct ends *ends, const struct holder *holder);
/* Whether it is seen to have let go since its round. For a pass of os/slow_pass.h. */
bool ends_has_lost(const struct ends *ends, const struct sample *sample,
		   const struct holder *holder);

void ends_free(struct ends *ends);

#endif
