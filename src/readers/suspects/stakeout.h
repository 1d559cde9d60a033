/*
 * A thread that watches one parent, and catches those of its children that live for only a
 * millisecond. While the newest child lives, it sleeps until that ends. While there is none, it has
 * to look again and again, with a short nap in between. Those naps are what it costs.
 */
#ifndef DRILLTOP_READERS_SUSPECTS_STAKEOUT_H
#define DRILLTOP_READERS_SUSPECTS_STAKEOUT_H

#include <sys/types.h>

#include "base/util.h"

/* A child that has been reaped. */
struct glimpse {
	pid_t pid;     /* 0 if the thread has given up */
	int code;      /* from exit_code_of_pidfd() */
	char comm[16]; /* empty unless it is known to be that of the program that it ran */
	uint32_t naps; /* since the glimpse before */
};

/*
 * The thread gives up after `patience` naps without a child. Returns a descriptor, or -1. Closing
 * that ends the thread.
 */
int stakeout_start(pid_t parent, const char *comm, uint32_t patience);
/* False if there is none yet. */
bool stakeout_next(int stakeout, struct glimpse *glimpse);

#endif
