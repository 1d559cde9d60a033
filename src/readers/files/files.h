/*
 * The table `file`: what each process has open. It is read only while it is wanted.
 *
 *	files.c		the reader: which processes are read in a sample
 *	fields.c	the declarations, and a row's page
 *	process.c	reads one process, through
 *	listing.c	which goes through its descriptors, and
 *	mapped.c	the files that it has mapped
 *	details.c	what is behind one link; fdinfo.c parses a part of that
 *	rows.c		stores it
 *	relations.c	adds what comes from elsewhere: the process's name and owner, and from
 *	peers.c		the other end, and a socket's addresses
 */
#ifndef DRILLTOP_READERS_FILES_FILES_H
#define DRILLTOP_READERS_FILES_FILES_H

#include "model/freshness.h"
#include "readers/files/listing.h"
#include "readers/files/peers.h"

extern const struct reader files_reader;
extern const struct outline files_outline[];

/* The groups from FILES_PROGRAM up to FILES_PEER have copies of the fields of `task`. */
enum files_group {
	FILES_ID,
	FILES_STATE,
	FILES_PROGRAM,
	FILES_OWNER,
	FILES_CGROUP,
	FILES_CONTAINER,
	FILES_PEER,
	FILES_GROUPS
};

enum { ID_KEY, ID_PID, ID_FD, ID_HELD, ID_FIELDS };
enum {
	STATE_TYPE,
	STATE_PATH,
	STATE_MODE,
	STATE_POSITION,
	STATE_SIZE,
	STATE_DELETED,
	STATE_LOCK,
	STATE_DEVICE,
	STATE_INODE,
	STATE_AHEAD,
	STATE_STORED
};
enum { PEER_PID, PEER_COMM, PEER_ALL, PEER_FIELDS };

extern const struct group_spec files_groups[FILES_GROUPS];
void files_declare(struct schema *schema);

/* How a process holds a file. The last stands for whatever of that cannot be read. */
enum hold { HOLD_CWD, HOLD_ROOT, HOLD_EXE, HOLD_FD, HOLD_MAP, HOLD_UNKNOWN };

/* What a row's key says after the PID. */
struct place {
	enum hold hold;
	uint64_t number; /* a descriptor's, or the inode of a mapped file */
	uint64_t device; /* of a mapped file whose inode is another's too; else 0 */
};

enum { PROTOCOL_SIZE = 12 };

/* One for each slot of `file`. */
struct file_row {
	uint32_t task; /* its process's slot */
	struct place place;
	uint64_t identity;          /* of the file: another one in the same place is a new row */
	uint64_t target_key;        /* map_text_key() of its link */
	uint32_t read_in, shown_in; /* frames */
	uint32_t round;             /* of its process, in which it was last met */
	struct channel channel;
	bool is_channel;
	bool has_addresses;           /* its path says them */
	char protocol[PROTOCOL_SIZE]; /* of a socket, as in "netlink" */
};

/* One for each slot of `task`. */
struct file_process {
	uint64_t id; /* of its row there; 0 while its files are not wanted */
	pid_t pid, via;
	struct map slot_of; /* its rows, by place */
	uint32_t round;     /* counts the times that it has been read */
	int problem;        /* with its descriptors, the last time */
	bool is_zombie, is_due, are_maps_due, are_maps_late;
	bool is_awaited;        /* it has come into scope, and has yet to be read to the end */
	struct slow_read *maps; /* while they are being read, or have been late */
	uint64_t exe_key;       /* map_text_key() of its program's path */
};

/* The process that is being read, which can take more than one sample. */
struct file_reading {
	uint32_t task;  /* or NONE */
	enum hold next; /* of its own links */
	int problem;    /* with one of its descriptors */
	struct fd_listing listing;
};

struct files {
	struct group_ref groups[FILES_GROUPS];
	struct table *table;
	const struct table *tasks;
	ARRAY(struct file_row) rows;
	ARRAY(struct file_process) processes;
	struct file_reading reading;
	uint32_t cursor, maps_cursor; /* the processes that are next in line */
	struct peers *peers;
	struct buf target, text; /* scratch */

	/* In this sample. */
	const struct sample *sample; /* NULL while the table is not wanted */
	int64_t allowance;           /* how many more files may be read */
};

/* rows.c */

const char *file_hold_name(enum hold hold);
/* NONE if the process has no row in that place. */
uint32_t file_row_find(const struct files *files, uint32_t task, const struct place *place);
/* Whether that row, which may be NONE, has this file under this name. */
bool file_row_says(const struct files *files, uint32_t slot, const struct file_details *details,
		   const char *target);
/* Stores what has been read, at most once in a sample for each place. Returns the row's slot. */
uint32_t file_row_put(struct files *files, uint32_t task, const struct place *place,
		      const struct file_details *details, const char *target);
/* Adds or removes the one row that says why some of the process's files are not known. */
void file_row_set_unknown(struct files *files, uint32_t task);
void file_row_remove(struct files *files, uint32_t slot);
/* Removes the process's rows that `is_stale` picks; all of them, if that is NULL. */
void file_rows_remove(struct files *files, uint32_t task,
		      bool (*is_stale)(const struct files *, const struct file_row *));

/* process.c. The first two are for a pass of os/slow_pass.h. */

/* Goes on with `reading`, until it has ended or the allowance is spent. */
void file_process_read(struct files *files);
/* Reads one row again, unless this sample has. */
void file_process_refresh(struct files *files, uint32_t slot);
/* With a slow_wait() between them. */
void file_process_start_maps(struct files *files, uint32_t task);
void file_process_take_maps(struct files *files, uint32_t task);

/* relations.c */

void file_relations_put(struct files *files);

#endif
