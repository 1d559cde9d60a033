/*
 * Asks the kernel for every process at once, through the BPF program in readers/bpf/tasks.bpf.c.
 * It stands in for listing /proc, the CPU clocks, and each process's stat, statm and io.
 */
#ifndef DRILLTOP_READERS_PROCFS_TASK_ITERATOR_H
#define DRILLTOP_READERS_PROCFS_TASK_ITERATOR_H

#include <sys/types.h>

#include "os/root.h"
#include "os/taskstat.h"
#include "readers/bpf/tasks.h"

struct task_iterator;

/* NULL, with the reason, unless it loads and agrees with /proc about our own process. */
struct task_iterator *task_iterator_open(const struct root *root, bool forbidden,
					 struct error *why);
void task_iterator_close(struct task_iterator *iterator);

/* Has the next pass give a process SCRUTINY_EXACT. */
void task_iterator_watch(struct task_iterator *iterator, pid_t pid);
/* Has it describe every process, even those that seem not to have changed. */
void task_iterator_doubt_all(struct task_iterator *iterator);

/* Replaces the contents of `entries` with one for each process. */
bool task_iterator_run(struct task_iterator *iterator, enum task_scrutiny scrutiny,
		       struct buf *entries);
/* The entry at offset `*at`, which moves to the next; NULL at the end. */
const struct task_entry *task_iterator_next(const struct buf *entries, size_t *at);

/*
 * What stat would say, but for the long names of kernel threads. `user` and `kernel` are the ticks
 * that were last stored for the process, or MISSING. The name points into the record.
 */
void task_record_to_stat(const struct task_record *record, uint64_t page_kib, uint64_t user,
			 uint64_t kernel, struct taskstat *stat);

#endif
