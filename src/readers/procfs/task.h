/*
 * Processes and threads. Reading a process's files costs ten times as much as asking for its CPU
 * clock, so each sample probes every clock and reads only the processes that ran. With privilege,
 * a BPF iterator does the probing, and gives most of what the files would.
 *
 *	task_find.c	finds processes, and which of them have changed
 *	task_scan.c	decides what to read
 *	task_spare.c	and which reads it can do without
 *	task_stat.c	reads stat, which says whether a PID is still the same process
 *	task.c		the `task` table's fields, and how each group is read
 *	thread.c	the same for `thread`, and the task counters that are sums over threads
 *	task_files.c	reads the files, keeping those of busy processes open; captures them
 */
#ifndef DRILLTOP_READERS_PROCFS_TASK_H
#define DRILLTOP_READERS_PROCFS_TASK_H

#include <sys/stat.h>

#include "os/taskstat.h"
#include "os/users.h"
#include "readers/procfs/procfs.h"
#include "readers/procfs/task_iterator.h"

enum { PID_LIMIT = 1 << 22 };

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
	TASK_CENSUS, /* these two are of `system` */
	TASK_METHOD,
};

#define BIT(group) (1U << (group))
/* What only a process itself can change, so not while it does not run. */
#define TASK_OWN (BIT(TASK_ID) | BIT(TASK_CPU) | BIT(TASK_OWNER) | BIT(TASK_CMDLINE) | BIT(TASK_IO))
/* What the iterator gives. */
#define TASK_RECORDED \
	(BIT(TASK_ID) | BIT(TASK_STAT) | BIT(TASK_CPU) | BIT(TASK_OWNER) | BIT(TASK_MEMORY) | \
	 BIT(TASK_IO))
/* What seldom changes without a trace in stat. */
#define TASK_PATIENT (BIT(TASK_OWNER) | BIT(TASK_CMDLINE) | BIT(TASK_MEMORY))
/* What else reclaim can change. */
#define TASK_RECLAIMED (BIT(TASK_STATUS) | BIT(TASK_PSS))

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

/* The files worth keeping open come first. */
enum task_file {
	FILE_STAT,
	FILE_STATM,
	FILE_CMDLINE,
	FILE_IO,
	FILES_KEPT,
	FILE_STATUS = FILES_KEPT,
	FILE_SCHEDSTAT,
	FILE_SMAPS,
	FILE_COUNT,
};

/* Directories whose status says something: the process's user, and how many files it has open. */
enum task_directory { DIRECTORY_OWN = FILES_KEPT, DIRECTORY_HANDLES, DESCRIPTORS_KEPT };

enum thread_counter { SUM_WAIT, SUM_FORCED, SUM_VOLUNTARY, SUM_COUNT };

struct thread {
	pid_t tid;
	uint32_t slot; /* NONE while it has no row */
	int64_t start;
	uint64_t counted[SUM_COUNT]; /* how much of each counter is in its process's sum */
};

/* What only a few processes need at any time. */
struct process_extra {
	int fds[DESCRIPTORS_KEPT];    /* plus one */
	uint64_t stat_digest;         /* of the text that its row is from, or 0 */
	ARRAY(struct thread) threads; /* by TID */
};

/* Small, since every sample walks over all of them. */
struct process {
	pid_t pid; /* 0 in a free slot */
	pid_t ppid;
	int64_t start;
	uint64_t clock;
	int64_t probed_at, probed_before;
	struct process_extra *extra;
	uint32_t threads;
	uint32_t rough_rss;  /* stat's, which is only good for seeing that something changed */
	uint32_t ran_in;     /* the last frame in which its clock had moved */
	uint32_t busy_until; /* a frame */
	uint32_t listed_in, shown_in;
	uint32_t record; /* its offset among the iterator's entries plus one, until it is used */
	uint16_t held;   /* the groups that it has been read for */
	uint8_t thread_held; /* the same for its threads' rows */
	uint8_t put_off;     /* those of TASK_PATIENT that it has not been read for since it ran */
	int8_t prio;
	char state;
	bool keep_open : 1;
	bool look : 1;     /* it may have changed without running, so read it in this sample */
	bool retitles : 1; /* it has changed its command line and kept its name */
};

