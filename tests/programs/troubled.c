/*
 * troubled NAME WHAT [NUMBER...]: takes that name, and gets into trouble or only seems to. It ends
 * by itself after a minute, as do its children. See troubles.py.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LIFETIME = 60, US_PER_MS = 1000 };

static long first, second;

static void limit(int resource, long most)
{
	if (setrlimit(resource, &(struct rlimit){ (rlim_t)most, (rlim_t)most }))
		exit(2);
}

static void pause_ms(long ms)
{
	usleep((useconds_t)(ms * US_PER_MS));
}

/* Returns 0 in the child, which has that name and ends with its parent. */
static pid_t child(const char *name)
{
	pid_t pid = fork();

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, name);
	}
	return pid;
}

/* sockets LIMIT OPEN: up to OPEN descriptors in all. */
static void sockets(void)
{
	int fd;

	limit(RLIMIT_NOFILE, first);
	while ((fd = socket(AF_UNIX, SOCK_DGRAM, 0)) >= 0 && fd + 1 < second)
		;
}

/* forks LIMIT COUNT: so many sleeping children, or as many as it may. LIMIT 0 sets none. */
static void forks(void)
{
	pid_t pid = 1;

	if (first)
		limit(RLIMIT_NPROC, first);
	for (long n = 0; n < second && pid > 0; n++)
		pid = child("drone");
}

/* orphans COUNT: children that end, and are not reaped. */
static void orphans(void)
{
	for (long n = 0; n < first; n++)
		if (!child("undead"))
			_exit(0);
}

/* reaps COUNT MS: again and again so many children, which are zombies for so long. */
static void reaps(void)
{
	for (;;) {
		orphans();
		pause_ms(second);
		while (wait(NULL) > 0)
			;
	}
}

/* restarts CODE MS: a child that lives so long, then exits, or with a CODE below 0 is signalled. */
static void restarts(void)
{
	for (;; wait(NULL)) {
		if (child("victim"))
			continue;
		prctl(PR_SET_DUMPABLE, 0);
		pause_ms(second);
		if (first < 0)
			raise((int)-first);
		_exit((int)first);
	}
}

/* retries STATUS MS: a child that exits after a millisecond, and after so long the next. */
static void retries(void)
{
	for (;; pause_ms(second)) {
		if (!child("victim")) {
			pause_ms(1);
			_exit((int)first);
		}
		wait(NULL);
	}
}

/* The parent of a vfork() is in state D until its child ends. */
static void *block(void *unused)
{
	for (;;) {
		if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
			/* NOLINTBEGIN(clang-analyzer-unix.Vfork) */
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			pause_ms(first);
			/* NOLINTEND(clang-analyzer-unix.Vfork) */
			_exit(0);
		}
		wait(NULL);
	}
	return unused;
}

/* blocks MS THREAD: is in state D for so long at a time; with THREAD 1, in a second thread. */
static void blocks(void)
{
	pthread_t thread;

	if (second)
		pthread_create(&thread, NULL, block, NULL);
	else
		block(NULL);
}

/* stops AWAITED: stops itself. With AWAITED 1 it holds a lock for which a child waits. */
static void stops(void)
{
	char path[] = "/tmp/troubled-XXXXXX";
	int held = mkstemp(path), wanted = open(path, O_RDONLY);

	unlink(path);
	flock(held, LOCK_EX);
	if (first && !child("waiter"))
		flock(wanted, LOCK_EX);
	else
		raise(SIGSTOP);
}

/* traces: holds a child, as a debugger does at a breakpoint. */
static void traces(void)
{
	if (!child("debuggee") && !ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		raise(SIGSTOP);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} troubles[] = {
		{ "sockets", sockets }, { "forks", forks },       { "orphans", orphans },
		{ "reaps", reaps },     { "restarts", restarts }, { "blocks", blocks },
		{ "stops", stops },     { "traces", traces },     { "retries", retries },
	};
	struct sigevent kill_me = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	timer_t timer;

	/* No other signal ends a process that is stopped. */
	if (argc < 3 || timer_create(CLOCK_MONOTONIC, &kill_me, &timer) ||
	    timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_sec = LIFETIME }, NULL))
		return 2;
	prctl(PR_SET_NAME, argv[1]);
	first = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	second = argc > 4 ? strtol(argv[4], NULL, 10) : 0;
	for (size_t i = 0; i < sizeof(troubles) / sizeof(*troubles); i++)
		if (!strcmp(argv[2], troubles[i].name))
			troubles[i].run();
	for (;;)
		pause();
}
