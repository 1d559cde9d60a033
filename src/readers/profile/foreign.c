#include "readers/profile/foreign.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/scan.h"

static bool is_alive(pid_t tid)
{
	char first;

	return readlink(PATH_OF("/proc/%d/root", tid), &first, 1) == 1;
}

static void keep_first_alive(void *context, const char *name)
{
	pid_t *found = context;
	uint64_t tid;

	if (!*found && scan_is_uint(name, &tid) && is_alive((pid_t)tid))
		*found = (pid_t)tid;
}

pid_t foreign_thread(pid_t pid)
{
	pid_t found = 0;

	if (!is_alive(pid))
		root_list(&(struct root){ .fd = AT_FDCWD }, PATH_OF("/proc/%d/task", pid),
			  keep_first_alive, &found);
	return found ? found : pid;
}

/* Takes an O_PATH descriptor, with which looking at a device or a FIFO does not open it. */
static int reopen_regular(int handle, struct stat *status)
{
	if (handle < 0)
		return -1;
	int fd = fstat(handle, status) || !S_ISREG(status->st_mode)
			 ? -1
			 : open(PATH_OF("/proc/self/fd/%d", handle),
				O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	close(handle);
	return fd;
}

int foreign_open_link(const char *link, struct stat *status)
{
	return reopen_regular(open(link, O_PATH | O_CLOEXEC), status);
}

int foreign_open(pid_t tid, const char *path, struct stat *status)
{
	/* As a sysroot, so that no link in a container leads out of it. */
	struct root root = { .path = (char *)(tid ? PATH_OF("/proc/%d/root", tid) : "/") };

	root.fd = open(root.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root.fd < 0)
		return -1;
	int handle = root_open_file(&root, path + (*path == '/'), O_PATH | O_NOFOLLOW);

	close(root.fd);
	return reopen_regular(handle, status);
}
