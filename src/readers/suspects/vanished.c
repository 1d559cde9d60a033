/*
 * The young processes that a sample listed and the next one lacks, and those that a stakeout has
 * caught in between. Without BPF they are all that shows of a program that keeps ending.
 */
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "model/roster.h"
#include "os/ending.h"
#include "os/taskstat.h"
#include "readers/suspects/parents.h"

static const struct table_spec table = {
	.name = "vanished",
	.title = N_("Vanished"),
	.help = N_(
		"The newest processes that have gone since the last sample, unless exited has them"),
	.key = "pid",
	.label = "comm",
	.sort = "pid",
	.columns = "pid ppid signal status service@1 comm",
	.flags = TABLE_NOT_EXPORTED,
	.empty = N_("No rows: no young process has gone, or the table exited has it."),
};

enum { PID, PPID, COMM, SIGNAL, STATUS, SERVICE, CONTAINER, STORED };

static const struct field_spec fields[] = {
	[PID] = NUMBER("pid", "PID", 7, N_("Process ID"), .flags = FIELD_INTERVAL),
	[PPID] = REFERENCE("ppid", "PPID", "task", N_("The parent's PID")),
	[COMM] = TEXT("comm", "COMMAND", 16, N_("The program's short name")),
	[SIGNAL] = NUMBER("signal", "SIG", 3, N_("The signal that ended it, if that can be known")),
	[STATUS] = NUMBER("status", "STATUS", 3, N_("Its exit status, if that can be known")),
	[SERVICE] = TEXT("service", "SERVICE", 24,
			 N_("Its cgroup, if its parent is in another, as a service's is")),
	[CONTAINER] =
		TEXT("container", "CONTAINER", 12, N_("The name of the container that it ran in")),
};

static const struct group_spec groups[] = {
	GROUP("vanished", "id", fields, "system/tasks"),
};

enum { MOST_FOLLOWED = 32 };

/* What is older when it is first seen, or lives longer, is not part of a loop. */
#define YOUNG_AT_FIRST (10 * NS_PER_SEC)
#define LONGEST_LIFE (300 * NS_PER_SEC)

struct youngster {
	uint64_t task; /* its row's ID */
	uint64_t pid, ppid;
	int64_t start;
	int pidfd; /* or -1 */
	char comm[16];
	char *service, *container;
};

struct vanished {
	struct youngster followed[MOST_FOLLOWED];
	size_t count;
	bool is_needed;
	struct exit_codes codes;
	struct parents parents;
	struct roster roster;
	uint64_t serials; /* of its rows */
};

static void forget(struct vanished *vanished, size_t index)
{
	struct youngster *youngster = &vanished->followed[index];

	if (youngster->pidfd >= 0)
		close(youngster->pidfd);
	free(youngster->service);
	free(youngster->container);
	*youngster = vanished->followed[--vanished->count];
}

static size_t oldest(const struct vanished *vanished)
{
	size_t found = 0;

	for (size_t i = 1; i < vanished->count; i++)
		if (vanished->followed[i].start < vanished->followed[found].start)
			found = i;
	return found;
}

/* Its pidfd is opened once it is certain to stay among those that are followed. */
static void consider(void *state, const struct pass *pass, uint32_t task)
{
	struct vanished *vanished = state;
	uint64_t ticks = pass_number(pass, task, IN_START);

	if (!pass_changed(pass, task, IN_PID) || ticks > INT64_MAX / NS_PER_TICK)
		return;
	int64_t start = (int64_t)ticks * NS_PER_TICK;

	if (pass->afresh && start < pass->sample->store->now.boot - YOUNG_AT_FIRST)
		return;
	if (vanished->count == MOST_FOLLOWED)
		forget(vanished, oldest(vanished));
	vanished->followed[vanished->count++] = (struct youngster){
		.task = pass->tasks->rows[task].id,
		.pid = pass_number(pass, task, IN_PID),
		.start = start,
		.pidfd = -1,
	};
}

/* Cgroup v1 shows a process in the root from when it begins to exit, wherever it was. */
static const char *service_of(const struct pass *pass, uint32_t task)
{
	const char *own = pass_text(pass, task, IN_CGROUP),
		   *state = pass_text(pass, task, IN_STATE);
	uint64_t ppid = pass_number(pass, task, IN_PPID);

	if (!state || *state == 'Z')
		return NULL;
	for (uint32_t slot = 0; slot < pass->tasks->slot_count; slot++) {
		if (!pass->tasks->rows[slot].id || pass_number(pass, slot, IN_PID) != ppid)
			continue;
		const char *parents = pass_text(pass, slot, IN_CGROUP);

		return parents && !text_path_within(parents, own) ? own : NULL;
	}
	return NULL;
}

/* A text that has gone missing, as while its process exits, leaves the last one in place. */
static void keep_text(char **kept, const char *text)
{
	if (!text)
		return;
	free(*kept);
	*kept = mem_string(text);
}

/* Notes what will be gone with its row. */
static void describe(struct youngster *youngster, const struct pass *pass, uint32_t task)
{
	const char *comm = pass_text(pass, task, IN_COMM);
	bool is_new = pass_changed(pass, task, IN_PID);

	if (is_new && pass->sample->root->own_pids)
		youngster->pidfd = (int)syscall(SYS_pidfd_open, (pid_t)youngster->pid, 0);
	if (comm)
		snprintf(youngster->comm, sizeof(youngster->comm), "%s", comm);
	youngster->ppid = pass_number(pass, task, IN_PPID);
	bool has_moved = pass_text(pass, task, IN_CGROUP) && pass_changed(pass, task, IN_CGROUP);

	keep_text(&youngster->service, has_moved ? service_of(pass, task) : NULL);
	keep_text(&youngster->container, pass_text(pass, task, IN_CONTAINER));
}

