/*
 * Handles of processes and threads. An open directory of a mounted procfs belongs to one
 * incarnation, and is empty once that has been reaped. So if it is not empty after a sample, the
 * sample was of that task. In a tree, a task is known by its start time and the boot ID.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/context.h"
#include "lib/values.h"

struct drilltop_task {
	struct asker asker;
	char prefix[48], directory[48];
	int pin; /* its directory, or -1 */
	uint64_t start;
	struct host host;
	bool gone;
};

struct visit {
	struct drilltop_task *task;
	struct drilltop_value *values;
};

static bool pin_is_empty(const struct drilltop_task *task)
{
	struct stat status;

	return task->pin >= 0 && fstatat(task->pin, "stat", &status, 0) &&
	       (errno == ENOENT || errno == ESRCH);
}

/* Returns 0 or an errno value. The ledger does not know of the copy, which outlives it. */
static int pin(struct drilltop_task *task, const struct root *root)
{
	int fd = root_open_file(root, task->directory, O_PATH | O_DIRECTORY);

	if (fd < 0)
		return -fd;
	task->pin = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	int problem = task->pin < 0 ? errno : 0;

	close(fd);
	return problem;
}

static void bind_task(struct inquiry *inquiry, void *argument)
{
	struct drilltop_task *task = argument;
	struct drilltop_value start = { 0 };
	struct error why;
	struct root root;

	if (!root_open(&root, task->asker.sysroot, &why)) {
		inquiry_fail(inquiry, DRILLTOP_BAD_ROOT, NULL, NULL, &why);
		return;
	}
	int problem = root.real_proc ? pin(task, &root) : 0;

	root_close(&root);
	values_answer(inquiry, inquiry->wording, &start);
	task->start = start.as.uint64;
	task->host = inquiry->store->host;
	if (pin_is_empty(task))
		problem = ENOENT;
	if (!problem)
		return;
	error_set(&why, _("cannot open '%s': %s"), task->directory, strerror(problem));
	inquiry_fail(inquiry, problem == ENOENT ? DRILLTOP_NO_ROW : DRILLTOP_FAILED, NULL, NULL,
		     &why);
}

static int task_open(struct drilltop *context, const char *prefix, const char *directory,
		     struct drilltop_task **out)
{
	struct wording wording = { .prefix = prefix,
				   .names = &(const char *){ "start" },
				   .count = 1 };

	if (out)
		*out = NULL;
	if (!context)
		return DRILLTOP_BAD_ARGUMENT;
	if (!out)
		return asker_refuse(&context->asker, DRILLTOP_BAD_ARGUMENT);
	struct drilltop_task *task = calloc(1, sizeof(*task));

	if (!task || !asker_init(&task->asker, context->asker.sysroot)) {
		free(task);
		return asker_refuse(&context->asker, DRILLTOP_NO_MEMORY);
	}
	task->pin = -1;
	snprintf(task->prefix, sizeof(task->prefix), "%s", prefix);
	snprintf(task->directory, sizeof(task->directory), "%s", directory);
	/* The context asks, so that the message is its own and the handle starts small. */
	int status = asker_run(&context->asker, &wording, bind_task, task);

	if (status)
		drilltop_task_close(task);
	else
		*out = task;
	return status;
}

/* As unsigned numbers, negative IDs are those of no task rather than bad names. */
int drilltop_process_open(struct drilltop *context, int pid, struct drilltop_task **task)
{
	return task_open(context, PATH_OF("task.%u.", (unsigned)pid),
			 PATH_OF("proc/%u", (unsigned)pid), task);
}

int drilltop_thread_open(struct drilltop *context, int pid, int tid, struct drilltop_task **task)
{
	return task_open(context, PATH_OF("task.%u.thread.%u.", (unsigned)pid, (unsigned)tid),
			 PATH_OF("proc/%u/task/%u", (unsigned)pid, (unsigned)tid), task);
}

static bool has_ended(const struct drilltop_task *task, const struct drilltop_value *start,
		      const struct host *host)
{
	if (task->pin >= 0)
		return pin_is_empty(task);
	if (*task->host.boot_id && *host->boot_id && strcmp(task->host.boot_id, host->boot_id) != 0)
		return true;
	return start->status == DRILLTOP_NO_ROW ||
	       (!start->status && start->as.uint64 != task->start);
}

/* The start time is asked for too, after the caller's names. */
static void answer(struct inquiry *inquiry, void *argument)
{
	const struct visit *visit = argument;
	struct drilltop_task *task = visit->task;
	size_t count = inquiry->wording->count;
	const char **names = mem_zero(count + 1, sizeof(*names));
	struct drilltop_value *values = mem_zero(count + 1, sizeof(*values));

	for (size_t i = 0; i <= count; i++)
		names[i] = i < count ? inquiry->wording->names[i] : "start";
	values_answer(
		inquiry,
		&(struct wording){ .prefix = task->prefix, .names = names, .count = count + 1 },
		values);
	int unproven = task->pin < 0 ? values[count].status : DRILLTOP_OK;

	if (!values_are_void(inquiry->status))
		task->gone = has_ended(task, &values[count], &inquiry->store->host);
	/* Without its start time, what a tree has under the ID may be another task's. */
	for (size_t i = 0; i < count; i++)
		visit->values[i] = unproven && !values[i].status
					   ? (struct drilltop_value){ .status = unproven }
					   : values[i];
	free(values);
	free(names);
}

int drilltop_task_get(struct drilltop_task *task, const char *const *names, size_t count,
		      struct drilltop_value *values)
{
	struct wording wording = { .names = names, .count = count };
	int status = DRILLTOP_GONE;

	if (!task)
		return values_fail(values, count, DRILLTOP_BAD_ARGUMENT);
	if (count && !values)
		return asker_refuse(&task->asker, DRILLTOP_BAD_ARGUMENT);
	values_fail(values, count, DRILLTOP_FAILED);
	if (!task->gone)
		status = asker_run(&task->asker, &wording, answer, &(struct visit){ task, values });
	if (task->gone)
		return values_fail(values, count, asker_refuse(&task->asker, DRILLTOP_GONE));
	return values_are_void(status) ? values_fail(values, count, status) : status;
}

const char *drilltop_task_message(const struct drilltop_task *task)
{
	return task ? task->asker.message.text : "";
}

void drilltop_task_close(struct drilltop_task *task)
{
	int cancellation;

	if (!task)
		return;
	asker_free(&task->asker);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	if (task->pin >= 0)
		close(task->pin);
	pthread_setcancelstate(cancellation, NULL);
	free(task);
}
