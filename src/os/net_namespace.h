/* Telling which network namespace a process is in, as any user. */
#ifndef DRILLTOP_OS_NET_NAMESPACE_H
#define DRILLTOP_OS_NET_NAMESPACE_H

#include "os/capture.h"

/*
 * A number for the namespace of a process, or with the PID 0 of the thread that asks; 0 if there is
 * none. It is not the number that lsns shows, and a later namespace may get it again.
 */
uint64_t net_namespace_of(const struct root *root, uint64_t pid);
/* Makes net_namespace_of() give that number in the capture. */
void net_namespace_capture(struct capture *capture, uint64_t pid, uint64_t number);

#endif
