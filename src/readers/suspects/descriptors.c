/* The processes that are short of descriptors, and what most of theirs are. */
#include <stdio.h>
#include <string.h>

#include "model/roster.h"
#include "os/slow.h"
#include "readers/fds/walk.h"
#include "readers/suspects/soft_limit.h"
#include "readers/suspects/suspects.h"

static const struct table_spec table = {
	.name = "fdlimit",
	.title = N_("Descriptor limits"),
	.help = N_("Each process with half of its descriptors in use, or a tenth of the machine's"),
	.key = "pid",
	.label = "comm",
	.sort = "pct",
	.columns = "pid handles limit pct type comm",
	.flags = TABLE_NOT_EXPORTED,
	.empty = N_("No rows: no process is short of descriptors."),
};

enum { PID, COMM, HANDLES, LIMIT, TYPE, STORED };

static const struct field_spec fields[] = {
	[PID] = REFERENCE("pid", "PID", "task", N_("Process ID")),
	[COMM] = TEXT("comm", "COMMAND", 16, N_("The program's short name")),
	[HANDLES] = GAUGE("handles", "FDS", UNIT_COUNT, N_("Open file descriptors")),
	[LIMIT] =
		GAUGE("limit", "FDLIMIT", UNIT_COUNT, N_("The most descriptors that it may open")),
	[TYPE] = TEXT("type", "TYPE", 10,
		      N_("What over half of them are, such as socket, pipe, file or eventfd")),
	DERIVED("pct", "USED%", UNIT_PCT, "100 * handles / limit",
		N_("The share of the limit that is in use")),
};

static const struct group_spec groups[] = {
	GROUP("fdlimit", "id", fields, "task/handles"),
};

enum {
	STANDARD = 3,      /* input, output and error say nothing of a leak */
	LINKS_READ = 64,   /* to find one process's type */
	TYPED_AT_ONCE = 8, /* processes in one sample; the rest wait for the next */
	TYPE_SIZE = 24,
};

/* A capture has no links, and keeps the answer in this file. */
#define TYPE_PATH(pid) PATH_OF("proc/%d/fd_type", pid)

struct job {
	struct root root; /* a copy, of which only the descriptors are used */
	pid_t pid;
	uint64_t count;
	char type[TYPE_SIZE];   /* empty if there is none, or it is not known */
	struct slow_pool *pool; /* a capture's; NULL on a helper */
};

struct holder {
	uint64_t task; /* its row's ID */
	uint64_t count, limit;
	struct slow_read *read; /* links wait while their process is in exec */
	uint64_t typed_count;   /* how many it had when `type` was found */
	char type[TYPE_SIZE];
};

struct descriptors {
	ARRAY(struct holder) holders;
	struct roster roster;
	uint64_t machine_limit;
};

/* From a link's target, such as "socket:[123]", "anon_inode:[eventfd]" or "/var/log/syslog". */
static void name_type(char type[TYPE_SIZE], const char *target)
{
	static const char anonymous[] = "anon_inode:";

	if (!strncmp(target, "/dev/", 5) && strncmp(target, "/dev/shm/", 9) != 0)
		target = "device";
	else if (*target == '/')
		target = "file";
	else if (!strncmp(target, anonymous, strlen(anonymous)))
		target += strlen(anonymous);
	target += *target == '[';
	snprintf(type, TYPE_SIZE, "%.*s", (int)strcspn(target, ":]\n"), target);
}

