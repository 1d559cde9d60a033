/* Which machine a root shows, and what time it is there. */
#ifndef DRILLTOP_OS_HOST_H
#define DRILLTOP_OS_HOST_H

#include "os/capture.h"

#define TIME_UNKNOWN INT64_C(-1)

/* Each is empty where it is not known. */
struct host {
	char name[72];
	char boot_id[40];
	char kernel[72];
};

struct moment {
	int64_t boot; /* nanoseconds since boot, or TIME_UNKNOWN */
	int64_t wall; /* nanoseconds since the epoch, or TIME_UNKNOWN */
};

void host_identify(const struct root *root, struct host *host);
/* Our clocks for a mounted procfs; a captured tree's own uptime and boot time otherwise. */
struct moment host_now(const struct root *root);
/* Copies what the two functions above read. */
void host_capture(struct capture *capture);

#endif
