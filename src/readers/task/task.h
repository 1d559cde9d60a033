/*
 * Processes and threads. Reading a process's files costs ten times as much as asking for its CPU
 * clock, so the clock is the probe of model/freshness.h. With privilege, a BPF iterator does the
 * probing, and gives most of what the files would.
 *
 *	sample.c	one sample, and which groups of which process it reads: start here
 *	find.c		which processes there are, and which of them have run
 *	newcomers.c	where new ones are, without a list of /proc
 *	iterator.c	the BPF iterator
 *	files.c		reads their files, and keeps open those that every sample reads
 *	locked.c	reads those that wait for a process's memory lock, as in mapped.c
 *	fields.c	the `task` table, and how each group is stored
 *	io.c		its storage I/O, apart from its children's
 *	handles.c	counts their descriptors
 *	machine.c	what this machine is too small for, and so cannot be true
 *	details.c	what a process's page adds, with rlimits.c
 *	holders.c	what more is read of whom while memory is short
 *	owners.c	whose each task is
 *	threads.c	which threads are read, and the task counters that are sums over them
 *	thread_list.c	which threads a process has
 *	thread_fields.c	the `thread` table
 *	tickless.c	keeps clocks moving on CPUs without ticks
 *	capture.c	copies the files into a tree
 */
#ifndef DRILLTOP_READERS_TASK_TASK_H
#define DRILLTOP_READERS_TASK_TASK_H

#include "model/cpu_bound.h"
#include "model/freshness.h"
#include "os/slow_pass.h"
#include "os/users.h"
#include "readers/host/procfs.h"
#include "readers/task/holders.h"
#include "readers/task/iterator.h"
#include "readers/task/locked.h"

enum {
	PID_LIMIT = 1 << 22,
	/* Above this many processes, the first screen does not wait for REACH_LATER. */
	CROWD = 2000,
};

enum task_group {
	TASK_ID,
	TASK_STAT,
	TASK_CPU,
	TASK_OWNER,
	TASK_CMDLINE,
	TASK_MEMORY,
	TASK_STATUS,
	TASK_PSS,
	TASK_IO,
	TASK_HANDLES,
	TASK_WAIT,
	TASK_SWITCHES,
	TASK_CENSUS, /* these three are of `system` */
	TASK_METHOD,
	TASK_STATES,
};

#define BIT(group) (1U << (group))
/* Every row has these, which are read together. */
#define TASK_BASICS (BIT(TASK_ID) | BIT(TASK_STAT) | BIT(TASK_CPU))
/* What only a process itself can change, so not while it does not run. */
#define TASK_OWN (BIT(TASK_ID) | BIT(TASK_CPU) | BIT(TASK_OWNER) | BIT(TASK_CMDLINE) | BIT(TASK_IO))
/* What seldom changes without a new name, and so does not follow the probe. */
#define TASK_ATTRIBUTES (BIT(TASK_OWNER) | BIT(TASK_CMDLINE))
/* What the iterator gives. */
#define TASK_RECORDED (TASK_BASICS | BIT(TASK_OWNER) | BIT(TASK_MEMORY) | BIT(TASK_IO))
/* What is added up from its threads. */
#define TASK_SUMMED (BIT(TASK_WAIT) | BIT(TASK_SWITCHES))

enum thread_group {
	THREAD_ID,
	THREAD_STAT,
	THREAD_CPU,
	THREAD_OWNER,
	THREAD_SWITCHES,
	THREAD_MEMORY,
	THREAD_CMDLINE,
	THREAD_GROUPS
};

/* The first fields of the group `stat`, in both tables. */
enum { COMM, STATE, PRIO, NICE, START, KTHREAD, LAST_CPU, TIME_USER, TIME_KERNEL, STAT_SHARED };
#define TICKS(name, heading, help) COUNTER(name, heading, UNIT_NS, help, .scale = NS_PER_TICK)

enum task_file {
	FILE_STAT,
	FILE_STATM,     /* pages mapped, and resident */
	FILE_IO,        /* bytes read, and written */
	FILE_STATUS,    /* forced switches, and voluntary ones */
	FILE_SCHEDSTAT, /* CPU time, and time spent waiting for a CPU */
};
/* So many of those stay open for a process that is read in sample after sample. */
#define FILES_KEPT (FILE_IO + 1)

struct pid_list {
	pid_t *at;
	size_t count, cap;
};

