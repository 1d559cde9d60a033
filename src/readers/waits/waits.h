/*
 * What threads wait on, and who is at the far end. It has two parts, which share the files below.
 *
 *	waits.c		the reader
 *	fields.c	the fields of `task` and `thread`, read only where they are asked for
 *	waiting.c	the table `waiting`, the evidence for lock-wait and deadlock
 *	chains.c	which threads that follows, with graph.c
 *	suspicion.c	which processes are glanced at for it
 *	outline.c	the rows' pages
 *
 *	processes.c	the view of `task`
 *	survey.c	has a helper read a process's threads
 *	observe.c	reads one, with classify.c, futex.c, kin.c and descriptor.c
 *	far.c		finds the far end, with holders.c for file locks
 *	wait.c		one thread's wait, and a list of them
 *	words.c		puts a wait into words
 */
#ifndef DRILLTOP_READERS_WAITS_WAITS_H
#define DRILLTOP_READERS_WAITS_WAITS_H

#include "readers/waits/processes.h"

extern const struct reader waits_reader;
extern const struct outline waits_outline[];

/* Its state is made, zeroed, when one of its groups is wanted, and lasts until none is. */
struct waits_part {
	const struct table_spec *table; /* or NULL */
	const struct group_spec *groups;
	size_t group_count, state_size;
	/* `groups` are in the order of their declaration. */
	void (*sample)(void *state, struct processes *processes, const struct group_ref *groups);
	void (*release)(void *state); /* what the state owns */
};

extern const struct waits_part wait_fields_part, waiting_part;

#endif
