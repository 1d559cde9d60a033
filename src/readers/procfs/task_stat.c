#include <string.h>

#include "os/clock.h"
#include "readers/procfs/task_scan.h"

/* What a process's stat file said, before it is known which row that belongs to. */
struct reading {
	struct taskstat stat;
	int problem;
	bool parsed;
	bool as_before; /* it says what the row has, and was not parsed */
	uint64_t digest;
	int64_t start;
};

/* stat adds what a workqueue's worker is doing, and has the whole of a kernel thread's name. */
static bool has_longer_name(const struct task_record *record)
{
	return record->flags & FLAG_KERNEL_THREAD &&
	       (record->flags & FLAG_WORKER || strlen(record->comm) + 1 == sizeof(record->comm));
}

/* Such a process is read at every sample, and nearly always for nothing. */
static bool is_idle_and_open(const struct scan *scan, const struct process *process, uint32_t slot)
{
	const struct group_ref *groups = scan->context.task;

	return scan->probing && !scan->iterator && process->ran_in != scan_frame(scan) &&
	       process->extra && process->extra->fds[FILE_STAT] &&
	       table_status(scan->table, slot, groups[TASK_STAT].index) == STATUS_OK &&
	       table_status(scan->table, slot, groups[TASK_CPU].index) == STATUS_OK;
}

/* `slot` is NONE for a process that has no row. */
static bool read_stat(struct scan *scan, struct process *process, uint32_t slot,
		      struct reading *reading)
{
	const struct task_record *record = scan_record(scan, process);

	reading->as_before = false;
	reading->digest = 0;
	if (record && !has_longer_name(record)) {
		bool same = slot != NONE && process->start == (int64_t)record->start / NS_PER_TICK;

		task_stat_from_record(&scan->context, record, same ? slot : NONE, &reading->stat);
		reading->problem = 0;
		reading->parsed = true;
	} else {
		reading->problem = task_file_read(&scan->context, process, 0, FILE_STAT);
		if (!reading->problem && is_idle_and_open(scan, process, slot)) {
			const struct buf *text = scan->context.text;

			reading->digest = map_bytes_key(text->data, text->len);
			reading->as_before = reading->digest == process->extra->stat_digest;
		}
		reading->parsed = !reading->problem && !reading->as_before &&
				  taskstat_parse(scan->context.text->data, &reading->stat);
		if (reading->parsed && scan->iterator && slot != NONE &&
		    reading->stat.column[STAT_START] == process->start)
			task_keep_times(&scan->context, slot, &reading->stat);
	}
	reading->start = reading->parsed ? reading->stat.column[STAT_START] : STAT_ABSENT;
	return !task_is_gone(&scan->context, reading->problem);
}

static struct task_signs signs_of(struct scan *scan, struct process *process)
{
	/* No two css_sets start within 256 bytes, and the 32 bits above those span a terabyte. */
	enum { SAME_SET_BITS = 8 };
	const struct task_record *record = scan_record(scan, process);
	struct stat status;

	/* An exiting process is shown in other cgroups than those that it points to. */
	if (record && !(record->flags & FLAG_EXITING))
		return (struct task_signs){ (uint32_t)(record->cgroups >> SAME_SET_BITS),
					    record->descriptors };
	if (!record && process->ran_in == scan_frame(scan) && scan->context.counts_handles &&
	    scan->context.sample->demand->freshness == FRESH_SHOWN &&
	    task_directory_status(&scan->context, process, DIRECTORY_HANDLES, &status))
		return (struct task_signs){ .descriptors = (uint32_t)status.st_size + 1 };
	return (struct task_signs){ 0 };
}

