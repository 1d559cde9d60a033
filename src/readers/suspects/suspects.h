/*
 * The few processes that look troubled, and what it takes to say why. The tables are all but empty
 *on a healthy machine. They follow the changes of `task`, so an idle process costs nothing.
 *
 *	suspects.c	the reader, and its view of `task`
 *	descriptors.c	`fdlimit`: processes that are short of descriptors
 *	users.c		`nproc`: users who are short of tasks
 *	soft_limit.c	the limits for those two
 *	stuck.c		`stuck`: threads that are blocked or stopped, and make no progress
 *	progress.c	which those are
 *	load.c		when all threads are worth searching for them
 *	blockage.c	what one of them waits in
 *	calls.c		its system call, which the reader `waits` needs too
 *	locks.c		who waits for whose file locks, likewise
 *	vanished.c	`vanished`: young processes that have gone, for when there is no BPF
 *	exit_codes.c	how they ended
 *	stakeout.c	catches those that no sample lists
 *	parents.c	whose children are worth that
 *	remade.c	`remade`: services and containers that have ended right after their start
 *	outline.c	their rows' pages
 */
#ifndef DRILLTOP_READERS_SUSPECTS_SUSPECTS_H
#define DRILLTOP_READERS_SUSPECTS_SUSPECTS_H

#include <sys/types.h>

#include "model/freshness.h"

extern const struct reader suspects_reader;
extern const struct outline suspects_outline[];

/* The fields of `task` that are used here. */
enum input {
	IN_PID,
	IN_PPID,
	IN_COMM,
	IN_STATE,
	IN_KTHREAD,
	IN_THREADS,
	IN_START,
	IN_UID,
	IN_USER,
	IN_HANDLES,
	IN_CGROUP,
	IN_CONTAINER,
	IN_CHILDREN_FAULTS,
	INPUTS
};

/* What a part has in one sample. */
struct pass {
	const struct sample *sample;
	const struct group_ref *groups; /* its own, in the order of their declaration */
	struct buf *text;               /* scratch */
	bool afresh;                    /* it did not run in the sample before */
	const struct table *tasks;
	uint32_t inputs[INPUTS]; /* NONE for one whose reader is off */
};

/* One table. */
struct suspects_part {
	const struct table_spec *table;
	const struct group_spec *groups;
	size_t group_count, state_size;
	void (*sample)(void *state,
		       const struct pass *pass); /* NULL if the build lacks what it needs */
	void (*release)(void *state);            /* what the state owns */
	void (*capture)(struct capture *capture, pid_t pid); /* for each process; may be NULL */
};

extern const struct suspects_part descriptors_part, users_part, stuck_part, vanished_part,
	remade_part;

/* These take a slot of `task`. */
uint64_t pass_number(const struct pass *pass, uint32_t task, enum input input);
const char *pass_text(const struct pass *pass, uint32_t task, enum input input);
/* Whether that field has changed in this sample. Every field of a row that is new to it has. */
bool pass_changed(const struct pass *pass, uint32_t task, enum input input);
/* Whether the freshness rule has what is known of it read again, although it has not changed. */
bool pass_is_due(const struct pass *pass, uint32_t task);

/* Visits the processes that are new or have changed. Kernel threads are left out. */
void pass_each_changed(const struct pass *pass,
		       void (*visit)(void *state, const struct pass *pass, uint32_t task),
		       void *state);
/* A field of `system` as it is stored, or MISSING. */
uint64_t pass_system_number(const struct pass *pass, const char *name);

/* Whether `exited` is being filled, which has every process that ends. */
bool pass_has_exited(const struct pass *pass);

static inline bool pass_is_report(const struct pass *pass)
{
	return pass->sample->demand->freshness != FRESH_SHOWN;
}

/* A number for a field in which 0 would mean "none". */
static inline uint64_t missing_if_zero(uint64_t number)
{
	return number ? number : MISSING;
}

#endif