static int compare_types(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* The kernel gives out the lowest free number, so links spread over the count stand for all. */
static void find_type(void *data)
{
	struct job *job = data;
	char types[LINKS_READ][TYPE_SIZE];
	uint64_t span = job->count - STANDARD, tries = MIN(span, (uint64_t)LINKS_READ);
	struct buf target = { 0 };
	size_t found = 0, alike = 0;

	for (uint64_t i = 0; i < tries; i++) {
		uint64_t back = i * span / tries;
		/* Even and odd take turns, or those that are opened in pairs might seem all alike.
		 */
		uint64_t fd = job->count - 1 - back - (back + i) % 2;

		if (!fd_dir_target(&job->root, job->pool, job->pid, (int)fd, &target))
			name_type(types[found++], buf_text(&target));
	}
	/* What has the majority is in the middle. */
	qsort(types, found, sizeof(*types), compare_types);
	for (size_t i = 0; i < found; i++)
		alike += !strcmp(types[i], types[found / 2]);
	*job->type = '\0';
	if (2 * alike > found)
		memcpy(job->type, types[found / 2], TYPE_SIZE);
	else if (!job->root.real_proc && !root_read(&job->root, TYPE_PATH(job->pid), &target))
		name_type(job->type, buf_text(&target));
	buf_free(&target);
}

static bool is_short(const struct descriptors *descriptors, uint64_t count, uint64_t limit)
{
	if (count <= STANDARD || count > INT32_MAX)
		return false;
	return 2 * count >= limit || 10 * count >= descriptors->machine_limit;
}

static uint64_t read_limit(const struct pass *pass, uint32_t task)
{
	return soft_limit_read(pass->sample->root, (pid_t)pass_number(pass, task, IN_PID),
			       LIMIT_OF_DESCRIPTORS, pass->text);
}

static void consider(void *state, const struct pass *pass, uint32_t task)
{
	static const struct slow_kind kind = { N_("descriptors"), sizeof(struct job), find_type,
					       NULL };
	struct descriptors *descriptors = state;
	uint64_t id = pass->tasks->rows[task].id, count = pass_number(pass, task, IN_HANDLES);
	bool has_news = pass_changed(pass, task, IN_HANDLES) || pass_is_due(pass, task);

	if (!has_news || count == MISSING || count <= STANDARD)
		return;
	if (map_get(&descriptors->roster.slot_of, id) != NONE)
		return;
	struct holder holder = { id, .limit = read_limit(pass, task) };

	if (!is_short(descriptors, count, holder.limit))
		return;
	holder.read = slow_new(sample_slow_pool(pass->sample), &kind,
			       (pid_t)pass_number(pass, task, IN_PID), NULL);
	ARRAY_PUSH(descriptors->holders, holder);
}

/* Says whether it is still short. */
static bool update(const struct descriptors *descriptors, const struct pass *pass,
		   struct holder *holder)
{
	uint32_t task = table_find(pass->tasks, holder->task);

	if (task == NONE)
		return false;
	holder->count = pass_number(pass, task, IN_HANDLES);
	if (pass_changed(pass, task, IN_HANDLES) || pass_is_due(pass, task))
		holder->limit = read_limit(pass, task);
	return is_short(descriptors, holder->count, holder->limit);
}

static int fullest_first(const void *a, const void *b)
{
	const struct holder *one = a, *other = b;
	double more = (double)one->count / (double)one->limit -
		      (double)other->count / (double)other->limit;

	if (more)
		return more > 0 ? -1 : 1;
	return (one->task > other->task) - (one->task < other->task);
}

static bool needs_type(const struct holder *holder)
{
	uint64_t change =
		MAX(holder->count, holder->typed_count) - MIN(holder->count, holder->typed_count);

	return change > holder->count / 8;
}

/* A search would read every link to tell the same. The few that this reads come off its budget. */
static void start_typing(struct descriptors *descriptors, const struct pass *pass)
{
	const struct sample *sample = pass->sample;
	bool unlimited = sample->demand->freshness == FRESH_EXACT || !sample->root->real_proc;
	uint32_t started = 0;

	qsort(descriptors->holders.at, descriptors->holders.count, sizeof(struct holder),
	      fullest_first);
	for (size_t i = 0; i < descriptors->holders.count; i++) {
		struct holder *holder = &descriptors->holders.at[i];
		bool due = needs_type(holder) && (unlimited || started < TYPED_AT_ONCE);
		struct job *job = due ? slow_prepare(holder->read) : NULL;

		if (!job)
			continue;
		uint32_t task = table_find(pass->tasks, holder->task);

		*job = (struct job){ *sample->root, (pid_t)pass_number(pass, task, IN_PID),
				     .count = holder->count };
		slow_start(holder->read);
		started++;
	}
	if (!unlimited)
		fd_walk_charge(sample->store, started * LINKS_READ);
}

static void put(struct descriptors *descriptors, const struct pass *pass, struct holder *holder)
{
	uint32_t task = table_find(pass->tasks, holder->task);
	uint32_t slot = roster_claim(&descriptors->roster, pass->groups->table, holder->task);
	uint64_t values[STORED] = { [PID] = pass_number(pass, task, IN_PID),
				    [HANDLES] = holder->count,
				    [LIMIT] = holder->limit };

	if (slow_take(holder->read) == SLOW_DONE) {
		const struct job *job = slow_data(holder->read);

		holder->typed_count = job->count;
		memcpy(holder->type, job->type, TYPE_SIZE);
	}
	group_put(pass->groups, slot, 0, values);
	group_put_text(pass->groups, slot, COMM, pass_text(pass, task, IN_COMM));
	group_put_text(pass->groups, slot, TYPE, *holder->type ? holder->type : NULL);
}

static void sample_descriptors(void *state, const struct pass *pass)
{
	struct descriptors *descriptors = state;
	size_t kept = 0;

	descriptors->machine_limit = pass_system_number(pass, "handles.limit");
	pass_each_changed(pass, consider, descriptors);
	for (size_t i = 0; i < descriptors->holders.count; i++) {
		if (update(descriptors, pass, &descriptors->holders.at[i]))
			descriptors->holders.at[kept++] = descriptors->holders.at[i];
		else
			slow_free(descriptors->holders.at[i].read);
	}
	descriptors->holders.count = kept;
	if (kept) {
		start_typing(descriptors, pass);
		slow_wait(sample_slow_pool(pass->sample));
	}
	for (size_t i = 0; i < kept; i++)
		put(descriptors, pass, &descriptors->holders.at[i]);
	roster_drop_unclaimed(&descriptors->roster, pass->groups->table);
}

static void release_descriptors(void *state)
{
	struct descriptors *descriptors = state;

	for (size_t i = 0; i < descriptors->holders.count; i++)
		slow_free(descriptors->holders.at[i].read);
	free(descriptors->holders.at);
	roster_free(&descriptors->roster);
}

static void capture_type(struct capture *capture, pid_t pid)
{
	struct job job = { *capture->from, .pid = pid, .pool = capture->pool };
	uint64_t limit = soft_limit_read(capture->from, pid, LIMIT_OF_DESCRIPTORS, &capture->text);

	if (root_count(capture->from, PATH_OF("proc/%d/fd", pid), &job.count) ||
	    !is_short(&(struct descriptors){ .machine_limit = MISSING }, job.count, limit)) {
		capture_file(capture, TYPE_PATH(pid));
		return;
	}
	find_type(&job);
	capture_write(capture, TYPE_PATH(pid), job.type, strlen(job.type));
}

const struct suspects_part descriptors_part = {
	.table = &table,
	.groups = groups,
	.group_count = COUNT_OF(groups),
	.state_size = sizeof(struct descriptors),
	.sample = sample_descriptors,
	.release = release_descriptors,
	.capture = capture_type,
};
