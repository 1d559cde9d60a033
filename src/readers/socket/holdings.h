/* The inside of owners.h: owners.c keeps the sockets, and owners_search.c looks for them. */
#ifndef DRILLTOP_READERS_SOCKET_HOLDINGS_H
#define DRILLTOP_READERS_SOCKET_HOLDINGS_H

#include "readers/socket/owners.h"

/* A socket goes through these. A round is one pass over the processes. */
enum stage {
	STAGE_FREE,    /* the entry is unused */
	STAGE_WAITING, /* for the next round */
	STAGE_SOUGHT,  /* in this round */
	STAGE_FOUND,
	STAGE_SKIMMED, /* not among the first descriptors of any process */
	STAGE_DENIED,  /* not found, but some processes may not be searched */
	STAGE_ABSENT,
	STAGES,
};

/* One socket. */
struct holding {
	uint64_t inode, cgroup, netns;
	uint32_t absent_in;
	uint32_t task; /* once found */
	int fd;
	uint32_t checked_in; /* the frame in which that descriptor was last read */
	uint32_t insisted_in;
	uint16_t askers;
	uint8_t stage;
	bool is_doubted : 1; /* it is to be looked at again, in the next sample */
	bool was_missed : 1; /* by a round */
};

/* By slot of `task`. */
struct process_note {
	uint32_t ran_in;        /* a frame */
	uint32_t left_in;       /* the last in which an owner left that slot */
	uint32_t seen_whole_in; /* when the round began whose glance took in all its descriptors */
	uint32_t holdings : 31;
	uint32_t is_denied : 1; /* until it runs again */
};

struct candidate {
	uint64_t id; /* of its row */
	uint64_t start;
	uint32_t task;
	pid_t pid;
	bool is_likely; /* it shares a cgroup and a network namespace with what is sought */
	bool is_glance; /* only its first few unknown descriptors are read; it comes again for the
			   rest */
};

struct round {
	ARRAY(struct candidate) candidates; /* in the order of the search */
	size_t next;
	int next_fd;
	bool is_thorough;
	bool was_denied, was_cut_short; /* for any process */
	uint32_t began_in;
};

struct owners {
	struct processes processes;
	uid_t user;    /* ours */
	bool sees_all; /* we may inspect other users' processes */
	ARRAY(struct holding) holdings;
	ARRAY(uint32_t) free_handles;
	struct map by_inode, by_descriptor; /* handles */
	uint32_t counts[STAGES];
	ARRAY(struct process_note) notes;
	uint32_t followed_in, changed_in; /* frames */
	int64_t spent;                    /* in this sample, in descriptors */
	struct round round;
};

static inline uint64_t descriptor_key(uint32_t task, int fd)
{
	return (uint64_t)task << 32 | (uint32_t)fd;
}

void holdings_set_stage(struct owners *owners, struct holding *holding, enum stage stage);
void holdings_set_owner(struct owners *owners, struct holding *holding, uint32_t task, int fd);
/* The thread whose descriptors stand for those of the process. */
pid_t holdings_thread_of(const struct owners *owners, uint32_t task);

/* owners_search.c */
void holdings_search(struct owners *owners);

#endif