static void put_signs(struct scan *scan, uint32_t slot)
{
	struct task_signs signs = signs_of(scan, &scan->processes.at[slot]);
	struct store *store = scan->table->store;

	if (store->task_signs.count <= slot && (scan->iterating || signs.descriptors)) {
		ARRAY_RESERVE(store->task_signs, (size_t)slot + 1);
		memset(&store->task_signs.at[store->task_signs.count], 0,
		       (slot - store->task_signs.count) * sizeof(signs));
		store->task_signs.count = (size_t)slot + 1;
	}
	if (slot < store->task_signs.count)
		store->task_signs.at[slot] = signs;
}

static void put_stat(struct scan *scan, uint32_t slot, const struct reading *reading)
{
	struct process *process = &scan->processes.at[slot];
	const struct group_ref *groups = scan->context.task;
	int64_t time = process->probed_at;

	put_signs(scan, slot);
	if (process->extra)
		process->extra->stat_digest = reading->parsed ? reading->digest : 0;
	if (reading->parsed) {
		task_put_stat(&scan->context, process, slot, &reading->stat);
	} else {
		group_fail(&groups[TASK_STAT], slot, reading->problem);
		process->state = '\0';
		process->threads = 0;
		process->rough_rss = NONE;
	}
	if (!scan->probing) {
		time = sample_time(scan->context.sample);
		uint64_t clock = reading->parsed ? (uint64_t)taskstat_sum(&reading->stat,
									  STAT_UTIME, NS_PER_TICK)
						 : MISSING;

		if (process->held && clock != process->clock)
			scan_note_run(scan, process, clock);
		process->clock = clock;
	}
	if (process->clock == MISSING)
		group_fail(&groups[TASK_CPU], slot, reading->problem);
	else
		group_put(&groups[TASK_CPU], slot, time, &process->clock);
	/* A process hands its children on when it exits, not when it is reaped. */
	if (process->state == 'Z' && process->ran_in == scan_frame(scan))
		map_put(&scan->bereaved, (uint64_t)process->pid, 0);
	process->held |= BIT(TASK_ID) | BIT(TASK_STAT) | BIT(TASK_CPU);
}

uint32_t scan_update_stat(struct scan *scan, uint32_t slot)
{
	struct process *process = &scan->processes.at[slot];
	struct reading reading;
	bool exists = read_stat(scan, process, slot, &reading);

	if (reading.as_before)
		return slot;
	if (!exists || reading.start != process->start) {
		struct process heir = { .pid = process->pid,
					.start = reading.start,
					.clock = process->clock,
					.probed_at = process->probed_at,
					.record = process->record,
					.ran_in = scan_frame(scan) };

		scan_remove(scan, slot);
		if (!exists)
			return NONE;
		slot = scan_add(scan, &heir);
	}
	put_stat(scan, slot, &reading);
	return slot;
}

uint32_t scan_welcome(struct scan *scan, struct candidate candidate)
{
	struct process process = { .pid = candidate.pid,
				   .record = candidate.record,
				   .ran_in = scan_frame(scan) };
	const struct task_record *record = scan_record(scan, &process);
	struct reading reading;

	/* A thread that calls exec takes its process's PID, so the iterator can meet that twice. */
	if (map_get(&scan->slot_of, (uint64_t)candidate.pid) != NONE)
		return NONE;
	if (record) {
		process.clock = record->sums.runtime;
		process.probed_at = (int64_t)record->entry.time;
	} else if (scan->probing) {
		if (!clock_process(process.pid, &process.clock))
			return NONE;
		process.probed_at = clock_boot();
	}
	if (!read_stat(scan, &process, NONE, &reading))
		return NONE;
	process.start = reading.start;

	uint32_t slot = scan_add(scan, &process);

	put_stat(scan, slot, &reading);
	return slot;
}

/* Only the parent is stored, since the other values may have been read in this frame. */
void scan_adopt(struct scan *scan, uint32_t slot)
{
	struct process *process = &scan->processes.at[slot];
	struct reading reading;

	if (read_stat(scan, process, slot, &reading) && reading.parsed &&
	    reading.start == process->start)
		task_put_parent(&scan->context, process, slot, &reading.stat);
}
