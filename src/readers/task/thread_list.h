/* The threads of one process, with what is known of each from earlier samples. */
#ifndef DRILLTOP_READERS_TASK_THREAD_LIST_H
#define DRILLTOP_READERS_TASK_THREAD_LIST_H

#include "readers/task/task.h"

enum thread_counter { SUM_WAIT, SUM_FORCED, SUM_VOLUNTARY, SUM_COUNT };

struct thread {
	pid_t tid;
	uint32_t slot; /* NONE while it has no row */
	int64_t start;
	const struct task_record *record; /* what the iterator said in this sample, or NULL */
	uint64_t cpu_time;
	uint64_t counts[SUM_COUNT]; /* or MISSING */
	uint32_t found_in;          /* the last frame in which a list or the iterator had it */
	uint32_t read_in;           /* the frame of its last probe; 0 if it is new */
	int fds[2];                 /* of its stat and schedstat, plus one, while it is active */
	bool active;                /* that probe had moved */
	bool ran_since_owner;       /* was read; only it can change that */
};

struct thread_list {
	struct thread *at;
	size_t count, cap;
	uint32_t updated_in;       /* a frame */
	uint32_t held;             /* the groups that their rows have */
	uint32_t summed;           /* those of the process that they have been read for */
	uint64_t ended[SUM_COUNT]; /* the counts of the threads that have left the list */
	bool counted[SUM_COUNT];   /* for some thread */
	uint64_t unlisted_time;    /* the process's clock less theirs, when all were last read */
};

/* The process's list, which starts empty. */
struct thread_list *thread_list_of(struct process *process);
/* NULL if it is not in the list. */
struct thread *thread_known(const struct tasks *tasks, const struct process *process, pid_t tid);
/* Notes that the thread is there in this sample, and adds it if it is new. */
struct thread *thread_found(struct tasks *tasks, struct process *process, pid_t tid);
/* Lists them, unless all have been found, and drops the rest. Returns 0 or an errno value. */
int thread_list_update(struct tasks *tasks, struct process *process, bool all_found);
/* With their rows. The process may have no list. */
void thread_list_free(struct tasks *tasks, struct process *process);
void thread_drop_row(struct tasks *tasks, struct thread *thread);

#endif
