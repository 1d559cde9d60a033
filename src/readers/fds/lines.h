/* Reads a file line by line in constant memory: a ring's fdinfo and `maps` can run to megabytes. */
#ifndef DRILLTOP_READERS_FDS_LINES_H
#define DRILLTOP_READERS_FDS_LINES_H

#include "os/root.h"

typedef void lines_visitor(void *context, char *line);

/*
 * Each visits the whole lines, without their newlines, and returns 0 or an errno value. A line
 * longer than a path can be is left out. An open file is read from its start.
 */
int lines_of_fd(int fd, lines_visitor *visit, void *context);
/*
 * For a list of the kernel's with short lines, which it hands out a page at a time. So a read of
 * much less is the last, and no other is made: that could search a whole table again. Nor is one
 * made once `visit` has set `*enough`, but the lines that have been read are visited.
 */
int lines_of_list(int fd, lines_visitor *visit, void *context, const bool *enough);

#endif
