/*
 * crowd COUNT: a load of sleeping processes for the benchmarks.
 *
 * One in a hundred wakes four times a second, with the phases spread evenly. Prints "ready" once
 * all exist, and ends them when standard input closes.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
	WAKER_EVERY = 100,
	PERIOD_NS = 250000000,
	SECOND_NS = 1000000000,
	MAX_COUNT = 4000000,
};

static _Noreturn void fail(const char *what)
{
	perror(what);
	_exit(1);
}

/* The phase is against the clock's own zero, so it does not depend on when a process was born. */
static void sleep_until_phase(int64_t phase)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	int64_t now = (int64_t)ts.tv_sec * SECOND_NS + ts.tv_nsec;
	int64_t next = now - (now - phase) % PERIOD_NS + PERIOD_NS;

	ts.tv_sec = next / SECOND_NS;
	ts.tv_nsec = next % SECOND_NS;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &ts, NULL);
}

static _Noreturn void live(long index, long count)
{
	for (;;) {
		if (index % WAKER_EVERY == 0)
			sleep_until_phase((int64_t)PERIOD_NS * index / count);
		else
			pause();
	}
}

static void wait_for_eof(int fd)
{
	char byte;

	while (read(fd, &byte, 1) > 0)
		continue;
}

/* Returns once every child has run, which each shows by closing its end of a pipe. */
static void spawn(long count)
{
	pid_t parent = getpid();
	int started[2];

	if (pipe(started) != 0)
		fail("crowd: pipe");
	for (long i = 0; i < count; i++) {
		pid_t pid = fork();

		if (pid < 0)
			fail("crowd: fork");
		if (pid > 0)
			continue;
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
			_exit(1);
		close(STDOUT_FILENO);
		close(started[0]);
		close(started[1]);
		live(i, count);
	}
	close(started[1]);
	wait_for_eof(started[0]);
	close(started[0]);
}

int main(int argc, char **argv)
{
	char *end = NULL;
	long count = argc == 2 ? strtol(argv[1], &end, 10) : 0;

	if (count < 1 || count > MAX_COUNT || *end != '\0') {
		(void)fputs("Usage: crowd COUNT\n", stderr);
		return 2;
	}
	spawn(count);
	if (puts("ready") == EOF || fflush(stdout) != 0)
		fail("crowd: standard output");
	wait_for_eof(STDIN_FILENO);
	return 0;
}
