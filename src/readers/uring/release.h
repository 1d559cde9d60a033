/* How the kernel's io_uring differs from one release to another, where fdinfo does not show it. */
#ifndef DRILLTOP_READERS_URING_RELEASE_H
#define DRILLTOP_READERS_URING_RELEASE_H

#include "os/root.h"

struct uring_release {
	/* SqTotalTime is the poller's own. Before Linux 6.18 it is its whole process's system time.
	 */
	bool times_poller;
	/*
	 * To read a polled ring's fdinfo as its poller ends is a use-after-free in the kernel
	 * (CVE-2025-38106, mended by ac0b8b327a56). A process can be killed at any moment, so such
	 * a ring must never be read. False in a tree, which is only files.
	 */
	bool polled_is_unsafe;
};

struct uring_release uring_release_of(const struct root *root);

#endif
