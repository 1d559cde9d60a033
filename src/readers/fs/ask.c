#include "readers/fs/ask.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"
#include "readers/fds/fd_dir.h"

enum { CHILD_STACK = 64 << 10 };

static struct space space_of(const struct statfs *said)
{
	/* FUSE tells a caller that it does not let in nothing but zeros. */
	if (!said->f_bsize && !said->f_namelen)
		return (struct space){ .problem = EACCES };
	return (struct space){
		.block_size = (uint64_t)(said->f_frsize ? said->f_frsize : said->f_bsize),
		.blocks = said->f_blocks,
		.free = said->f_bfree,
		.available = said->f_bavail,
		.inodes = said->f_files,
		.free_inodes = said->f_ffree,
	};
}

struct space ask_in_place(const struct mount *mount)
{
	struct statfs said;

	return statfs(mount->point, &said) ? (struct space){ .problem = errno } : space_of(&said);
}

/* It may have been unmounted since it was listed. No server is asked about this. */
static bool is_another_mount(int fd, const struct mount *mount)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status))
		return false;
	/* On btrfs the devices differ, so before Linux 5.8 there is no telling. */
	return status.stx_mask & STATX_MNT_ID && status.stx_mnt_id != mount->id &&
	       mount_device(status.stx_dev_major, status.stx_dev_minor) != mount->device;
}

/* O_PATH mounts nothing, and a root with a path keeps a container's links from leading out. */
static int open_mount(const char *root_path, const struct mount *mount)
{
	struct root root = { .path = (char *)"", .proc_fd = -1 };

	root.fd = open(root_path, O_PATH | O_CLOEXEC);
	if (root.fd < 0)
		return -errno;
	int fd = root_open_file(&root, mount->point[1] ? mount->point + 1 : ".", O_PATH);

	close(root.fd);
	if (fd < 0 || !is_another_mount(fd, mount))
		return fd;
	close(fd);
	return -ENOENT;
}

static void ask(struct question *question)
{
	struct statfs said;
	int fd = open_mount(question->roots[0], &question->mount);

	if (fd < 0 && question->roots[1])
		fd = open_mount(question->roots[1], &question->mount);
	if (fd < 0) {
		question->answer.problem = -fd;
		return;
	}
	question->answer =
		fstatfs(fd, &said) ? (struct space){ .problem = errno } : space_of(&said);
	close(fd);
}

/* Whoever reads our output waits until the last copy of its pipe is closed. */
static void close_all(void)
{
#ifdef SYS_close_range
	if (!syscall(SYS_close_range, 0, ~0U, 0))
		return;
#endif
	for (long fd = MIN(sysconf(_SC_OPEN_MAX), UINT16_MAX); fd >= 0; fd--)
		close((int)fd);
}

/* It shares our memory, so it takes no lock and allocates nothing. */
static int ask_as_child(void *question)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, ASK_PROCESS_NAME);
	close_all();
	ask(question);
	return 0;
}

/* A thread that cannot be killed would keep this program from ending. Another process does not. */
static void ask_through_child(struct question *question)
{
	_Alignas(max_align_t) char stack[CHILD_STACK];

	question->answer.problem = EINTR;
	pid_t child = clone(ask_as_child, stack + sizeof(stack), CLONE_VM, question);

	if (child < 0)
		question->answer.problem = errno;
	while (child > 0 && waitpid(child, NULL, __WALL) < 0 && errno == EINTR)
		continue;
}

static void work(void *data)
{
	struct question *question = data;

	question->began = clock_boot();
	if (question->mount.risk == RISK_UNKILLABLE)
		ask_through_child(question);
	else
		ask(question);
	question->ended = clock_boot();
}

static void release(void *data)
{
	struct question *question = data;

	mount_free(&question->mount);
	free(question->roots[0]);
	free(question->roots[1]);
}

const struct slow_kind question_kind = { N_("free space"), sizeof(struct question), work, release };

void ask_prepare(struct question *question, const struct root *root, pid_t pid,
		 const struct mount *mount)
{
	release(question);
	*question = (struct question){ 0 };
	mount_copy(&question->mount, mount);
	question->roots[0] = fd_dir_full_path(root, pid ? PATH_OF("proc/%d/root", pid) : "");
	/* A host's root that is mounted into a container needs no privilege. */
	if (pid == 1 && root->path)
		question->roots[1] = mem_string(root->path);
}
