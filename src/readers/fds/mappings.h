/*
 * The files that a process has mapped shared and writable, as rings and counter blocks are by their
 * users and not by monitors. The kernel takes the process's memory lock to tell, so this is a slow
 * read: see os/slow.h.
 */
#ifndef DRILLTOP_READERS_FDS_MAPPINGS_H
#define DRILLTOP_READERS_FDS_MAPPINGS_H

#include "os/slow.h"
#include "readers/fds/fd_dir.h"

extern const struct slow_kind mappings_kind;

/* Starts a read of that kind, if it can be started. `pid` may be any live thread of the process. */
void mappings_start(struct slow_read *read, const struct root *root, pid_t pid);
/* After SLOW_DONE. Returns how many mappings were read to find these. */
int mappings_visit(struct slow_read *read, open_file_visitor *visit, void *context);

#endif
