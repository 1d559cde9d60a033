/* For rules about disks: how the names of block devices relate, and what lies on which. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_DISK_H
#define DRILLTOP_FINDINGS_RULES_COMMON_DISK_H

#include "findings/look.h"

/* The inputs of the functions below. */
#define DISK_INPUTS "disk/name fs/disk fs/disk.under"

/* The row of the disk that the kernel means by a device, a partition or an NVMe controller. */
struct place disk_named(const struct look *look, const char *name);
/* Whether the filesystem is on the disk, on a partition of it, or on a device stacked on those. */
bool disk_holds(const char *disk, struct place fs);

#endif
