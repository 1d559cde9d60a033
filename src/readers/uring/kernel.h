/*
 * The uring reader's view from the kernel's side, which needs no help from the programs watched.
 *
 *	search.c	joins the walk over descriptors, in readers/fds/
 *	finder.c	tells which ring or block a descriptor or a mapping is
 *	holder.c	keeps what was found, by process
 *	ring.c		the `ring` table; ring_read.c and fdinfo.c read one ring
 *	iothreads.c	the kernel's threads in a process
 *	release.c	what the kernel's version implies
 *	block.c		workers from counter blocks; block_file.c reads one block
 */
#ifndef DRILLTOP_READERS_URING_KERNEL_H
#define DRILLTOP_READERS_URING_KERNEL_H

#include "readers/uring/worker.h"

struct kernel;

void kernel_declare(struct schema *schema, const char *reader);
struct kernel *kernel_open(struct store *store, struct origins *origins, struct workers *workers);
void kernel_sample(struct kernel *kernel, const struct sample *sample);
/* Once the tables are stored, says why rings may be missing from them. */
void kernel_explain(const struct kernel *kernel, const struct sample *sample);
void kernel_close(struct kernel *kernel);

#endif
