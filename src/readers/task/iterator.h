/*
 * Asks the kernel for every process at once, through the BPF program in readers/bpf/tasks.bpf.c.
 * It stands in for listing /proc, the CPU clocks, and the files stat, statm, io and schedstat.
 */
#ifndef DRILLTOP_READERS_TASK_ITERATOR_H
#define DRILLTOP_READERS_TASK_ITERATOR_H

#include "os/root.h"
#include "os/taskstat.h"
#include "readers/bpf/tasks.h"

struct task_iterator {
	struct ebpf *ebpf;
	int link;
	struct tasks_shared *shared; /* what the next pass is to do */
	struct buf entries;          /* of the last: each process, and each thread asked for */
};

/* NULL, with the reason, unless it loads and agrees with /proc about our own process. */
struct task_iterator *task_iterator_open(const struct root *root, bool forbidden,
					 struct error *why);
void task_iterator_close(struct task_iterator *iterator);
bool task_iterator_run(struct task_iterator *iterator);
/* The entry at offset `*at`, which moves to the next; NULL at the end. */
const struct task_entry *task_iterator_next(const struct task_iterator *iterator, size_t *at);

/* What stat would say; the name points into the record. False for a name that only stat has. */
bool task_record_stat(const struct task_record *record, uint64_t page_kib, struct taskstat *stat);
/* The iterator and the kernel may divide CPU time differently. Lets neither part fall. */
void task_keep_times(uint64_t user_before, uint64_t kernel_before, struct taskstat *stat);

#endif
