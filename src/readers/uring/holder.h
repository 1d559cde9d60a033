/* The processes that hold rings or counter blocks. A zeroed list is empty; its owner frees it. */
#ifndef DRILLTOP_READERS_URING_HOLDER_H
#define DRILLTOP_READERS_URING_HOLDER_H

#include "readers/fds/walk.h"
#include "readers/uring/finder.h"
#include "readers/uring/iothreads.h"
#include "readers/uring/origin.h"

/* One for each ring or block, however many descriptors the process has of it. */
struct holding {
	struct find find;
	uint64_t key; /* the same in every holder: the inode, or what stands for one */
	bool mapped;  /* among the mappings that are being gone through */
};

struct holder {
	uint32_t slot; /* in the walk */
	pid_t pid;
	pid_t via;       /* the thread whose fd/ is read */
	pid_t inner_pid; /* in its own PID namespace; 0 until someone needs it */
	int64_t start, thread_count;
	char *comm;
	uint32_t ran_in;  /* the last frame before which it ran */
	bool searching;   /* a descriptor may yet be found for what is only known to be mapped */
	uint32_t workers; /* read from its blocks in this frame */
	ARRAY(struct holding) holdings;
	struct iothreads iothreads;
};

struct holders {
	ARRAY(struct holder *) all; /* oldest first, after holders_settle() */
	struct map index_of;        /* by slot */
	bool unsorted;
	struct finder finder;
	struct buf text;
};

/* Notes that a process holds a file which has the name of that kind. */
void holders_note(struct holders *holders, const struct fd_process *process, enum find_kind kind,
		  const struct open_file *file);
/* Drops those that hold nothing any more, and puts the rest in order. */
void holders_settle(struct holders *holders);
void holders_free(struct holders *holders);

/* The functions of a struct fd_client, whose context is the list. */
bool holders_recheck(void *context, const struct sample *sample, uint32_t slot);
void holders_drop_unmapped(void *holders, uint32_t slot);
void holders_forget(void *holders, uint32_t slot);

uint32_t holder_origin(const struct holder *holder, struct origins *origins);

#endif
