/* The records of /dev/kmsg. In a tree that is a plain file, with the same lines. */
#ifndef DRILLTOP_READERS_LOG_KMSG_H
#define DRILLTOP_READERS_LOG_KMSG_H

#include "os/capture.h"

struct kmsg_record {
	uint64_t sequence;
	int64_t time;     /* after boot, and never later than now */
	int level;        /* as in <syslog.h> */
	bool from_kernel; /* and not written to the device by a program */
	const char *text; /* any bytes but NUL; valid until the next record */
};

typedef void kmsg_visitor(void *context, const struct kmsg_record *record);

/* A place in the log. A zeroed one is before the oldest record. */
struct kmsg {
	bool with_cmdline; /* or else command lines, which may hold secrets, are cut off */
	bool is_open;
	int fd;
	bool begun;
	uint64_t next; /* the sequence number that is due, once it has begun */
	uint64_t lost; /* records that the kernel overwrote before they were read */
	bool behind;   /* the last read stopped at its limit */
};

/* Visits up to `limit` new records. Returns 0 or an errno value; ENOENT if there is no log. */
int kmsg_read(struct kmsg *kmsg, const struct root *root, size_t limit, kmsg_visitor *visit,
	      void *context);
void kmsg_close(struct kmsg *kmsg);

/* More records than the largest logs hold, so that only a flood reaches it. */
enum { KMSG_WHOLE = 1 << 18 };

/* Leaves out the text of what programs wrote, and of what is only for debugging. */
void kmsg_capture(struct capture *capture);

#endif