static void put(struct vanished *vanished, const struct pass *pass,
		const struct youngster *youngster, int code)
{
	uint32_t slot = roster_claim(&vanished->roster, pass->groups->table, ++vanished->serials);
	uint64_t values[STORED] = { youngster->pid,
				    youngster->ppid, [SIGNAL] = MISSING, [STATUS] = MISSING };

	if (code != EXIT_CODE_UNKNOWN) {
		struct ending ending = ending_of(code);

		values[SIGNAL] = missing_if_zero(ending.signal);
		values[STATUS] = ending.signal ? MISSING : ending.status;
	}
	group_put(pass->groups, slot, 0, values);
	group_put_text(pass->groups, slot, COMM, youngster->comm);
	group_put_text(pass->groups, slot, SERVICE, youngster->service);
	group_put_text(pass->groups, slot, CONTAINER, youngster->container);
}

static void put_gone(struct vanished *vanished, const struct pass *pass,
		     const struct youngster *youngster)
{
	int code = exit_code_of_pidfd(youngster->pidfd);

	if (code == EXIT_CODE_UNKNOWN)
		code = exit_codes_find(&vanished->codes, (pid_t)youngster->pid);
	put(vanished, pass, youngster, code);
}

static void put_glimpse(void *state, const struct pass *pass, pid_t parent,
			const struct glimpse *glimpse)
{
	struct vanished *vanished = state;
	struct youngster caught = { .pid = (uint64_t)glimpse->pid, .ppid = (uint64_t)parent };

	/* One that a sample has listed gets its row as a youngster. */
	for (size_t i = 0; i < vanished->count; i++)
		if (vanished->followed[i].pid == caught.pid)
			return;
	memcpy(caught.comm, glimpse->comm, sizeof(caught.comm));
	put(vanished, pass, &caught, glimpse->code);
}

static bool has_young_child(const struct vanished *vanished, uint64_t pid)
{
	for (size_t i = 0; i < vanished->count; i++)
		if (vanished->followed[i].ppid == pid &&
		    vanished->followed[i].pid != (uint64_t)getpid())
			return true;
	return false;
}

/* Every child has some page faults, which go to the parent that reaps it. */
static void consider_parent(void *state, const struct pass *pass, uint32_t task)
{
	struct vanished *vanished = state;

	if (!pass_changed(pass, task, IN_CHILDREN_FAULTS) ||
	    !pass_number(pass, task, IN_CHILDREN_FAULTS))
		return;
	if (!pass->afresh || has_young_child(vanished, pass_number(pass, task, IN_PID)))
		parents_note(&vanished->parents, pass, task);
}

static void take_ends(struct vanished *vanished, const struct pass *pass)
{
	exit_codes_update(&vanished->codes);
	parents_collect(&vanished->parents, pass, &vanished->codes, put_glimpse, vanished);
	for (size_t i = vanished->count; i-- > 0;) {
		const struct youngster *youngster = &vanished->followed[i];
		bool gone = table_find(pass->tasks, youngster->task) == NONE;

		if (gone)
			put_gone(vanished, pass, youngster);
		if (gone || youngster->start < pass->sample->store->now.boot - LONGEST_LIFE)
			forget(vanished, i);
	}
}

static void follow_newcomers(struct vanished *vanished, const struct pass *pass)
{
	pass_each_changed(pass, consider, vanished);
	for (size_t i = 0; i < vanished->count; i++) {
		uint32_t task = table_find(pass->tasks, vanished->followed[i].task);

		if (pass->afresh || pass->tasks->stamps[task] == pass->sample->store->frame)
			describe(&vanished->followed[i], pass, task);
	}
	/* A short child's end says nothing unless its code can be known. */
	if (vanished->codes.by_pidfd || vanished->codes.by_connector)
		pass_each_changed(pass, consider_parent, vanished);
}

static void stop_following(struct vanished *vanished)
{
	while (vanished->count)
		forget(vanished, 0);
	parents_free(&vanished->parents);
	exit_codes_close(&vanished->codes);
}

static void sample_vanished(void *state, const struct pass *pass)
{
	struct vanished *vanished = state;
	bool was_needed = vanished->is_needed;

	vanished->is_needed = !pass_has_exited(pass);
	if (was_needed && !vanished->is_needed)
		stop_following(vanished);
	if (!was_needed && vanished->is_needed && pass->sample->root->own_pids)
		exit_codes_open(&vanished->codes);
	if (vanished->is_needed) {
		take_ends(vanished, pass);
		follow_newcomers(vanished, pass);
	}
	roster_drop_unclaimed(&vanished->roster, pass->groups->table);
}

static void release_vanished(void *state)
{
	struct vanished *vanished = state;

	stop_following(vanished);
	roster_free(&vanished->roster);
}

const struct suspects_part vanished_part = {
	.table = &table,
	.groups = groups,
	.group_count = COUNT_OF(groups),
	.state_size = sizeof(struct vanished),
	.sample = sample_vanished,
	.release = release_vanished,
};
