/*
 * A program whose CPU time has a known split: 70% in seventy() and 30% in thirty(), each under
 * outer(), middle() and inner(). It ends by itself, after so much CPU time.
 *
 *	split MILLISECONDS [MODE [ARGUMENT]]
 *
 *	threads		each of the two in a thread of its own; the second starts late
 *	brief		the 70% in threads of under a millisecond each
 *	library FILE	in that shared object, which is this file built with -DLIBRARY
 *	deep		under more stack than a sample copies
 *	kernel		in the kernel instead, reading /dev/zero
 *	clock		in the vDSO instead
 *	signal		in a signal's handler
 *	exec FILE	and then it becomes FILE
 *
 * It prints its PID, and with MILLISECONDS below 0 waits for SIGUSR1 before it begins.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, used))

/* A round is short, and no two are alike, so that sampling cannot keep step with them. */
enum { ROUND = 20000 };

void outer(int first_share, int second_share);

static _Thread_local volatile unsigned long sink;

static inline __attribute__((always_inline)) void spin(long count)
{
	unsigned long value = 1;

	while (count--) {
		value = value * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(value));
	}
	sink += value;
}

APART static void seventy(long count)
{
	spin(count);
}

APART static void thirty(long count)
{
	spin(count);
	sink++;
}

APART static void inner(int first_share, int second_share)
{
	long length = ROUND + (long)(sink % ROUND);

	seventy(first_share * length);
	thirty(second_share * length);
	sink++;
}

APART static void middle(int first_share, int second_share)
{
	inner(first_share, second_share);
	sink++;
}

APART void outer(int first_share, int second_share)
{
	middle(first_share, second_share);
	sink++;
}

#ifndef LIBRARY
static clock_t end;
static pthread_barrier_t turn;

static int goes_on(void)
{
	return clock() < end;
}

APART static void *second_thread(void *unused)
{
	for (;; pthread_barrier_wait(&turn))
		outer(0, 30);
	return unused;
}

APART static void in_threads(void)
{
	pthread_t thread;

	pthread_barrier_init(&turn, NULL, 2);
	pthread_create(&thread, NULL, second_thread, NULL);
	for (; goes_on(); pthread_barrier_wait(&turn))
		outer(70, 0);
}

APART static void *brief_thread(void *unused)
{
	outer(14, 0);
	return unused;
}

APART static void in_brief_threads(void)
{
	for (pthread_t thread; goes_on(); pthread_join(thread, NULL)) {
		outer(0, 6);
		pthread_create(&thread, NULL, brief_thread, NULL);
	}
}

APART static void in_library(const char *file)
{
	void *library = dlopen(file, RTLD_NOW);
	void (*theirs)(int, int) = library ? (void (*)(int, int))dlsym(library, "outer") : NULL;

	while (theirs && goes_on())
		theirs(7, 3);
}

APART static void under_much_stack(void)
{
	char room[100000];

	__asm__ volatile("" : : "r"(room) : "memory");
	while (goes_on())
		outer(7, 3);
}

APART static void in_kernel(void)
{
	static char bytes[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	while (goes_on() && read(fd, bytes, sizeof(bytes)) > 0)
		continue;
}

APART static void in_vdso(void)
{
	struct timespec now;

	while (goes_on())
		for (int i = 0; i < ROUND; i++)
			clock_gettime(CLOCK_REALTIME, &now);
}

APART static void plainly(int signal)
{
	(void)signal;
	/* It reads the clock seldom, or that would take a column of a flame graph. */
	while (goes_on())
		for (int round = 0; round < 100; round++)
			outer(7, 3);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "";
	long length = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
	sigset_t go;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	printf("%d\n", getpid());
	fflush(stdout);
	if (length < 0)
		sigtimedwait(&go, NULL, &(struct timespec){ .tv_sec = 60 });
	end = clock() + labs(length) * (CLOCKS_PER_SEC / 1000);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = plainly }, NULL);
	if (!strcmp(mode, "threads"))
		in_threads();
	else if (!strcmp(mode, "brief"))
		in_brief_threads();
	else if (!strcmp(mode, "library"))
		in_library(argv[3]);
	else if (!strcmp(mode, "deep"))
		under_much_stack();
	else if (!strcmp(mode, "kernel"))
		in_kernel();
	else if (!strcmp(mode, "clock"))
		in_vdso();
	else if (!strcmp(mode, "signal"))
		raise(SIGUSR2);
	else
		plainly(0);
	if (!strcmp(mode, "exec"))
		execl(argv[3], argv[3], "300", NULL);
	return 0;
}
#endif
