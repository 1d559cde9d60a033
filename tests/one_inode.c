/* Preloaded, this gives all anonymous files one inode, as rings had before Linux 5.16. */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int fstatat(int dir, const char *path, struct stat *status, int flags)
{
	struct stat anonymous;
	int fd = eventfd(0, 0);

	syscall(SYS_newfstatat, fd, "", &anonymous, AT_EMPTY_PATH);
	close(fd);
	if (syscall(SYS_newfstatat, dir, path, status, flags))
		return -1;
	if (status->st_dev == anonymous.st_dev)
		status->st_ino = anonymous.st_ino;
	return 0;
}
