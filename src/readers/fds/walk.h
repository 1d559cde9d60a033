/*
 * The one walk over every process's descriptors and mappings. A reader joins it with a handler for
 * each type of file that it cares about, and keeps what they find. The walk decides which
 * processes to search, by the rule in model/freshness.h and within one budget.
 *
 *	census.c	tells which processes began, ran and ended
 *	fd_dir.c	lists one process's descriptors
 *	mappings.c	reads its mappings, off the sampling thread
 */
#ifndef DRILLTOP_READERS_FDS_WALK_H
#define DRILLTOP_READERS_FDS_WALK_H

#include "model/reader.h"
#include "readers/fds/fd_dir.h"

struct fd_process {
	const struct sample *sample;
	uint32_t slot; /* a small number that it keeps until it is forgotten */
	pid_t pid;
	pid_t via; /* the thread whose fd/ is read */
};

/* One type of file. */
struct fd_handler {
	bool (*accepts)(const char *target);
	/*
	 * Called again for the same file at each search. It must make any read that can block
	 * through os/slow_pass.h, and so be able to begin again.
	 */
	void (*found)(void *context, const struct fd_process *process,
		      const struct open_file *file);
};

/* One reader's. Its functions may be called while any reader that has joined takes its sample. */
struct fd_client {
	const struct fd_handler *handlers;
	size_t handler_count;
	/* Whether what it finds is shown or reported, and so is worth a delay. */
	bool (*is_watched)(const struct sample *sample);
	/*
	 * The process ran. Returns whether it has closed something, which calls for a search. It is
	 * part of a pass of os/slow_pass.h.
	 */
	bool (*recheck)(void *context, const struct sample *sample, uint32_t slot);
	/*
	 * The handlers have just been given all its mappings. NULL if it has no use for them. If it
	 * has, a large process is searched only while that is watched, or when those change.
	 */
	void (*mappings_done)(void *context, uint32_t slot);
	/* It has ended. */
	void (*forget)(void *context, uint32_t slot);
	void *context;
	struct fd_client *next; /* the walk's */
};

/* Counts of processes. */
struct fd_progress {
	uint32_t denied;  /* that may not be searched */
	uint32_t overdue; /* that should have been searched by now */
};

/* A store has one walk, which lasts from the first client's joining to the last one's leaving. */
void fd_walk_join(struct store *store, struct fd_client *client);
void fd_walk_leave(struct store *store, struct fd_client *client);

/* The first client to call this in a sample makes the walk for all; one that joins, again. */
struct fd_progress fd_walk_sample(const struct sample *sample);
/* Takes links that a reader has read by itself off the budget. It need not have joined. */
void fd_walk_charge(const struct store *store, uint32_t links);
/* Whether a search of that process's descriptors is waiting, or under way. */
bool fd_walk_is_searching(const struct store *store, uint32_t slot);

#endif
