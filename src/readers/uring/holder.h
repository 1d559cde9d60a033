/* The processes that hold rings or counter blocks. A zeroed list is empty; its owner frees it. */
#ifndef DRILLTOP_READERS_URING_HOLDER_H
#define DRILLTOP_READERS_URING_HOLDER_H

#include "readers/uring/finder.h"
#include "readers/uring/iothreads.h"
#include "readers/uring/origin.h"

/* One for each ring or block, however many descriptors the process has of it. */
struct holding {
	struct find find;
	uint64_t key; /* the same in every holder: the inode, or what stands for one */
	bool mapped;  /* as of the last look at the mappings */
};

struct holder {
	uint32_t slot; /* in the census */
	pid_t pid;
	pid_t via;       /* the thread whose fd/ is read */
	pid_t inner_pid; /* in its own PID namespace; 0 until someone needs it */
	int64_t start, thread_count;
	char *comm;
	bool ran;         /* since the frame before */
	bool searching;   /* a descriptor may yet be found for what is only known to be mapped */
	uint32_t workers; /* read from its blocks in this frame */
	ARRAY(struct holding) holdings;
	struct iothreads iothreads;
};

struct holders {
	ARRAY(struct holder *) all; /* oldest first, after holders_settle() */
	struct map index_of;        /* by slot */
	bool unsorted;
	struct buf text;
};

/* NULL if that process holds nothing. */
struct holder *holders_find(const struct holders *holders, uint32_t slot);
/* Notes what a process was found to hold, and says whether that is news. */
bool holders_note(struct holders *holders, const struct root *root, uint32_t slot, pid_t pid,
		  const struct find *find);
/* Drops those that hold nothing any more, and puts the rest in order. */
void holders_settle(struct holders *holders);
void holders_free(struct holders *holders);

/* For one that ran. Forgets the descriptors that it has closed, and says whether there were any. */
bool holder_refresh(struct holders *holders, struct holder *holder, struct finder *finder);
/* Forgets what has no descriptor and is not mapped either. */
void holder_drop_unmapped(struct holder *holder);
bool holder_lacks_descriptor(const struct holder *holder);
uint32_t holder_origin(const struct holder *holder, struct origins *origins);

#endif
