/* Every table as of one frame, with that frame's time. A store borrows its schema. */
#ifndef DRILLTOP_MODEL_STORE_H
#define DRILLTOP_MODEL_STORE_H

#include "model/table.h"
#include "os/host.h"

/* Why a reader gave nothing in this frame. */
struct fault {
	char reader[32];
	struct error reason;
	bool harmless; /* nothing failed: the machine lacks what it reads */
};

/* What the task reader saw of a process, which spares other readers a look. 0 is unknown. */
struct task_signs {
	uint32_t cgroups;     /* the same for as long as it is in the same cgroups */
	uint32_t descriptors; /* how many are open, plus one */
};

/* A thread in state D, other than its process's main one. */
struct blocked_thread {
	uint32_t task; /* its process's slot */
	uint32_t tid;
	uint64_t switches; /* voluntary ones */
};

struct fd_walk;
struct histogram;
struct selector;
struct slow_pool;

struct store {
	struct schema *schema; /* which gains the extra fields that are stored or decoded */
	struct host host;
	struct moment now;
	int64_t interval; /* since the frame before; 0 if unknown, and then no delta is known */
	uint32_t frame;   /* counts from 1 */
	uint32_t shared_stamp; /* the last frame that may have changed every row's derived values */
	uint32_t host_stamp;   /* the last frame that changed `host` */
	bool provisional;      /* writer only: a reader put off work, so sample again soon */
	bool knows_lazy_groups;      /* this frame says which they are: see model/readings.h */
	bool times_gauges, by_clock; /* writer only: see readings_begin() */
	/* Writer only: we are in another program, so keep no files open and start no thread. */
	bool frugal;
	/* Writer only: the stretch of a lap of 2^32 places whose turn it is. See freshness.h. */
	struct {
		uint32_t first;
		uint64_t count;
	} turns;
	struct slow_pool *slow;  /* writer only: use sample_slow_pool() */
	struct fd_walk *fd_walk; /* writer only: see readers/fds/walk.h */
	ARRAY(struct fault) faults;
	size_t faults_before; /* those of the last frame, which stay in the array until replaced */
	/* Writer only: by slot of `task`. Without the iterator, it has only a few that just ran. */
	ARRAY(struct task_signs) task_signs;
	/* Writer only: those that the iterator met, in the frame `blocked_in`. */
	ARRAY(struct blocked_thread) blocked;
	uint32_t blocked_in;

	/* Gives the figures that need a past. NULL in a store that has none. */
	struct value (*over_window)(void *windows, const struct table *table, uint32_t slot,
				    const struct selector *selector);
	void *windows;
	/* Gives the figures of a store of totals. NULL in any other. */
	struct value (*add_up)(void *totals, uint32_t slot, const struct selector *selector);
	/* The same for a histogram: its running totals, or else its gain. False if it is missing.
	 */
	bool (*add_up_buckets)(void *totals, uint32_t slot, const struct field *field, bool running,
			       struct histogram *sum);
	void *totals;

	/* Keep this last: store_new() zeroes only a part of it. */
	struct table tables[TABLE_LIMIT];
};

struct store *store_new(struct schema *schema);
void store_free(struct store *store);
/* Drops every row. The tables stay where they are, and `frame` goes on counting. */
void store_clear(struct store *store);
void store_begin_frame(struct store *store, struct moment now, int64_t interval);

static inline struct task_signs store_task_signs(const struct store *store, uint32_t slot)
{
	return slot < store->task_signs.count ? store->task_signs.at[slot]
					      : (struct task_signs){ 0 };
}

/* The last frame that may have changed any of a row's values, derived ones included. */
static inline uint32_t store_row_stamp(const struct table *table, uint32_t slot)
{
	return MAX(table->stamps[slot], table->store->shared_stamp);
}

/* NULL if the schema has no such table. */
const struct table *store_table(const struct store *store, const char *name);
const struct table *store_table_for(const struct store *store, enum table_flag role);
/* Why `reader` gave nothing in this frame, or NULL. */
const struct fault *store_fault(const struct store *store, const char *reader);

/* For people. It is stored untranslated, and the catalogue has it unless it holds a name. */
const char *fault_reason(const struct fault *fault);

#endif
