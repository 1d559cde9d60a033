/* The kernel's buffers for a profile, one for each CPU, read as one in the order of time. */
#ifndef DRILLTOP_READERS_PROFILE_BUFFERS_H
#define DRILLTOP_READERS_PROFILE_BUFFERS_H

#include <linux/perf_event.h>

#include "base/mem.h"

struct buffer {
	int cpu;
	int fd; /* of an event that counts nothing, and to which the others send their records */
	struct perf_event_mmap_page *control;
	uint64_t head, tail;
};

/* A zeroed one is closed. */
struct buffers {
	ARRAY(struct buffer) all;
	size_t size;    /* of each one's data */
	bool were_full; /* so records may have been lost */
	uint64_t *copy; /* of a record that wraps around its buffer's end */
};

/* Takes `size` for each CPU of a list such as "0-7", or as much as may be locked. 0 or an errno. */
int buffers_open(struct buffers *buffers, const char *cpus, size_t size);
void buffers_close(struct buffers *buffers);

/* Returns when one is filling up, after `timeout` milliseconds, or when `wake_fd` is readable. */
void buffers_wait(const struct buffers *buffers, int timeout, int wake_fd);
/* Gives each record from before this call to `take`, until that returns false. */
void buffers_read(struct buffers *buffers,
		  bool (*take)(void *context, const uint64_t *words, size_t count), void *context);

/* An event of the kind that can send its records to a buffer. It still needs its `config`. */
struct perf_event_attr buffers_event(void);
/* perf_event_open(2). Returns a descriptor, or a negated errno value. */
int buffers_open_event(struct perf_event_attr *event, pid_t pid, int cpu, unsigned long flags);

#endif
