/*
 * The filesystem reader.
 *
 *	mountinfo.c	one namespace's mounts
 *	list.c		those of the host and its containers, with each filesystem once
 *	ask.c		statfs, on a helper where it could block
 *	space.c		when to ask, and what the answers mean
 *	trend.c		how fast one is filling
 *	rows.c		the `fs` table
 *	files.c		the open files, on suspicion
 *	mapped.c	deleted files that only a mapping holds
 *	loops.c		and those that a loop device does
 *	creators.c	who makes the files, where inodes are short
 *	sums.c		who writes to them, and who holds deleted ones
 *	open_file.c	what one descriptor leads to
 *	measure.c	the same for many, on a helper
 *	waiters.c	who is stuck on one that hangs
 *	errors.c	whether one is damaged
 *	tree.c		all that in a capture
 */
#ifndef DRILLTOP_READERS_FS_FS_H
#define DRILLTOP_READERS_FS_FS_H

#include "model/reader.h"
#include "readers/fs/ask.h"
#include "readers/fs/creators.h"
#include "readers/fs/trend.h"

extern const struct reader fs_reader;
extern const struct outline fs_outline[];

/* The processes that wait for a mount. */
struct waiters {
	uint64_t count, lowest; /* the second is a PID; both may be MISSING */
};

struct filesystem {
	struct mount mount; /* the one that it goes by; `readonly` holds for them all */
	char *name;         /* its key */
	char *container;    /* whose own it is, or NULL */
	pid_t pid;          /* through which it is reached; 0 for this process */
	char disk[32];
	uint32_t slot; /* NONE while it has no row */
	bool relisted; /* any of the above may have changed in this sample */
	uint64_t twin; /* the device of the one whose space it only repeats, or 0 */

	struct slow_read *read;
	const struct question *out; /* the one that has yet to be answered */
	struct space space;
	bool answered;      /* ever */
	bool news;          /* in this sample */
	bool moving;        /* so fast, at the last reading, that it is read at each sample */
	int64_t read_at;    /* of `space` */
	int64_t failing_at; /* since when it has had no good answer; 0 if it has one */
	int64_t hung;       /* for how long that is */
	struct waiters waiters;
	struct trend trend;
	struct creators *creators; /* NULL unless it is short of inodes */
};

/* The mounts that the host, or one container, sees. */
struct mount_view {
	uint64_t row_id; /* of the container */
	char *container;
	pid_t pid;
	uint64_t text_key; /* stands for its mountinfo */
	uint32_t found_in; /* a frame */
	struct mount_list mounts;
};

enum fs_group { FS_ID, FS_SPACE, FS_TREND, FS_HEALTH, FS_FILES, FS_ERRORS, FS_GROUPS };

struct filesystems {
	const struct sample *sample;
	struct group_ref groups[FS_GROUPS];

	/* list.c */
	ARRAY(struct filesystem *) all;
	struct map by_device, by_mount; /* positions in `all` */
	struct map by_foreign_mount;    /* the same, for other namespaces' mounts */
	struct mount_view host;
	ARRAY(struct mount_view) containers;
	int changes_fd; /* the host's mountinfo, or -1 */

	/* space.c */
	struct slow_pool *pool;
	size_t next_glance;

	/* files.c */
	struct files *files; /* NULL while none are looked for */

	/* waiters.c */
	struct slow_read *waiter_search;
	int64_t waiters_at, waiters_due;
};

/* list.c. Returns 0, or the errno value with which the host's mounts could not be read. */
int list_update(struct filesystems *state);
/* Lists the mounts of the host and of these processes, for a capture. */
void list_for_processes(struct filesystems *state, const pid_t *pids, size_t count);
/* The process whose mounts are the host's; 0 for this one. */
pid_t list_host_pid(const struct root *root);
/* Writes it into ROOT_PATH_SIZE bytes, and returns them. */
const char *list_mountinfo_path(char *path, const struct root *root, pid_t pid);
/* NULL if it is not listed. */
struct filesystem *list_find(const struct filesystems *state, uint64_t device);
/* Where in `all` a process's file is, by its device or else by its mount; or NONE. */
uint32_t list_position_of(struct filesystems *state, pid_t pid, uint64_t device, uint64_t mount);
void list_free(struct filesystems *state);

/* space.c: `patience` is how long to wait for those that are slow to answer. */
void space_update(struct filesystems *state, int64_t patience);
void space_note(struct filesystem *fs, struct space space, int64_t at);
/* Whether an errno value says that its server or daemon is gone. */
bool space_is_dead(int problem);
/* Whether it is so full, or filling so fast, that the reason is worth looking for. */
bool space_is_short(const struct filesystem *fs);
bool space_is_short_of_inodes(const struct filesystem *fs);
/* In nanoseconds; MISSING unless it is filling. */
uint64_t space_time_left(const struct filesystem *fs);

/* rows.c */
void fs_rows_declare(struct schema *schema);
void fs_rows_bind(struct filesystems *state, struct store *store);
void fs_rows_update(struct filesystems *state);
void fs_rows_drop(const struct filesystems *state, struct filesystem *fs);

/* sums.c */
extern const struct group_spec files_group;

/* files.c */
void files_update(struct filesystems *state);
/* Whether procfs leaves other users' processes out, so that they cannot even be counted. */
bool files_holders_are_hidden(const struct root *root);
void files_stop(struct filesystems *state);

/* errors.c */
extern const struct group_spec errors_group;
void errors_update(const struct filesystems *state);
void errors_capture(struct capture *capture, const struct filesystem *fs);

/* waiters.c */
void waiters_update(struct filesystems *state);

/* tree.c */
#define TREE_FOLDER "fs" /* in a process's directory */
#define TREE_NO_PATH "/" /* what is left of a path that is not given */
void tree_read_answers(struct filesystems *state);
/* How many processes its maker could not search for open files; or MISSING. */
uint64_t tree_unsearched(const struct root *root);
void tree_capture(struct capture *capture);

#endif
