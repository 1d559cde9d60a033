/* What the search for owners knows of the processes, all from the table `task`. */
#ifndef DRILLTOP_READERS_SOCKET_PROCESSES_H
#define DRILLTOP_READERS_SOCKET_PROCESSES_H

#include "readers/socket/namespaces.h"

enum process_input {
	PROCESS_PID,
	PROCESS_COMM,
	PROCESS_STATE,
	PROCESS_START,
	PROCESS_KTHREAD,
	PROCESS_CGROUP,
	PROCESS_CONTAINER,
	PROCESS_INPUTS
};

struct processes {
	struct socket_pass *pass;
	const struct table *tasks;
	uint32_t inputs[PROCESS_INPUTS]; /* NONE for one whose reader is off */

	/* These last for one sample. */
	ARRAY(uint64_t) cgroup_ids;
	struct map cgroup_position_of;  /* by the key of its path */
	struct map by_cgroup, by_netns; /* a process of each container */
	bool has_containers;            /* those two are filled in */
};

void processes_bind(struct processes *processes, struct store *store, struct socket_pass *pass);
/* At the end of each sample. */
void processes_forget(struct processes *processes);

/* These take a slot of `task`. */
uint64_t processes_number(const struct processes *processes, uint32_t task,
			  enum process_input input);
const char *processes_text(const struct processes *processes, uint32_t task,
			   enum process_input input);
/* The ID of its v2 cgroup, as a socket has it; or MISSING. */
uint64_t processes_cgroup_id(struct processes *processes, uint32_t task);

/*
 * The container of a socket whose process is not known: by its cgroup, or else the only one in its
 * network namespace. NULL if neither tells.
 */
const char *processes_container_of(struct processes *processes, uint64_t cgroup, uint64_t netns);

#endif
