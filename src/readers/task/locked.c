/*
 * cmdline and smaps_rollup. The kernel takes a process's memory lock to write them, and a process
 * that waits for a hung filesystem can hold that lock for ever. So helpers read them.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "readers/task/task.h"

enum {
	/* A command line can run to megabytes. */
	TEXT_LIMIT = 16384,
	/* So many are read before any is stored, which bounds the memory that they take. */
	BATCH = 1024,
};

#define CUT_MARK " [cut]"

struct locked_file {
	struct root root; /* a copy, of which only the descriptors are used */
	pid_t pid;
	enum task_file file;
	int problem;
	char *text;
	size_t len;
};

static void release(void *data)
{
	struct locked_file *job = data;

	free(job->text);
	job->text = NULL;
}

/* Many are out at once, so the text gets no more memory than it needs. */
static void read_file(void *data)
{
	struct locked_file *job = data;
	struct buf text = { 0 };
	int fd = root_open_file(
		&job->root, PATH_OF("proc/%d/%s", job->pid, task_file_names[job->file]), O_RDONLY);

	job->problem = fd < 0 ? -fd : root_read_fd(fd, &text, TEXT_LIMIT + 2, true);
	if (fd >= 0)
		close(fd);
	/* One that just fits has a NUL after it. */
	if (text.len > TEXT_LIMIT + 1 || (text.len > TEXT_LIMIT && text.data[TEXT_LIMIT])) {
		buf_truncate(&text, TEXT_LIMIT);
		buf_puts(&text, CUT_MARK);
	}
	release(job);
	job->text = mem_copy(buf_text(&text), text.len);
	job->len = text.len;
	buf_free(&text);
}

static const struct slow_kind cmdline_kind = { N_("command line"), sizeof(struct locked_file),
					       read_file, release };
static const struct slow_kind pss_kind = { N_("memory map"), sizeof(struct locked_file), read_file,
					   release };

static struct slow_read **read_of(struct process *process, enum task_group group)
{
	return group == TASK_CMDLINE ? &process_extra(process)->cmdline
				     : &process_extra(process)->pss;
}

static void put_cmdline(const struct group_ref *group, uint32_t slot, char *text, size_t len)
{
	/* A program that sets its own title pads the rest with NULs or spaces. */
	while (len && (!text[len - 1] || text[len - 1] == ' '))
		text[--len] = '\0';
	for (size_t i = 0; i < len; i++)
		if (!text[i])
			text[i] = ' ';
	group_put(group, slot, 0, NULL);
	group_put_text(group, slot, 0, text);
}

static void put_answer(struct tasks *tasks, struct errand errand, struct locked_file *job)
{
	static const struct procfs_label pss_label = { "Pss:", 0 };
	bool is_cmdline = job->file == FILE_CMDLINE;
	const struct group_ref *group = &tasks->task[is_cmdline ? TASK_CMDLINE : TASK_PSS];
	uint64_t pss;

	if (!job->problem && is_cmdline)
		put_cmdline(group, errand.slot, job->text, job->len);
	else if (!job->problem && procfs_parse_labels(job->text, &pss_label, 1, &pss))
		group_put(group, errand.slot, 0, &pss);
	else /* ESRCH: a kernel thread has no memory to describe. */
		group_fail(group, errand.slot, job->problem == ESRCH ? ENOENT : job->problem);
}

static bool has_value(const struct tasks *tasks, uint32_t slot, enum task_group group)
{
	return table_status(tasks->table, slot, tasks->task[group].index) == STATUS_OK;
}

/* Returns whether there is a read to look at after the wait. */
static bool start(struct tasks *tasks, uint32_t slot, enum task_group group, bool due)
{
	struct process *process = &tasks->processes.at[slot];

	if (!due && (!process->extra || !*read_of(process, group) || !(process->held & BIT(group))))
		return false;
	struct slow_read **read = read_of(process, group);

	if (!*read)
		*read = slow_new(sample_slow_pool(tasks->sample),
				 group == TASK_CMDLINE ? &cmdline_kind : &pss_kind, process->pid,
				 NULL);
	struct locked_file *job =
		due || !has_value(tasks, slot, group) ? slow_prepare(*read) : NULL;

	if (job) {
		job->root = *tasks->sample->root;
		job->pid = process->pid;
		job->file = group == TASK_CMDLINE ? FILE_CMDLINE : FILE_SMAPS;
		slow_start(*read);
	}
	return true;
}

void locked_start(struct tasks *tasks, uint32_t slot, uint32_t groups)
{
	uint32_t out = 0;

	if (tasks->locked_errands.count == BATCH)
		locked_finish(tasks);
	if (groups & BIT(TASK_CMDLINE) && tasks->sample->root->real_proc &&
	    task_is_kernel_thread(tasks, slot))
		put_cmdline(&tasks->task[TASK_CMDLINE], slot, (char[]){ "" }, 0);
	else if (start(tasks, slot, TASK_CMDLINE, groups & BIT(TASK_CMDLINE)))
		out |= BIT(TASK_CMDLINE);
	if (start(tasks, slot, TASK_PSS, groups & BIT(TASK_PSS)))
		out |= BIT(TASK_PSS);
	if (out)
		ARRAY_PUSH(tasks->locked_errands, (struct errand){ slot, out });
}

static void finish(struct tasks *tasks, struct errand errand, enum task_group group)
{
	struct process *process = &tasks->processes.at[errand.slot];
	struct slow_read **read = read_of(process, group);
	enum slow_result result = slow_take(*read);
	/* While a source is backed off from, its last answer stands until the row's turn. */
	bool stands = result == SLOW_RESTING && has_value(tasks, errand.slot, group) &&
		      !fresh_turn(tasks->table->store, errand.slot);

	if (result == SLOW_DONE)
		put_answer(tasks, errand, slow_data(*read));
	else if (!stands)
		group_fail(&tasks->task[group], errand.slot, ETIMEDOUT);
	if (result != SLOW_DONE || !has_value(tasks, errand.slot, group))
		process->outdated |= BIT(group);
	if (slow_is_settled(*read)) {
		slow_free(*read);
		*read = NULL;
	}
}

void locked_finish(struct tasks *tasks)
{
	slow_wait(sample_slow_pool(tasks->sample));
	for (size_t i = 0; i < tasks->locked_errands.count; i++) {
		struct errand errand = tasks->locked_errands.at[i];

		if (errand.groups & BIT(TASK_CMDLINE))
			finish(tasks, errand, TASK_CMDLINE);
		if (errand.groups & BIT(TASK_PSS))
			finish(tasks, errand, TASK_PSS);
		process_trim_extra(tasks, &tasks->processes.at[errand.slot]);
	}
	tasks->locked_errands.count = 0;
}
