/*
 * The uring reader's view from the kernel's side, which needs no help from the programs watched.
 *
 *	census.c	tells which processes began, ran and ended
 *	search.c	decides which of them to look in, and for how long
 *	finder.c	looks in one process's descriptors and mappings
 *	holder.c	keeps what was found, by process
 *	ring.c		the `ring` table; ring_read.c and fdinfo.c read one ring
 *	iothreads.c	the kernel's threads in a process
 *	block.c		workers from counter blocks; block_file.c reads one block
 */
#ifndef DRILLTOP_READERS_URING_KERNEL_H
#define DRILLTOP_READERS_URING_KERNEL_H

#include "readers/uring/worker.h"

struct kernel;

void kernel_declare(struct schema *schema, const char *reader);
struct kernel *kernel_open(struct store *store, struct origins *origins, struct workers *workers);
void kernel_sample(struct kernel *kernel, const struct sample *sample);
/* Whether rings may be missing for want of being root. */
bool kernel_needs_root(const struct kernel *kernel, const struct sample *sample);
void kernel_close(struct kernel *kernel);
/* Of all descriptors and mappings, only rings and counter blocks are written down. */
void kernel_capture(struct capture *capture);

#endif
