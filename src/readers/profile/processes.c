#include "readers/profile/processes.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "os/clock.h"
#include "readers/profile/foreign.h"

/* How long one is kept after a sample; and after its birth or its end. */
#define KEPT_LONG (60 * NS_PER_SEC)
#define KEPT_BRIEFLY NS_PER_SEC

struct job {
	pid_t pid;
	struct buf maps;
};

/* The thread that it is read through may end meanwhile. */
static void read_process(void *data)
{
	const struct root anywhere = { .fd = AT_FDCWD };
	struct job *job = data;

	for (int tries = 0; !job->maps.len && tries < 3; tries++)
		if (root_read(&anywhere, PATH_OF("/proc/%d/maps", foreign_thread(job->pid)),
			      &job->maps))
			buf_truncate(&job->maps, 0);
}

static void release_job(void *data)
{
	buf_free(&((struct job *)data)->maps);
}

static const struct slow_kind kind = { "mappings", sizeof(struct job), read_process, release_job };

static void forget_mappings(struct process *process)
{
	unwinder_reset(&process->unwinder, &process->mappings);
	mappings_clear(&process->mappings);
}

static void forget_program(struct process *process)
{
	forget_mappings(process);
	jit_file_free(&process->jit);
	slow_free(process->read);
	process->read = NULL;
	process->known = false;
}

static struct process *find(const struct processes *processes, pid_t pid)
{
	uint32_t position = map_get(&processes->position_of, (uint64_t)pid);

	return position == NONE ? NULL : processes->all.at[position];
}

static struct process *find_or_add(struct processes *processes, pid_t pid)
{
	struct process *process = find(processes, pid);

	if (process)
		return process;
	process = mem_zero(1, sizeof(*process));
	process->pid = pid;
	process->kept_until = clock_boot() + KEPT_BRIEFLY;
	map_put(&processes->position_of, (uint64_t)pid, (uint32_t)processes->all.count);
	ARRAY_PUSH(processes->all, process);
	return process;
}

/* Unlike its mappings, this takes no lock that can be held for long. */
static void read_name(struct process *process)
{
	struct buf text = { 0 };

	if (!root_read(&(struct root){ .fd = AT_FDCWD }, PATH_OF("/proc/%d/comm", process->pid),
		       &text))
		snprintf(process->comm, sizeof(process->comm), "%.*s", (int)text.len - 1,
			 text.data);
	buf_free(&text);
}

static void learn(struct processes *processes, struct process *process)
{
	if (!process->read) {
		read_name(process);
		process->read = slow_new(processes->pool, &kind, process->pid, NULL);
		*(struct job *)slow_prepare(process->read) = (struct job){ .pid = process->pid };
		slow_start(process->read);
		slow_wait(processes->pool);
	}
	if (slow_take(process->read) != SLOW_DONE)
		return;
	struct job *job = slow_data(process->read);

	if (job->maps.len) {
		forget_mappings(process);
		mappings_parse(&process->mappings, job->maps.data);
	}
	slow_free(process->read);
	process->read = NULL;
	process->known = true;
}

struct process *processes_sampled(struct processes *processes, const struct record *sample)
{
	struct process *process = find_or_add(processes, sample->pid);

	if (!process->known)
		learn(processes, process);
	process->kept_until = clock_boot() + KEPT_LONG;
	return process;
}

/* The parent is read now, since a child often ends before its samples are looked at. */
static void follow_fork(struct processes *processes, const struct record *record)
{
	struct process *parent = find_or_add(processes, record->parent);
	struct process *child = find_or_add(processes, record->pid);

	if (!parent->known)
		learn(processes, parent);
	forget_program(child);
	memcpy(child->comm, parent->comm, sizeof(child->comm));
	for (size_t i = 0; i < parent->mappings.count; i++)
		mappings_add(&child->mappings, &parent->mappings.at[i]);
	child->known = child->mappings.count;
}

void processes_follow(struct processes *processes, const struct record *record, bool wanted)
{
	bool is_main_thread = record->pid == record->tid;
	struct process *process = record->is_exec && wanted ? find_or_add(processes, record->pid)
							    : find(processes, record->pid);

	if (record->type == PERF_RECORD_FORK && record->pid != record->parent) {
		if (wanted)
			follow_fork(processes, record);
		else if (process)
			forget_program(process);
	}
	if (!process)
		return;
	if (record->is_exec) {
		forget_program(process);
		process->known = true;
	}
	if (record->type == PERF_RECORD_COMM && is_main_thread)
		snprintf(process->comm, sizeof(process->comm), "%s", record->comm);
	if (record->type == PERF_RECORD_EXIT && is_main_thread)
		process->kept_until = clock_boot() + KEPT_BRIEFLY;
	if (record->type == PERF_RECORD_MMAP2 && mappings_add(&process->mappings, &record->mapping))
		unwinder_reset(&process->unwinder, &process->mappings);
}

void processes_doubt(struct processes *processes)
{
	for (size_t i = 0; i < processes->all.count; i++)
		processes->all.at[i]->known = false;
}

static void forget_until(struct processes *processes, int64_t time)
{
	size_t kept = 0;

	map_clear(&processes->position_of);
	for (size_t i = 0; i < processes->all.count; i++) {
		struct process *process = processes->all.at[i];

		if (process->kept_until < time) {
			forget_program(process);
			free(process);
			continue;
		}
		map_put(&processes->position_of, (uint64_t)process->pid, (uint32_t)kept);
		processes->all.at[kept++] = process;
	}
	processes->all.count = kept;
}

void processes_sweep(struct processes *processes)
{
	forget_until(processes, clock_boot());
}

void processes_free(struct processes *processes)
{
	forget_until(processes, INT64_MAX);
	free(processes->all.at);
	map_free(&processes->position_of);
}
