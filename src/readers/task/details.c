/*
 * What a process's page shows beyond the usual columns. These groups are added to the rows that
 * sample.c has made, and only where they are asked for.
 */
#include "readers/task/details.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "model/freshness.h"
#include "os/ioprio.h"
#include "os/taskstat.h"
#include "readers/task/locked.h"
#include "readers/task/rlimits.h"

enum detail {
	EXE,
	CWD,
	WCHAN,
	LIMITS,
	OOM,
	AFFINITY,
	IOPRIO,
	ROW_DETAILS,
	CLOCK = ROW_DETAILS,
	AGE
};

static const struct field_spec exe_fields[] = {
	TEXT("exe", "EXE", 32, N_("The path of the program that it runs"), .flags = FIELD_COSTLY),
};

static const struct field_spec cwd_fields[] = {
	TEXT("cwd", "CWD", 32, N_("Its working directory"), .flags = FIELD_COSTLY),
};

static const struct field_spec wchan_fields[] = {
	TEXT("wchan", "WCHAN", 20, N_("The kernel function that its main thread waits in, if any"),
	     .flags = FIELD_COSTLY),
};

static const struct field_spec oom_fields[] = {
	NUMBER("oom.score", "OOM", 4, N_("When memory runs out, the highest is killed first"),
	       .flags = FIELD_COSTLY),
};

static const struct field_spec affinity_fields[] = {
	TEXT("affinity", "AFFINITY", 8, N_("The CPUs that its main thread may run on"),
	     .flags = FIELD_COSTLY),
};

static const struct field_spec ioprio_fields[] = {
	TEXT("ioprio", "IOPRIO", 6,
	     N_("Its main thread's I/O priority: rt/0-7, be/0-7, idle, or none to follow nice"),
	     .flags = FIELD_COSTLY),
};

static const struct field_spec clock_fields[] = {
	GAUGE("uptime.kernel", "KUPTIME", UNIT_NS,
	      N_("Time since boot, even in a container that is given an uptime of its own"),
	      .scale = NS_PER_TICK),
};

/* It is not stored, which would change every row in every frame. */
static const struct field_spec age_fields[] = {
	DERIVED("age", "AGE", UNIT_NS, "max(0, system.uptime.kernel - start)",
		N_("Time since it started"), .flags = FIELD_COSTLY),
};

static const struct group_spec groups[] = {
	[EXE] = GROUP("task", "exe", exe_fields, NULL),
	[CWD] = GROUP("task", "cwd", cwd_fields, NULL),
	[WCHAN] = GROUP("task", "wchan", wchan_fields, NULL),
	[LIMITS] = GROUP("task", "limits", rlimit_fields, NULL),
	[OOM] = GROUP("task", "oom", oom_fields, NULL),
	[AFFINITY] = GROUP("task", "affinity", affinity_fields, NULL),
	[IOPRIO] = GROUP("task", "ioprio", ioprio_fields, NULL),
	[CLOCK] = GROUP("system", "kernel_uptime", clock_fields, NULL),
	[AGE] = GROUP("task", "age", age_fields, NULL),
};

/* One sample's work. */
struct pass {
	const struct sample *sample;
	const struct group_ref *groups;
	struct locked_reads *locked;
	struct buf *text;
};

/* A capture has only plain files, so there a link is a file that holds its target. */
static int read_link(const struct root *root, const char *path, struct buf *out)
{
	int problem = root_read_link(root, path, out);

	return problem && !root->real_proc ? root_read(root, path, out) : problem;
}

/* The kernel says 0 of a task that is running, and to those who may not know. */
static void put_wchan(const struct group_ref *group, uint32_t slot, char *text)
{
	locked_put_text(group, slot, *text && *text != '0' ? text : NULL);
}

static const struct locked_file locked_files[] = {
	[EXE] = { "exe", N_("executable"), read_link, locked_put_text },
	[CWD] = { "cwd", N_("working directory"), read_link, locked_put_text },
	[WCHAN] = { "wchan", N_("wait channel"), root_read, put_wchan },
};

/* Each of these reads one group of one row, and returns 0 or an errno value. */
static int read_limits(const struct pass *pass, uint32_t slot, pid_t pid)
{
	int problem = root_read(pass->sample->root, PATH_OF("proc/%d/limits", pid), pass->text);

	return problem ? problem : rlimits_put(&pass->groups[LIMITS], slot, pass->text->data);
}

static int read_oom_score(const struct pass *pass, uint32_t slot, pid_t pid)
{
	int problem = root_read(pass->sample->root, PATH_OF("proc/%d/oom_score", pid), pass->text);
	uint64_t score;

	if (problem)
		return problem;
	if (procfs_is_cut(pass->text) || !scan_is_uint(scan_trim(pass->text->data), &score))
		return EINVAL;
	group_put(&pass->groups[OOM], slot, 0, &score);
	return 0;
}

