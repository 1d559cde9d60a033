/*
 * lock_holder DIR SECONDS [PROGRAM ARG...]: a process whose memory lock is held on request. See
 * stalls.py.
 *
 * A child serves a FUSE file on DIR, and answers its read late. One thread reads the file, which
 * keeps its page locked. The main thread then maps it for direct I/O, and so waits for that page
 * with the memory lock held. (A fault on the page would do, but new kernels let go of the lock for
 * that.) A third thread keeps waking, so the process has always just run. With HOLDER_SPINS in the
 * environment, it never sleeps.
 *
 * It prints its PID. A byte on standard input starts the hold, and a second one or SECONDS end it.
 *
 * With PROGRAM it prints a second PID: that of a child which shares its memory, as after vfork, and
 * calls exec on SIGUSR1. On some kernels that exec waits for the lock, and the child's stat with
 * it. The child has a second thread until SIGUSR2, since none can end while the lock is held.
 */
#define FUSE_USE_VERSION 31

#include <fcntl.h>
#include <fuse.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { SIZE = 4096, TICK_US = 20000 };

static int seconds;
static int news[2]; /* from the server: it has mounted; it has been asked for the page */

static void require(int ok, const char *what)
{
	if (ok)
		return;
	perror(what);
	_exit(1);
}

static int describe(const char *path, struct stat *status, struct fuse_file_info *file)
{
	(void)file;
	*status = (struct stat){ .st_mode = strcmp(path, "/") ? S_IFREG | 0444 : S_IFDIR | 0555,
				 .st_size = SIZE };
	return 0;
}

static int open_late(const char *path, struct fuse_file_info *file)
{
	(void)path;
	file->direct_io = (file->flags & O_NONBLOCK) != 0;
	return 0;
}

static int read_late(const char *path, char *out, size_t size, off_t offset,
		     struct fuse_file_info *file)
{
	(void)path, (void)offset, (void)file;
	require(write(news[1], "", 1) == 1, "write");
	poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, seconds * 1000);
	memset(out, 0, size);
	return (int)size;
}

static _Noreturn void serve(char *directory)
{
	static const struct fuse_operations operations = { .getattr = describe,
							   .open = open_late,
							   .read = read_late };
	struct fuse_args args = FUSE_ARGS_INIT(1, &directory);
	struct fuse *fuse = fuse_new(&args, &operations, sizeof(operations), NULL);

	prctl(PR_SET_NAME, "late_server");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	require(fuse && !fuse_mount(fuse, directory), "fuse_mount");
	require(write(news[1], "", 1) == 1, "write");
	_exit(fuse_loop(fuse));
}

static void *read_page(void *fd)
{
	char byte;

	require(read(*(int *)fd, &byte, 1) == 1, "read");
	return NULL;
}

static void *tick(void *unused)
{
	while (getenv("HOLDER_SPINS") || !usleep(TICK_US))
		continue;
	return unused;
}

static int await_signal(void *number)
{
	sigset_t told;

	sigemptyset(&told);
	sigaddset(&told, *(int *)number);
	while (sigwaitinfo(&told, NULL) < 0)
		continue;
	return 0;
}

static int exec_when_told(void *argv)
{
	static _Alignas(max_align_t) char stack[1 << 16];
	int thread_signal = SIGUSR2;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	require(clone(await_signal, stack + sizeof(stack), CLONE_VM | CLONE_SIGHAND | CLONE_THREAD,
		      &thread_signal) > 0,
		"clone");
	await_signal(&(int){ SIGUSR1 });
	return execv(*(char **)argv, argv);
}

static void start_sharing_child(char **argv)
{
	static _Alignas(max_align_t) char stack[1 << 16];
	sigset_t told;

	sigemptyset(&told);
	sigaddset(&told, SIGUSR1);
	sigaddset(&told, SIGUSR2);
	/* A page fault on the way to exec would wait for the lock too soon. */
	require(!sigprocmask(SIG_BLOCK, &told, NULL) && !mlockall(MCL_CURRENT), "mlockall");
	int child = clone(exec_when_told, stack + sizeof(stack), CLONE_VM | SIGCHLD, argv);

	require(child > 0, "clone");
	dprintf(STDOUT_FILENO, "%d\n", child);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char byte;

	require(argc >= 3 && !pipe(news), "usage: lock_holder DIR SECONDS [PROGRAM ARG...]");
	seconds = (int)strtol(argv[2], NULL, 10);
	if (!fork()) {
		memset(argv[0], '-', strlen(argv[0]));
		serve(argv[1]);
	}
	close(news[1]);
	require(read(news[0], &byte, 1) == 1 && !chdir(argv[1]), "the server");
	int cached = open("late", O_RDONLY), direct = open("late", O_RDONLY | O_NONBLOCK);

	require(cached >= 0 && direct >= 0 && !pthread_create(&thread, NULL, tick, NULL), "open");
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	if (argc > 3)
		start_sharing_child(&argv[3]);
	if (read(STDIN_FILENO, &byte, 1) != 1)
		return 0;
	require(!pthread_create(&thread, NULL, read_page, &cached) && read(news[0], &byte, 1) == 1,
		"the reader");
	require(mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE, direct, 0) != MAP_FAILED, "mmap");
	while (read(STDIN_FILENO, &byte, 1) == 1)
		continue;
	return 0;
}
