/* What this process may do. */
#ifndef DRILLTOP_OS_CAPABILITY_H
#define DRILLTOP_OS_CAPABILITY_H

#include <linux/capability.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In its own user namespace. */
static inline bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[capability / 32].effective >> capability % 32 & 1;
}

#endif
