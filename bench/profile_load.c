/* For each byte on standard input, does the same arithmetic and prints the seconds that it took. */
#include <stdio.h>
#include <time.h>

enum { STEPS = 400000000, STACK = 64 << 10 };

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) static void compute(void)
{
	unsigned long value = 1;

	for (int step = 0; step < STEPS; step++) {
		value = value * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

int main(void)
{
	char stack[STACK] = "";

	__asm__ volatile("" : : "r"(stack) : "memory");
	while (getchar() != EOF) {
		double began = now();

		compute();
		printf("%.9f\n", now() - began);
		fflush(stdout);
	}
	return 0;
}
