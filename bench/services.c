/*
 * services COUNT THREADS: a load like that of a server, on which nothing sleeps for long.
 *
 * Each process has THREADS threads, a name of its own and a command line of 300 bytes. One of its
 * threads wakes ten times a second, and in one process of ten it uses 1.5% of a CPU. Prints "ready"
 * once all exist, and ends them when standard input closes.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
	STACK_SIZE = 64 << 10,
	SECOND_NS = 1000000000,
	PERIOD_NS = SECOND_NS / 10,
	WORK_NS = PERIOD_NS / 1000 * 15,
	COMMAND_SIZE = 300,
};

static long count, threads, own_index;

static void require(int ok, const char *what)
{
	if (ok)
		return;
	perror(what);
	_exit(1);
}

static int64_t read_clock(clockid_t id)
{
	struct timespec now;

	clock_gettime(id, &now);
	return (int64_t)now.tv_sec * SECOND_NS + now.tv_nsec;
}

/* The processes' phases are spread evenly over the period. */
static void *wake(void *unused)
{
	for (int64_t phase = PERIOD_NS * own_index / count;;) {
		int64_t now = read_clock(CLOCK_MONOTONIC);
		int64_t next = now - (now - phase) % PERIOD_NS + PERIOD_NS;

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ next / SECOND_NS, next % SECOND_NS }, NULL);
		int64_t end = own_index % 10 ? 0 : read_clock(CLOCK_THREAD_CPUTIME_ID) + WORK_NS;

		while (end && read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
			continue;
	}
	return unused;
}

static void *rest(void *unused)
{
	while (pause())
		continue;
	return unused;
}

/* It tells the parent that it is whole by closing its standard output. */
static void serve(const char *name)
{
	pthread_attr_t small;
	pthread_t thread;

	prctl(PR_SET_NAME, name);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	for (long i = 1; i < threads; i++)
		require(!pthread_create(&thread, &small, i == 1 ? wake : rest, NULL),
			"services: pthread_create");
	close(STDOUT_FILENO);
	(threads > 1 ? rest : wake)(NULL);
}

/* Each is this program again, as NAME COUNT THREADS INDEX OPTIONS. */
static void start(char **argv, long index, int started)
{
	char name[32], number[24], options[COMMAND_SIZE + 1] = "";
	pid_t parent = getpid(), pid = fork();

	require(pid >= 0, "services: fork");
	if (pid)
		return;
	int used = snprintf(name, sizeof(name), "crowd-%ld", index) +
		   snprintf(number, sizeof(number), "%ld", index) + (int)strlen(argv[1]) +
		   (int)strlen(argv[2]) + 4;

	memset(options, 'x', used < COMMAND_SIZE ? (size_t)(COMMAND_SIZE - used) : 0);
	require(!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent &&
			dup2(started, STDOUT_FILENO) >= 0,
		"services: a child");
	require(!execl("/proc/self/exe", name, argv[1], argv[2], number, options, NULL),
		"services: exec");
}

int main(int argc, char **argv)
{
	int started[2];
	char byte;

	if (argc < 3 || (count = strtol(argv[1], NULL, 10)) < 1 ||
	    (threads = strtol(argv[2], NULL, 10)) < 1) {
		(void)fputs("Usage: services COUNT THREADS\n", stderr);
		return 2;
	}
	if (argc > 3) {
		own_index = strtol(argv[3], NULL, 10);
		serve(argv[0]);
	}
	require(!pipe2(started, O_CLOEXEC), "services: pipe");
	for (long i = 0; i < count; i++)
		start(argv, i, started[1]);
	close(started[1]);
	require(!read(started[0], &byte, 1) && puts("ready") != EOF && !fflush(stdout),
		"services: standard output");
	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	return 0;
}
