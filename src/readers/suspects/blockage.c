#include "readers/suspects/blockage.h"

#include <stdio.h>
#include <string.h>

#include "readers/suspects/calls.h"

static void read_file(const struct thread_at *thread, struct blockage *blockage, struct buf *text)
{
	struct call call;

	if (call_read(thread, &call, text) || !call_read_file(thread, &call, text))
		return;
	if (*buf_text(text) != '/' || text->len >= sizeof(blockage->path))
		return;
	memcpy(blockage->path, text->data, text->len + 1);
	blockage->fd = call_descriptor(&call);
}

/* From the text of /proc/PID/cgroup, gives its freezer, and the path of that one's state. */
static bool find_freezer(const char *cgroups, struct blockage *blockage, struct buf *path)
{
	static const char label[] = ":freezer:";
	const char *at = strstr(cgroups, label);

	if (!at)
		return false;
	at += strlen(label);
	snprintf(blockage->freezer, sizeof(blockage->freezer), "%.*s", (int)strcspn(at, "\n"), at);
	buf_printf(path, "sys/fs/cgroup/freezer%s/freezer.state", blockage->freezer);
	/* So begins the path of a cgroup outside our namespace. */
	return !strstr(blockage->freezer, "/..");
}

/* On v1 a frozen task is in state D, and since Linux 6.1 it keeps the wchan that it slept in. */
static void read_freezer(struct blockage_job *job, struct buf *text)
{
	struct buf path = { 0 };
	bool found = !root_read(&job->root, PATH_OF("proc/%d/cgroup", job->pid), text) &&
		     find_freezer(text->data, &job->blockage, &path) &&
		     !root_read(&job->root, path.data, text);

	if (!found || strcmp(text->data, "FROZEN\n") != 0)
		*job->blockage.freezer = '\0';
	buf_free(&path);
}

static void read_blockage(void *data)
{
	struct blockage_job *job = data;
	struct thread_at thread = { &job->root, job->pid, job->tid };
	struct buf text = { 0 };

	job->blockage = (struct blockage){ .fd = -1 };
	call_read_wchan(&thread, job->blockage.wchan, sizeof(job->blockage.wchan), &text);
	read_freezer(job, &text);
	read_file(&thread, &job->blockage, &text);
	buf_free(&text);
}

const struct slow_kind blockage_kind = { N_("wait channel"), sizeof(struct blockage_job),
					 read_blockage, NULL };

void blockage_capture(struct capture *capture, pid_t pid)
{
	struct blockage blockage;
	struct buf path = { 0 };

	if (!capture_read(capture, root_read, PATH_OF("proc/%d/cgroup", pid)) &&
	    find_freezer(capture->text.data, &blockage, &path))
		capture_file(capture, path.data);
	buf_free(&path);
}
