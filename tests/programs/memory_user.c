/*
 * Takes memory in the test guest, for five minutes at most. It prints a line once it has begun.
 *
 *   memory_user hold MIB CHILDREN   fills that much, and forks children that share it
 *   memory_user leak MIB            takes that much more in each second
 *   memory_user churn MIB           goes through that much again and again
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_SECONDS = 300, PAGE = 4096, MIB = 1 << 20, STEPS_A_SECOND = 16 };

static void touch(volatile char *memory, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE)
		memory[at] = 1;
}

static volatile char *take(size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	touch(memory, size);
	return memory;
}

static void announce(void)
{
	puts("begun");
	fflush(stdout);
}

static void hold(size_t size, long children)
{
	take(size);
	while (children > 0 && fork() > 0)
		children--;
	if (!children)
		announce();
	sleep(LONGEST_SECONDS);
}

/* It goes by the clock, so that it catches up after a pause. */
static void leak(size_t pace)
{
	struct timespec due;

	announce();
	for (clock_gettime(CLOCK_MONOTONIC, &due);; take(pace / STEPS_A_SECOND)) {
		due.tv_nsec += 1000000000 / STEPS_A_SECOND;
		due.tv_sec += due.tv_nsec / 1000000000;
		due.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
}

static void churn(size_t size)
{
	announce();
	for (volatile char *memory = take(size);;)
		touch(memory, size);
}

int main(int argc, char **argv)
{
	size_t size = argc > 2 ? strtoul(argv[2], NULL, 10) * MIB : 0;

	alarm(LONGEST_SECONDS);
	if (argc == 4 && !strcmp(argv[1], "hold"))
		hold(size, strtol(argv[3], NULL, 10));
	else if (argc == 3 && !strcmp(argv[1], "leak"))
		leak(size);
	else if (argc == 3 && !strcmp(argv[1], "churn"))
		churn(size);
	else
		errx(2, "usage: memory_user hold MIB CHILDREN | leak MIB | churn MIB");
	return 0;
}
