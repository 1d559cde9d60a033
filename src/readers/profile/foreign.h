/* Opening the files that another process names. Any of this can block, so it is for helpers. */
#ifndef DRILLTOP_READERS_PROFILE_FOREIGN_H
#define DRILLTOP_READERS_PROFILE_FOREIGN_H

#include <sys/stat.h>
#include <sys/types.h>

#include "os/root.h"

/* A thread to look at the process through, as any may have ended. Failing that, the PID. */
pid_t foreign_thread(pid_t pid);

/* These return a descriptor for reading, or -1. Only a regular file is ever opened. */

/* Through a link of /proc's own, such as "/proc/812/exe". */
int foreign_open_link(const char *link, struct stat *status);
/* As the thread would see the path, but through no link at its end. With 0, as we see it. */
int foreign_open(pid_t tid, const char *path, struct stat *status);

#endif
