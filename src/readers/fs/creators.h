/*
 * Who makes the files on a filesystem that is short of inodes. A program that makes many has each
 * open for too short a time to be found, but since Linux 5.9 fanotify tells root of every one.
 */
#ifndef DRILLTOP_READERS_FS_CREATORS_H
#define DRILLTOP_READERS_FS_CREATORS_H

#include <sys/types.h>

#include "base/util.h"

struct creator {
	pid_t pid;
	int64_t files; /* that it was seen to make, less those that it removed */
};

struct creators;

/* One that was refused finds nobody. The path to the mount must not be able to block. */
struct creators *creators_watch(const char *mount);
/* Takes in what has happened since the last call. */
void creators_update(struct creators *creators);
/* The one that has made most of the files; or zeros. NULL is allowed, as in the next. */
struct creator creators_main(const struct creators *creators);
void creators_free(struct creators *creators);

#endif
