/*
 * Reading one ring without harming its program. The kernel prints every armed poll and overflowed
 * completion under the ring's lock, so reads are timed, and a ring that is slow gets rests. A
 * zeroed reader is ready; its owner closes it.
 */
#ifndef DRILLTOP_READERS_URING_RING_READ_H
#define DRILLTOP_READERS_URING_RING_READ_H

#include <sys/types.h>

#include "model/reader.h"
#include "readers/uring/fdinfo.h"

struct ring_reader {
	int kept_fd; /* plus one */
	pid_t pid;   /* what that is of */
	int fd;
	size_t size; /* the longest text that it has given */
	int64_t last_cost, rest_until;
	uint32_t streak; /* samples in a row in which it was read */
};

/* What the reads of one sample share. */
struct ring_reads {
	const struct sample *sample;
	int64_t waited;
	uint32_t fds_kept;
};

/* Whether to leave it alone in this sample. */
bool ring_read_rests(struct ring_reader *reader, const struct ring_reads *reads);
/*
 * Returns 0 or an errno value. It tries again for a while if the ring is locked. With `polled`,
 * the lack of a polling thread is also taken for that, as it is on Linux 6.12.
 */
int ring_read(struct ring_reader *reader, struct ring_reads *reads, pid_t pid, int fd, bool polled,
	      struct fdinfo *info);
void ring_read_close(struct ring_reader *reader, struct ring_reads *reads);

#endif