/* Small, since every sample walks over all of them. The masks are of enum task_group. */
struct process {
	pid_t pid;           /* 0 in a free slot */
	int fds[FILES_KEPT]; /* plus one */
	int64_t start;
	uint64_t clock;
	int64_t probed_at, probed_before;
	const struct task_record *record; /* what the iterator said in this sample, or NULL */
	struct thread_list *thread_list;  /* while its threads are wanted */
	uint64_t io_of_ended_threads[2];  /* as far as it is known: read, and written */
	uint32_t children_faults; /* every child has some, so they show when one is reaped */
	uint32_t rough_rss;       /* as stat has it */
	uint32_t threads;
	uint32_t found_in;   /* the last frame in which a list or the iterator had it */
	uint32_t planned_in; /* in which `due` was worked out */
	uint32_t ran_in;     /* in which its clock had moved */
	uint32_t shown_in;   /* in which it, or a thread of it, was on the screen */
	uint32_t busy_until; /* a frame */
	uint16_t held;       /* the groups that its row has */
	uint16_t due;        /* those that this sample has yet to read */
	uint16_t outdated;   /* those that it may have changed, since it ran */
	char state;
	bool fds_used;       /* since it was last planned */
	bool stalled;        /* a file has given no answer since then */
	bool has_reaped;     /* a child, since its I/O was read */
	bool family_changed; /* a child has come or gone since its PSS was read */
};

struct tasks {
	const struct sample *sample;
	struct buf text; /* scratch, as is `listed` */
	struct pid_list listed;
	struct table *table;
	const struct group_ref *task; /* by enum task_group */
	struct group_ref thread[THREAD_GROUPS];
	ARRAY(struct process) processes; /* by slot */
	struct map slot_of;              /* by PID */
	uint32_t samples;
	pid_t own_pid;
	bool probing; /* the PIDs are those of our system calls, so their clocks can be asked */

	/* sample.c: this sample's demand, as masks of enum task_group and enum thread_group */
	uint32_t task_groups[REACH_COUNT], thread_groups[REACH_COUNT];
	uint32_t watched, watched_if_shown, threads_watched;
	bool only_pids;
	uint32_t catch_up; /* how many more rows may get REACH_LATER for the first time */
	struct holder_plan holders;
	struct locked_reads locked;

	/* find.c */
	bool must_list;
	struct task_iterator *iterator;
	const struct root *iterator_root; /* once a sample could have used it */
	bool iterator_tried;
	bool iterating; /* in this sample */

	/* newcomers.c */
	uint64_t last_pid, last_pid_before, forks;
	bool loadavg_is_real;

	/* machine.c; the first two are MISSING where they are not known */
	uint64_t cpus, memory_kib, page_kib;

	struct users users;
	struct map thread_index; /* in its process's list, by PID and TID */
	int fd_ceiling;          /* no descriptor this high is kept open */
	bool has_schedstat;      /* some thread's has held more than zeros */
	bool fd_size_is_count;   /* see handles.c */
	struct tickless *tickless;
};

static inline uint32_t tasks_frame(const struct tasks *tasks)
{
	return tasks->table->store->frame;
}

static inline bool row_is_new(const struct table *table, uint32_t slot)
{
	return table->rows[slot].birth != BORN_EARLIER;
}

static inline enum status task_status(const struct group_ref *group, uint32_t slot)
{
	return table_status(group->table, slot, group->index);
}

/* When a value was read: by the iterator if there is a record, or else just now. */
static inline int64_t task_time(const struct tasks *tasks, const struct task_record *record)
{
	return record ? (int64_t)record->entry.time : sample_time(tasks->sample);
}

/* sample.c */
void tasks_take_sample(void *state, const struct sample *sample, const struct group_ref *groups,
		       struct buf *text);
void tasks_close(void *state);

/* find.c */
/* Gives each new process a row, and takes in what the iterator says. */
void tasks_find(struct tasks *tasks);
/* Tries once, and only if a sample could have used it. */
void tasks_load_iterator(void *state);
/* Marks the process if it has run. If it has gone, removes it and returns false. */
bool process_probe(struct tasks *tasks, uint32_t slot);
void process_note_clock(struct tasks *tasks, uint32_t slot, uint64_t clock, int64_t time);
/* Gives a new slot to the next owner of the PID, which takes over the probe and reads everything.
 */
uint32_t process_replace(struct tasks *tasks, uint32_t slot);
/* The slot of that PID, which is added if it is new; NONE if only other PIDs are wanted. */
uint32_t process_find(struct tasks *tasks, pid_t pid);
void process_remove(struct tasks *tasks, uint32_t slot);

