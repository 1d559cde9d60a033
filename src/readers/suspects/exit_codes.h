/*
 * How a process ended that is no child of ours, without BPF. Since Linux 6.15 its pidfd tells
 * anyone. Before that, the process connector tells root, and since Linux 6.6 anyone, but only
 * outside containers.
 */
#ifndef DRILLTOP_READERS_SUSPECTS_EXIT_CODES_H
#define DRILLTOP_READERS_SUSPECTS_EXIT_CODES_H

#include <sys/types.h>

#include "base/map.h"

/* Codes are as wait() gives them, or this. */
enum { EXIT_CODE_UNKNOWN = -1 };

/* A zeroed one tells nothing; its owner closes it. */
struct exit_codes {
	bool by_pidfd, by_connector;
	int connector;
	struct map failed, failed_before; /* by PID, in this interval and the one before */
};

void exit_codes_open(struct exit_codes *codes);
/* Call it in each sample. */
void exit_codes_update(struct exit_codes *codes);
void exit_codes_close(struct exit_codes *codes);

/* Of a process that has been reaped. `pidfd` may be -1. */
int exit_code_of_pidfd(int pidfd);
/* The same from the connector, which is asked only for failures. */
int exit_codes_find(const struct exit_codes *codes, pid_t pid);

#endif
