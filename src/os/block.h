/* How block devices are stacked, so that a byte can be counted at one layer. */
#ifndef DRILLTOP_OS_BLOCK_H
#define DRILLTOP_OS_BLOCK_H

#include "os/root.h"

/* Writes the path of a device's file in sysfs into ROOT_PATH_SIZE bytes, and returns it. */
const char *block_path(char *path, const char *name, const char *file);

/* The kernel's own number for a device, as BPF programs see it, or 0 if it is not known. */
uint64_t block_number(const struct root *root, const char *name);

bool block_has_slaves(const struct root *root, const char *name);
/* Whether it passes its I/O on to other devices or to a file, or keeps it in memory. */
bool block_is_virtual(const struct root *root, const char *name);
/* NVMe multipath lists "nvme0n1" and, below it, a hidden "nvme0c0n1" for each path. */
bool block_is_nvme_path(const char *name);

#endif
