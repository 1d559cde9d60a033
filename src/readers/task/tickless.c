/*
 * On a CPU of nohz_full, the kernel brings the running thread's CPU time up to date once a second,
 * so its clock moves in steps. Reading that thread's stat has the kernel do it at once.
 *
 * No file says which thread a CPU runs, but /proc/stat says without delay which CPUs have worked.
 * Each of those is first taken to run the thread that it did before. If it does not, the threads of
 * all processes are read until the new one is found.
 */
#include <string.h>

#include "base/cpu_list.h"
#include "base/scan.h"
#include "readers/task/task.h"

struct tickless_cpu {
	bool is_tickless;
	bool in_doubt;   /* it may be running a thread that this sample has not found */
	uint64_t worked; /* its user, nice and system time, as of the last sample */
	pid_t pid, tid;  /* the thread that was last found on it */
};

struct tickless {
	ARRAY(struct tickless_cpu) cpus; /* by number */
	bool stat_is_real;
	uint32_t next_slot; /* where the search is */
};

static struct tickless *tickless_open(struct tasks *tasks)
{
	const struct root *root = tasks->sample->root;
	struct tickless *tickless = mem_zero(1, sizeof(*tickless));
	uint64_t first, last;

	root_read(root, "sys/devices/system/cpu/nohz_full", &tasks->text);
	for (const char *list = tasks->text.data;
	     scan_range(&list, &first, &last) && last < CPU_LIST_LIMIT;)
		while (tickless->cpus.count <= last) {
			struct tickless_cpu cpu = { .is_tickless = tickless->cpus.count >= first };

			ARRAY_PUSH(tickless->cpus, cpu);
		}
	/* lxcfs lays one over it in which the CPUs have other numbers. */
	tickless->stat_is_real = tickless->cpus.count && root_is_procfs(root, "proc/stat");
	return tickless;
}

static void note_work(struct tickless *tickless, char *line)
{
	enum { NUMBER, USER, NICE_TIME, SYSTEM, COLUMNS };
	uint64_t columns[COLUMNS];

	if (strncmp(line, "cpu", 3) != 0 || line[3] == ' ')
		return;
	if (scan_uints(&(char *){ line + 3 }, columns, COLUMNS) != COLUMNS ||
	    columns[NUMBER] >= tickless->cpus.count)
		return;
	struct tickless_cpu *cpu = &tickless->cpus.at[columns[NUMBER]];
	uint64_t worked = columns[USER] + columns[NICE_TIME] + columns[SYSTEM];

	cpu->in_doubt = cpu->is_tickless && worked != cpu->worked;
	cpu->worked = worked;
}

/* Puts in doubt the CPUs that have worked. False if drilltop is all that runs on the machine. */
static bool read_work(struct tasks *tasks)
{
	static const struct procfs_label label = { "procs_running", 0 };
	struct tickless *tickless = tasks->tickless;
	uint64_t runnable = MISSING;
	bool is_known = tickless->stat_is_real &&
			!root_read_often(tasks->sample->root, "proc/stat", &tasks->text);

	for (size_t i = 0; i < tickless->cpus.count; i++)
		tickless->cpus.at[i].in_doubt = !is_known && tickless->cpus.at[i].is_tickless;
	for (char *rest = tasks->text.data, *line; is_known && (line = scan_line(&rest));) {
		note_work(tickless, line);
		procfs_parse_label(line, &label, 1, &runnable);
	}
	return runnable != 1;
}

static bool any_in_doubt(const struct tickless *tickless)
{
	for (size_t i = 0; i < tickless->cpus.count; i++)
		if (tickless->cpus.at[i].in_doubt)
			return true;
	return false;
}

/* Brings a thread's clock up to date. Returns the CPU that it runs on or waits for, if in doubt. */
static struct tickless_cpu *update_clock(struct tasks *tasks, struct process *process, pid_t tid)
{
	struct taskstat stat;

	if (task_read_stat(tasks, process, tid, NULL, &stat) || stat.state[0] != 'R')
		return NULL;
	uint64_t number = (uint64_t)stat.column[STAT_PROCESSOR];

	if (number >= tasks->tickless->cpus.count || !tasks->tickless->cpus.at[number].in_doubt)
		return NULL;
	return &tasks->tickless->cpus.at[number];
}

static uint64_t read_clock(struct tasks *tasks, struct process *process, pid_t tid)
{
	uint64_t times[2];

	task_read_pair(tasks, process, tid, NULL, FILE_SCHEDSTAT, times);
	return times[0];
}

/* One that waits behind a real-time thread is in state R too, but its clock stands still. */
static void examine(struct tasks *tasks, struct process *process, pid_t tid)
{
	if (!update_clock(tasks, process, tid))
		return;
	uint64_t before = read_clock(tasks, process, tid);
	struct tickless_cpu *cpu = update_clock(tasks, process, tid);

	if (!cpu || read_clock(tasks, process, tid) == before)
		return;
	cpu->in_doubt = false;
	cpu->pid = process->pid;
	cpu->tid = tid;
}

/* This and search() are passes of os/slow_pass.h. */
static void examine_known(void *state)
{
	struct tasks *tasks = state;

	for (size_t i = 0; i < tasks->tickless->cpus.count; i++) {
		const struct tickless_cpu *cpu = &tasks->tickless->cpus.at[i];
		uint32_t slot = cpu->pid ? map_get(&tasks->slot_of, (uint64_t)cpu->pid) : NONE;

		if (slot != NONE)
			examine(tasks, &tasks->processes.at[slot], cpu->tid);
	}
}

static void search(void *state)
{
	struct tasks *tasks = state;
	struct tickless *tickless = tasks->tickless;

	for (; tickless->next_slot < tasks->processes.count && any_in_doubt(tickless);
	     tickless->next_slot++) {
		struct process *process = &tasks->processes.at[tickless->next_slot];

		if (!process->pid)
			continue;
		task_list(tasks->sample->root, process->pid, &tasks->listed);
		for (size_t i = 0; i < tasks->listed.count; i++)
			examine(tasks, process, tasks->listed.at[i]);
	}
}

void tickless_update_clocks(struct tasks *tasks)
{
	const struct root *root = tasks->sample->root;

	if (!tasks->tickless && root->real_proc)
		tasks->tickless = tickless_open(tasks);
	if (!tasks->tickless || !tasks->tickless->cpus.count || !read_work(tasks))
		return;
	slow_pass(sample_slow_pool(tasks->sample), examine_known, tasks);
	if (!any_in_doubt(tasks->tickless))
		return;
	/* The thread may be that of a new process. */
	task_list(root, 0, &tasks->listed);
	for (size_t i = 0; i < tasks->listed.count; i++)
		process_find(tasks, tasks->listed.at[i]);
	tasks->tickless->next_slot = 0;
	slow_pass(sample_slow_pool(tasks->sample), search, tasks);
	/* Their clocks have fallen behind by as long as the search took. */
	slow_pass(sample_slow_pool(tasks->sample), examine_known, tasks);
}

void tickless_close(struct tickless *tickless)
{
	if (tickless)
		free(tickless->cpus.at);
	free(tickless);
}
