/*
 * crowd COUNT [PERCENT [THREADS [FORKS]]]: a load of sleeping processes for the benchmarks.
 *
 * Each has THREADS threads. PERCENT of all the threads, 1 by default, wake four times a second,
 * with the phases spread evenly. The parent runs /bin/true FORKS times a second. Prints "ready"
 * once all exist, and ends them when standard input closes.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	STACK_SIZE = 64 << 10,
	PERIOD_NS = 250000000,
	SECOND_NS = 1000000000,
	MAX_COUNT = 4000000,
};

static long count, percent = 1, threads = 1, forks;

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

static _Noreturn void live(long index)
{
	for (;;) {
		if (index * percent % 100 < percent)
			sleep_until_phase((int64_t)PERIOD_NS * index / (count * threads));
		else
			pause();
	}
}

static void *live_in_thread(void *index)
{
	live(*(long *)index);
}

static void start_threads(long first)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	for (long i = 1; i < threads; i++) {
		long *index = malloc(sizeof(*index));

		if (!index)
			fail("crowd: malloc");
		*index = first + i;
		if (pthread_create(&thread, &small, live_in_thread, index) != 0)
			fail("crowd: pthread_create");
	}
}

/* In batches, a hundred times a second, until standard input closes. */
static void storm(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	struct timespec start, now;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long done = 0; poll(&input, 1, 10) == 0;) {
		clock_gettime(CLOCK_MONOTONIC, &now);
		int64_t due = (now.tv_sec - start.tv_sec) * forks +
			      (now.tv_nsec - start.tv_nsec) * forks / SECOND_NS;

		for (; done < due; done++) {
			pid_t pid = fork();

			if (pid == 0)
				_exit(execl("/bin/true", "true", NULL));
			if (pid < 0 || waitpid(pid, NULL, 0) < 0)
				fail("crowd: fork");
		}
	}
}

static void wait_for_eof(int fd)
{
	char byte;

	while (read(fd, &byte, 1) > 0)
		continue;
}

/* Returns once every child has run, which each shows by closing its end of a pipe. */
static void spawn(void)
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
		start_threads(i * threads);
		close(STDOUT_FILENO);
		close(started[0]);
		close(started[1]);
		live(i * threads);
	}
	close(started[1]);
	wait_for_eof(started[0]);
	close(started[0]);
}

int main(int argc, char **argv)
{
	long *const numbers[] = { &count, &percent, &threads, &forks };
	int valid = argc >= 2 && argc <= 5;

	for (int i = 1; valid && i < argc; i++) {
		char *end = NULL;

		*numbers[i - 1] = strtol(argv[i], &end, 10);
		valid = *end == '\0' && *numbers[i - 1] >= 0 && *numbers[i - 1] <= MAX_COUNT;
	}
	if (!valid || !count || !threads) {
		(void)fputs("Usage: crowd COUNT [PERCENT [THREADS [FORKS]]]\n", stderr);
		return 2;
	}
	spawn();
	if (puts("ready") == EOF || fflush(stdout) != 0)
		fail("crowd: standard output");
	if (forks)
		storm();
	wait_for_eof(STDIN_FILENO);
	return 0;
}
