/* The list of a process's threads. Each function keeps what is known of those that stay. */
#ifndef DRILLTOP_READERS_TASK_THREAD_LIST_H
#define DRILLTOP_READERS_TASK_THREAD_LIST_H

#include "readers/task/task.h"

enum thread_counter { SUM_WAIT, SUM_FORCED, SUM_VOLUNTARY, SUM_COUNT };

struct thread {
	pid_t tid;
	uint32_t slot; /* NONE while it has no row */
	int64_t start;
	const struct task_record *record; /* what the iterator said in this sample, or NULL */
	uint64_t digest;                  /* of the last record */
	uint64_t cpu_time;
	uint64_t counted[SUM_COUNT]; /* how much of each counter is in its process's sum */
	uint32_t read_in;            /* the frame of its last probe; 0 if it is new */
	bool active;                 /* that probe had moved */
};

/* False, with nothing changed, unless the iterator has described every thread in this sample. */
bool thread_list_from_records(struct tasks *tasks, struct process *process);
/* Returns 0 or an errno value. */
int thread_list_from_files(struct tasks *tasks, struct process *process);
void thread_drop_row(struct tasks *tasks, struct thread *thread);

#endif
