/* A TCP socket that listens on ADDR:PORT, [ADDR]:PORT for IPv6, or :PORT for every address. */
#ifndef DRILLTOP_OS_LISTENER_H
#define DRILLTOP_OS_LISTENER_H

#include "base/buf.h"
#include "base/error.h"

struct listen_address {
	char host[256]; /* a number or a name; empty for every address */
	char port[8];   /* with 0, the kernel chooses */
};

bool listener_parse(const char *text, struct listen_address *address, struct error *error);
/* Returns a socket that does not block, or -1. */
int listener_open(const struct listen_address *address, struct error *error);
/* Appends where it listens, in the form that listener_parse() reads. */
void listener_put_address(struct buf *out, int fd);

#endif
