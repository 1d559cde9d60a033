#ifndef DRILLTOP_OS_DESCRIPTOR_H
#define DRILLTOP_OS_DESCRIPTOR_H

/*
 * Returns `fd`, which may be negative. A descriptor that a reader opens passes through here, so
 * that libdrilltop, which has its own version, can close it: see lib/ledger.h.
 */
int descriptor_opened(int fd);

#endif
