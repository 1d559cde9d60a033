/* The state that task_find.c, task_scan.c, task_spare.c and task_stat.c share. */
#ifndef DRILLTOP_READERS_PROCFS_TASK_SCAN_H
#define DRILLTOP_READERS_PROCFS_TASK_SCAN_H

#include "readers/procfs/task.h"
#include "readers/procfs/task_newcomers.h"
#include "readers/procfs/task_sweep.h"

enum {
	/* Up to this many processes, /proc is listed at every sample, and the sweep reads each. */
	FEW = 200,
	/* Above this many, the first screen does not wait for REACH_LATER. */
	CROWD = 2000,
};

/* A process that has no row yet. */
struct candidate {
	pid_t pid;
	uint32_t record; /* as in struct process */
};

struct scan {
	struct task_context context;
	struct table *table;
	ARRAY(struct process) processes; /* by slot */
	struct map slot_of;
	ARRAY(struct candidate) candidates;
	struct map bereaved; /* PIDs whose children have just got a new parent */
	struct sweep sweep;
	bool sweeping; /* on the screen, and in reports of a crowd */

	bool probing; /* the CPU clocks can be used, or the iterator */
	uint32_t samples;
	int64_t listed_at;
	bool must_list;
	struct newcomers newcomers;

	struct task_iterator *iterator;
	const struct root *iterator_root; /* once a sample could have used it */
	bool iterator_tried;
	bool iterating; /* in this sample */
	bool all_met;   /* and it left no row to be probed */
	struct buf entries;

	/* This sample's demand, in groups of enum task_group and enum thread_group. */
	uint32_t task_groups[REACH_COUNT], thread_groups[REACH_COUNT];
	bool quick, only_pids;
	ARRAY(uint32_t) in_sight; /* slots */
	ARRAY(uint32_t) dozing;   /* those of them that spare_may_doze() */
	uint32_t caught_up; /* while `quick`, the slots below this are read whole all the same */
	uint32_t busy_threads;

	/* Most processes sleep, and after its probe a sample does not come back to such a one. */
	uint32_t groups_at_rest; /* those that it must hold to be left alone; 0 if none is */
	ARRAY(uint32_t) astir;   /* the slots of all the others */
	uint64_t threads_at_rest;
};

static inline uint32_t scan_frame(const struct scan *scan)
{
	return scan->table->store->frame;
}

static inline bool scan_is_shown(const struct scan *scan, uint32_t slot)
{
	return scan->processes.at[slot].shown_in == scan_frame(scan);
}

/* What the iterator said of the process in this sample, or NULL. */
static inline const struct task_record *scan_record(const struct scan *scan,
						    const struct process *process)
{
	return process->record ? (const void *)(scan->entries.data + process->record - 1) : NULL;
}

/* task_find.c */
/* Removes the processes that have gone, marks those that ran, fills `candidates` and `astir`. */
void scan_find(struct scan *scan);
/* Tries once, and only if a sample could have used it. */
void scan_load_iterator(struct scan *scan);
void scan_note_run(struct scan *scan, struct process *process, uint64_t clock);
uint32_t scan_add(struct scan *scan, const struct process *process);
void scan_remove(struct scan *scan, uint32_t slot);
void scan_release(struct scan *scan, struct process *process);
void scan_free(struct scan *scan);

/* task_spare.c */
/* Whether the rough RSS in stat is taken to show if an idle process has lost memory. */
bool spare_statm(const struct scan *scan, uint32_t slot, bool look);
/* Whether an idle process has its parent and its nice value still. */
bool spare_is_as_it_was(const struct scan *scan, uint32_t slot);
/* Whether the sweep can pass over an idle process. */
bool spare_sweep(const struct scan *scan, uint32_t slot);
/* Whether spare_is_as_it_was() can stand in for the stat of a process in sight, if none waits. */
bool spare_may_doze(const struct scan *scan, uint32_t slot);
/* The groups of a process that ran which can wait. `rough_rss` is from before it did. */
uint32_t spare_groups(const struct scan *scan, uint32_t slot, uint32_t rough_rss);

/* task_stat.c */
/* Returns the slot, which is another if the PID has an heir, or NONE if the process is gone. */
uint32_t scan_update_stat(struct scan *scan, uint32_t slot);
/* Gives it a row with what stat says. Returns the slot, or NONE if it is gone or has one. */
uint32_t scan_welcome(struct scan *scan, struct candidate candidate);
/* Finds the new parent of a process that has lost its own. */
void scan_adopt(struct scan *scan, uint32_t slot);

#endif
