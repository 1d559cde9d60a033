#include "base/scan.h"
#include "readers/task/details.h"
#include "readers/task/task.h"

/* The process's own directory, or a thread's. False if it has no stat, as when it has ended. */
static bool copy_task(struct capture *capture, struct users *users, const char *directory)
{
	uint64_t uids[2];

	if (!capture_file(capture, PATH_OF("%s/stat", directory)))
		return false;
	capture_file(capture, PATH_OF("%s/schedstat", directory));
	capture_file(capture, PATH_OF("%s/io", directory));
	capture_file(capture, PATH_OF("%s/wchan", directory));
	if (capture_file(capture, PATH_OF("%s/status", directory)) &&
	    scan_labelled(capture->text.data, "\nUid:", uids, 2) == 2)
		users_name(users, capture->from, (uint32_t)uids[1]);
	return true;
}

static void copy_process(struct capture *capture, struct users *users, pid_t pid)
{
	struct pid_list tids = { 0 };

	if (!copy_task(capture, users, PATH_OF("proc/%d", pid)))
		return;
	capture_file(capture, PATH_OF("proc/%d/statm", pid));
	capture_file(capture, PATH_OF("proc/%d/smaps_rollup", pid));
	if (capture->with_cmdline)
		capture_file(capture, PATH_OF("proc/%d/cmdline", pid));
	handles_capture(capture, pid);
	task_details_capture(capture, pid);
	task_list(capture->from, pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		copy_task(capture, users, PATH_OF("proc/%d/task/%d", pid, tids.at[i]));
	free(tids.at);
}

void task_capture(struct capture *capture)
{
	struct pid_list pids = { 0 };
	struct users users = { 0 };

	cpu_bound_capture(capture);
	task_list(capture->from, 0, &pids);
	for (size_t i = 0; i < pids.count && !capture->failed; i++)
		copy_process(capture, &users, pids.at[i]);
	users_look_up(&users, capture->pool);
	users_as_passwd(&users, &capture->text);
	capture_write(capture, "etc/passwd", buf_text(&capture->text), capture->text.len);
	users_forget(&users);
	free(pids.at);
}