/* newcomers.c */
/* Call at every sample. False if the PIDs of new processes may lie outside this range. */
bool newcomers_range(struct tasks *tasks, pid_t *first, pid_t *last);
bool newcomers_are_a_crowd(struct tasks *tasks);

/* files.c. A `tid` of 0 means the process itself, and `record` may be NULL. */
/* Into `tasks->text`. For stat and io, the pass may begin again: see os/slow_pass.h. */
int task_file_read(struct tasks *tasks, struct process *process, pid_t tid, enum task_file file);
void task_files_close(int *kept, size_t count);
int task_fd_ceiling(const struct store *store);
/* The name points into the record or `tasks->text`. On failure, the start is STAT_ABSENT. */
int task_read_stat(struct tasks *tasks, struct process *process, pid_t tid,
		   const struct task_record *record, struct taskstat *stat);
/* The two numbers that enum task_file names, from the record if there is one. */
int task_read_pair(struct tasks *tasks, struct process *process, pid_t tid,
		   const struct task_record *record, enum task_file file, uint64_t pair[2]);
/* The first `count` numbers after a label of its status. */
int task_read_status(struct tasks *tasks, struct process *process, pid_t tid, const char *label,
		     uint64_t *numbers, size_t count);
/* The threads of `pid`; or with 0, the processes. */
int task_list(const struct root *root, pid_t pid, struct pid_list *list);
/* Whether a failed read means that the task has ended. In a tree, only the file is missing. */
bool task_is_gone(const struct tasks *tasks, int problem);

/* mapped.c */
extern const struct locked_file cmdline_file, pss_file;
/* The kernel walks every page for a PSS, so that has two probes of its own, and not the clock. */
bool pss_rss_has_moved(const struct tasks *tasks, uint32_t slot);
/* For a process that has come or gone, and so has changed its parent's share of their pages. */
void pss_tell_parent(struct tasks *tasks, uint32_t child);

/* fields.c */
/* How the row of a task that started at this tick is born. */
enum birth task_birth(const struct tasks *tasks, int64_t start);
/* Stores a read that gives one group's values, or else its failure. */
void task_put(const struct group_ref *group, uint32_t slot, int problem, int64_t time,
	      const uint64_t *values);
/* Takes groups from a row. `mask` has a bit for each, by its place in `all`. */
void task_drop_groups(const struct group_ref *all, uint32_t slot, uint32_t mask);
/* For a process or a thread. `values` has those of the fields after STAT_SHARED. */
void task_put_stat(const struct tasks *tasks, const struct group_ref *group, uint32_t slot,
		   int64_t time, struct taskstat *stat, uint64_t *values);
/* `problem` is that of reading `stat`. */
void task_put_basics(struct tasks *tasks, uint32_t slot, struct taskstat *stat, int problem);
/* Reads and stores one of the others, up to TASK_HANDLES. */
void task_read_group(struct tasks *tasks, uint32_t slot, enum task_group which);
void task_put_census(const struct tasks *tasks);

/* io.c */
void task_read_io(struct tasks *tasks, uint32_t slot);

/* handles.c */
void handles_begin(struct tasks *tasks); /* once, in the first sample */
int handles_count(const struct tasks *tasks, const struct process *process, uint64_t *open);
/* The freshness rule, for a count that is not watched. */
bool handles_are_due(const struct tasks *tasks, uint32_t slot);
void handles_capture(struct capture *capture, pid_t pid);

/* machine.c */
void machine_measure(struct tasks *tasks);
/* From the pages of statm; MISSING if that cannot be true. */
uint64_t machine_resident_kib(const struct tasks *tasks, uint64_t mapped, uint64_t resident);

/* owners.c */
extern const struct field_spec owner_fields[2];
/* Stores `uid` and `user` of a thread, or with a `tid` of 0 of a process. `record` may be NULL. */
void owner_read(struct tasks *tasks, struct process *process, pid_t tid,
		const struct task_record *record, uint32_t slot);
/* Puts names in place of the numbers that have stood in for them. */
void owners_finish(struct tasks *tasks);

/* threads.c */
/* Brings up to date its threads' rows, with `groups`, and its own TASK_SUMMED groups. */
void threads_update(struct tasks *tasks, uint32_t slot, uint32_t groups);

/* thread_fields.c */
void thread_put_stat(const struct tasks *tasks, uint32_t slot, int64_t time, struct taskstat *stat);

/* tickless.c */
/* Call it before any clock is read. */
void tickless_update_clocks(struct tasks *tasks);
void tickless_close(struct tickless *tickless);

/* capture.c */
void task_capture(struct capture *capture);

#endif
