#include "readers/suspects/wait.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/fds/fd_dir.h"

#define THREAD_FILE(job, name) PATH_OF("proc/%d/task/%d/" name, (job)->pid, (job)->tid)

/* How a system call's first arguments say which file it is about. */
enum naming { NAMES_NOTHING, BY_DESCRIPTOR, BY_NAME, BY_DIRECTORY_AND_NAME };

static enum naming naming_of(uint64_t call)
{
	switch (call) {
	case SYS_read:
	case SYS_write:
	case SYS_readv:
	case SYS_writev:
	case SYS_pread64:
	case SYS_pwrite64:
	case SYS_preadv:
	case SYS_pwritev:
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_syncfs:
	case SYS_fallocate:
	case SYS_ftruncate:
	case SYS_getdents64:
	case SYS_fstatfs:
	case SYS_ioctl:
		return BY_DESCRIPTOR;
#ifdef SYS_open /* Newer architectures have only the calls that take a directory. */
	case SYS_open:
	case SYS_stat:
	case SYS_lstat:
	case SYS_access:
	case SYS_mkdir:
	case SYS_rename:
	case SYS_unlink:
#endif
	case SYS_statfs:
	case SYS_chdir:
	case SYS_umount2:
		return BY_NAME;
#ifdef SYS_newfstatat
	case SYS_newfstatat:
#endif
	case SYS_openat:
	case SYS_statx:
	case SYS_faccessat:
	case SYS_mkdirat:
	case SYS_unlinkat:
	case SYS_renameat2:
		return BY_DIRECTORY_AND_NAME;
	default:
		return NAMES_NOTHING;
	}
}

/* The file has the call's number, and then its arguments as "0x3 0x7ffc10". */
static enum naming read_call(const struct wait_job *job, uint64_t arguments[2], struct buf *text)
{
	uint64_t call;

	if (root_read(&job->root, THREAD_FILE(job, "syscall"), text))
		return NAMES_NOTHING;
	char *at = text->data;

	if (!scan_uint(&at, &call))
		return NAMES_NOTHING;
	for (int i = 0; i < 2; i++) {
		if (strncmp(at, " 0x", 3) != 0)
			return NAMES_NOTHING;
		arguments[i] = strtoull(at, &at, 16);
	}
	return *at == ' ' ? naming_of(call) : NAMES_NOTHING;
}

static bool read_name(const struct wait_job *job, uint64_t address, char *name, size_t size)
{
	int memory = job->root.real_proc && address <= INT64_MAX
			     ? root_open_file(&job->root, THREAD_FILE(job, "mem"), O_RDONLY)
			     : -1;

	if (memory < 0)
		return false;
	ssize_t len = pread(memory, name, size, (off_t)address);

	close(memory);
	return len > 0 && memchr(name, '\0', (size_t)len);
}

/* Leaves in `path` the whole of a name that starts from a directory, unless it is whole already. */
static bool resolve_name(const struct wait_job *job, int directory, const char *name,
			 struct buf *path)
{
	buf_truncate(path, 0);
	if (*name != '/') {
		int problem = directory == AT_FDCWD
				      ? root_read_link(&job->root, THREAD_FILE(job, "cwd"), path)
				      : fd_dir_target(&job->root, NULL, job->tid, directory, path);

		if (problem)
			return false;
		buf_puts(path, *name && path->len > 1 ? "/" : "");
	}
	buf_puts(path, name);
	return true;
}

static void read_file(struct wait_job *job, struct buf *text)
{
	struct wait *wait = &job->wait;
	uint64_t arguments[2];
	enum naming naming = read_call(job, arguments, text);
	char name[sizeof(wait->path)];
	bool found = false;

	if (naming == BY_DESCRIPTOR) {
		found = !fd_dir_target(&job->root, NULL, job->pid, (int)arguments[0], text);
	} else if (naming != NAMES_NOTHING) {
		bool has_directory = naming == BY_DIRECTORY_AND_NAME;

		found = read_name(job, arguments[has_directory], name, sizeof(name)) &&
			resolve_name(job, has_directory ? (int)arguments[0] : AT_FDCWD, name, text);
	}
	if (!found || *buf_text(text) != '/' || text->len >= sizeof(wait->path))
		return;
	memcpy(wait->path, text->data, text->len + 1);
	wait->fd = naming == BY_DESCRIPTOR ? (int)arguments[0] : -1;
}

/* From the text of /proc/PID/cgroup, gives its freezer, and the path of that one's state. */
static bool find_freezer(const char *cgroups, struct wait *wait, struct buf *path)
{
	static const char label[] = ":freezer:";
	const char *at = strstr(cgroups, label);

	if (!at)
		return false;
	at += strlen(label);
	snprintf(wait->freezer, sizeof(wait->freezer), "%.*s", (int)strcspn(at, "\n"), at);
	buf_printf(path, "sys/fs/cgroup/freezer%s/freezer.state", wait->freezer);
	/* So begins the path of a cgroup outside our namespace. */
	return !strstr(wait->freezer, "/..");
}

/* On v1 a frozen task is in state D, and since Linux 6.1 it keeps the wchan that it slept in. */
static void read_freezer(struct wait_job *job, struct buf *text)
{
	struct buf path = { 0 };
	bool found = !root_read(&job->root, PATH_OF("proc/%d/cgroup", job->pid), text) &&
		     find_freezer(text->data, &job->wait, &path) &&
		     !root_read(&job->root, path.data, text);

	if (!found || strcmp(text->data, "FROZEN\n") != 0)
		*job->wait.freezer = '\0';
	buf_free(&path);
}

static void read_wait(void *data)
{
	struct wait_job *job = data;
	struct buf text = { 0 };

	job->wait = (struct wait){ .fd = -1 };
	/* It says 0 to those who may not know. */
	if (!root_read(&job->root, THREAD_FILE(job, "wchan"), &text) && *text.data != '0')
		snprintf(job->wait.wchan, sizeof(job->wait.wchan), "%s", scan_trim(text.data));
	read_freezer(job, &text);
	read_file(job, &text);
	buf_free(&text);
}

const struct slow_kind wait_kind = { N_("wait channel"), sizeof(struct wait_job), read_wait, NULL };

void wait_capture(struct capture *capture, pid_t pid, pid_t tid)
{
	struct wait_job job = { *capture->from, pid, .tid = tid };
	struct buf path = { 0 };

	capture_file(capture, THREAD_FILE(&job, "wchan"));
	if (!capture_read(capture, root_read, PATH_OF("proc/%d/cgroup", pid)) &&
	    find_freezer(capture->text.data, &job.wait, &path))
		capture_file(capture, path.data);
	buf_free(&path);
}