/* What the parts above work with. All but the caches are set at each sample. */
struct task_context {
	const struct sample *sample;
	const struct group_ref *task; /* by enum task_group */
	struct group_ref thread[THREAD_GROUPS];
	struct buf *text;
	struct users users;
	uint64_t page_kib;
	uid_t own_uid;
	size_t fds_kept, fd_limit;
	int fd_ceiling; /* other readers keep files too, and a high number shows that few are left
			 */
	bool keep_every_stat; /* each takes 5 kB of the kernel's memory, and saves half of a read */
	bool has_schedstat;   /* some thread's has held more than zeros */
	bool counts_handles;  /* the size of fd/ is their number, as it is since Linux 6.2 */
	ARRAY(uint64_t) tids;
};

/* task_scan.c */
void task_scan_sample(void *state, const struct sample *sample, const struct group_ref *groups,
		      struct buf *text);
void task_scan_rest(void *state);
void task_scan_close(void *state);

/* task.c */
void task_put_stat(struct task_context *context, struct process *process, uint32_t slot,
		   const struct taskstat *stat);
void task_put_parent(struct task_context *context, struct process *process, uint32_t slot,
		     const struct taskstat *stat);
/* `slot` is the row that the process has had so far, or NONE. */
void task_stat_from_record(const struct task_context *context, const struct task_record *record,
			   uint32_t slot, struct taskstat *stat);
/* The kernel does not know how the iterator divided the CPU time. Lets neither part fall. */
void task_keep_times(const struct task_context *context, uint32_t slot, struct taskstat *stat);
/* Whether this sample's stat shows a page fault, another size or another name. */
bool task_was_reshaped(const struct task_context *context, uint32_t slot);
/* Reads any of the groups after TASK_CPU. `record` may be NULL. */
void task_read_groups(struct task_context *context, struct process *process, uint32_t slot,
		      uint32_t wanted, const struct task_record *record);
/* Stores `uid` and `user`, for a process or, if `tid` is not 0, a thread. */
void task_read_owner(struct task_context *context, struct process *process, pid_t tid,
		     const struct group_ref *group, uint32_t slot);
void task_put_census(const struct task_context *context, uint64_t tasks, uint64_t threads,
		     uint64_t running);
void task_put_method(const struct task_context *context, const char *method);

/* thread.c */
void thread_bind(struct task_context *context);
/* Reads a process's threads: the groups `wanted` into their rows, and `sums` into the process's
 * own. */
void thread_read_all(struct task_context *context, struct process *process, uint32_t slot,
		     uint32_t wanted, uint32_t sums);
void thread_drop_rows(struct task_context *context, struct process *process);
/* How many of its threads are known to be runnable. */
uint32_t thread_count_runnable(const struct task_context *context, const struct process *process);

/* task_files.c */
/* Reads a file of a process, or of its thread `tid` if that is not 0, into `context->text`. */
int task_file_read(struct task_context *context, struct process *process, pid_t tid,
		   enum task_file file);
/* False unless its files are kept open: a look by name then costs less than opening first. */
bool task_directory_status(struct task_context *context, struct process *process,
			   enum task_directory which, struct stat *status);
void task_files_close(struct task_context *context, struct process *process);
/* Whether a failed read means that the task has ended. In a tree, only the file is missing. */
bool task_is_gone(const struct task_context *context, int problem);
/* How the row of a task that started at this tick is born. */
enum birth task_birth(const struct task_context *context, int64_t start);
int task_count_handles(const struct root *root, pid_t pid, uint64_t *count);
struct process_extra *task_extra(struct process *process);
/* The PID that a directory in /proc is named after, or 0. */
pid_t task_pid_of(const char *name);
void task_capture(struct capture *capture);

#endif
