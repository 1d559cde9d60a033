/*
 * silent_mount DIR FLAG SECONDS: a FUSE filesystem on DIR that takes requests and does not answer
 * them while the file FLAG exists, as sshfs does when its network has gone. See mounts.py.
 *
 * It prints its PID once it is mounted, and ends after SECONDS, which releases all who wait.
 */
#define FUSE_USE_VERSION 31

#include <fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 4096, BLOCKS = 1000, FREE = 750, LOOK_US = 10000 };

static const char *flag;

static void keep_silent(void)
{
	while (!access(flag, F_OK))
		usleep(LOOK_US);
}

static int describe(const char *path, struct stat *status, struct fuse_file_info *file)
{
	(void)file;
	keep_silent();
	*status =
		(struct stat){ .st_mode = strcmp(path, "/file") ? S_IFDIR | 0755 : S_IFREG | 0644 };
	return 0;
}

static int tell_space(const char *path, struct statvfs *space)
{
	(void)path;
	keep_silent();
	*space = (struct statvfs){ .f_bsize = BLOCK,
				   .f_frsize = BLOCK,
				   .f_blocks = BLOCKS,
				   .f_bfree = FREE,
				   .f_bavail = FREE,
				   .f_namemax = 255 };
	return 0;
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = { .getattr = describe,
							   .statfs = tell_space };
	char *options[] = { argv[0], "-o", "fsname=far:/export,subtype=silent" };
	struct fuse_args args = FUSE_ARGS_INIT(3, options);
	struct fuse *fuse = fuse_new(&args, &operations, sizeof(operations), NULL);

	if (argc != 4 || !fuse || fuse_mount(fuse, argv[1]))
		return 1;
	flag = argv[2];
	alarm((unsigned)strtol(argv[3], NULL, 10));
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	return fuse_loop(fuse);
}
