/*
 * Asks the kernel for every process at once, through the BPF program in readers/bpf/tasks.bpf.c.
 * It stands in for listing /proc, the CPU clocks, and the files stat, statm, io and schedstat.
 */
#ifndef DRILLTOP_READERS_TASK_ITERATOR_H
#define DRILLTOP_READERS_TASK_ITERATOR_H

#include <sys/types.h>

#include "os/root.h"
#include "os/taskstat.h"
#include "readers/bpf/tasks.h"

struct task_iterator;

/* NULL, with the reason, unless it loads and agrees with /proc about our own process. */
struct task_iterator *task_iterator_open(const struct root *root, bool forbidden,
					 struct error *why);
void task_iterator_close(struct task_iterator *iterator);

/* What the next pass is to do for one process, or for all: bits of enum task_request. */
void task_iterator_ask(struct task_iterator *iterator, pid_t pid, unsigned request);
void task_iterator_ask_all(struct task_iterator *iterator, unsigned request);
/* Has it describe every process, even those that seem not to have changed. */
void task_iterator_describe_all(struct task_iterator *iterator);

/* Replaces the contents of `entries` with one for each process, and each thread asked for. */
bool task_iterator_run(struct task_iterator *iterator, struct buf *entries);
/* The entry at offset `*at`, which moves to the next; NULL at the end. */
const struct task_entry *task_iterator_next(const struct buf *entries, size_t *at);

/*
 * What stat would say; the name points into the record. False if `record` is NULL, or is of a
 * kernel thread whose name only stat has in full.
 */
bool task_record_to_stat(const struct task_record *record, uint64_t page_kib,
			 struct taskstat *stat);

struct cpu_ticks {
	uint64_t user, kernel; /* or MISSING */
};

/* The iterator and the kernel may divide CPU time differently. Lets neither part fall. */
void task_keep_times(struct cpu_ticks before, struct taskstat *stat);

#endif