static int read_affinity(const struct pass *pass, uint32_t slot, pid_t pid)
{
	static const char label[] = "\nCpus_allowed_list:";
	int problem = root_read(pass->sample->root, PATH_OF("proc/%d/status", pid), pass->text);
	char *line = problem ? NULL : strstr(pass->text->data, label);

	if (!line)
		return problem ? problem : ENOENT;
	char *list = line + strlen(label), *end;

	list += strspn(list, " \t");
	end = list + strspn(list, "0123456789,-");
	if (end == list || *end != '\n')
		return EINVAL;
	*end = '\0';
	locked_put_text(&pass->groups[AFFINITY], slot, list);
	return 0;
}

/* The kernel has no file for it, so a capture makes one. */
static int get_ioprio(const struct root *root, pid_t pid, uint64_t *ioprio)
{
	if (!root->own_pids)
		return root_read_uint(root, PATH_OF("proc/%d/ioprio", pid), ioprio) ? 0 : ENOENT;
	return ioprio_read(pid, ioprio);
}

static int read_ioprio(const struct pass *pass, uint32_t slot, pid_t pid)
{
	uint64_t ioprio = 0;
	int problem = get_ioprio(pass->sample->root, pid, &ioprio);

	buf_truncate(pass->text, 0);
	if (problem || !ioprio_put(pass->text, ioprio))
		return problem ? problem : EINVAL;
	locked_put_text(&pass->groups[IOPRIO], slot, pass->text->data);
	return 0;
}

static void read_detail(const struct pass *pass, enum detail detail, uint32_t slot)
{
	static int (*const readers[])(const struct pass *, uint32_t, pid_t) = {
		[LIMITS] = read_limits,
		[OOM] = read_oom_score,
		[AFFINITY] = read_affinity,
		[IOPRIO] = read_ioprio,
	};
	const struct group_ref *group = &pass->groups[detail];

	if (!readers[detail]) {
		locked_start(pass->locked, pass->sample, &locked_files[detail], group, slot);
		return;
	}
	int problem = readers[detail](pass, slot, (pid_t)row_key_number(group->table, slot));

	if (problem)
		group_fail(group, slot, problem);
}

/* The probe is the row itself: a process that has run has changed it. */
static void update_all_rows(const struct pass *pass, enum detail detail)
{
	const struct group_ref *group = &pass->groups[detail];

	table_for_each(slot, group->table)
		if (group->table->stamps[slot] == pass->sample->store->frame ||
		    fresh_is_due(pass->sample, group, slot))
			read_detail(pass, detail, slot);
}

static void update_shown_rows(const struct pass *pass, enum detail detail)
{
	const struct group_ref *group = &pass->groups[detail];
	struct table *table = group->table;
	const struct table_demand *wanted = &pass->sample->demand->tables[table->def->index];
	struct map shown = { 0 };

	for (size_t i = 0; i < wanted->shown.count; i++)
		map_put(&shown, wanted->shown.at[i], 0);
	table_for_each(slot, table)
		if (map_get(&shown, table->rows[slot].id) != NONE)
			read_detail(pass, detail, slot);
		else
			table_set_status(table, slot, group->index, STATUS_UNASKED);
	map_free(&shown);
}

/* After the processes, so that none of them has started later. */
static void put_clock(const struct group_ref *group, const struct sample *sample)
{
	int64_t now = sample_time(sample);

	if (now == TIME_UNKNOWN)
		group_fail(group, row_only(group->table), ENOENT);
	else
		group_put(group, row_only(group->table), 0,
			  &(uint64_t){ (uint64_t)now / NS_PER_TICK });
}

static void take_sample(void *state, const struct sample *sample, const struct group_ref *handles,
			struct buf *text)
{
	struct pass pass = { sample, handles, state, text };
	const group_mask *wanted = sample->demand->tables[handles->table->def->index].groups;
	group_mask for_all = wanted[REACH_ALL] | wanted[REACH_LATER] | wanted[REACH_BUSY];

	for (enum detail detail = 0; detail < ROW_DETAILS; detail++) {
		if (for_all >> handles[detail].index & 1)
			update_all_rows(&pass, detail);
		else if (group_wanted(&handles[detail], sample))
			update_shown_rows(&pass, detail);
	}
	locked_finish(pass.locked, sample);
	if (group_wanted(&handles[CLOCK], sample))
		put_clock(&handles[CLOCK], sample);
}

static void close_details(void *state)
{
	locked_free(state);
}

const struct procfs_part procfs_task_details = {
	PROCFS_GROUPS(groups),
	.state_size = sizeof(struct locked_reads),
	.sample = take_sample,
	.close = close_details,
};

/* Paths can be as private as a command line. */
void task_details_capture(struct capture *capture, pid_t pid)
{
	uint64_t ioprio;

	capture_file(capture, PATH_OF("proc/%d/limits", pid));
	capture_file(capture, PATH_OF("proc/%d/oom_score", pid));
	if (!get_ioprio(capture->from, pid, &ioprio))
		capture_number(capture, PATH_OF("proc/%d/ioprio", pid), ioprio);
	for (size_t i = 0; capture->with_cmdline && i <= CWD; i++) {
		const char *path = PATH_OF("proc/%d/%s", pid, locked_files[i].name);

		if (!capture_read(capture, read_link, path))
			capture_write(capture, path, capture->text.data, capture->text.len);
	}
}
