/*
 * uring_count: prints the nanoseconds of CPU that an increment takes, with drilltop/counters.h and
 * with atomic_fetch_add(), in turns, a line for each round.
 */
#include <drilltop/counters.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 41, INCREMENTS = 4000000, FIELDS = 4 };

static double cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* As a worker does for one event, each loop raises a few counters in turn. */
static __attribute__((noinline)) double time_ours(struct drilltop_worker *worker)
{
	double began = cpu_time();

	for (int i = 0; i < INCREMENTS; i++)
		drilltop_counters_add(worker, i % FIELDS, 1);
	return (cpu_time() - began) / INCREMENTS;
}

static __attribute__((noinline)) double time_atomic(atomic_ullong *values)
{
	double began = cpu_time();

	for (int i = 0; i < INCREMENTS; i++)
		atomic_fetch_add_explicit(&values[i % FIELDS], 1, memory_order_relaxed);
	return (cpu_time() - began) / INCREMENTS;
}

int main(void)
{
	static _Alignas(128) atomic_ullong values[FIELDS];
	struct drilltop_counters *counters = drilltop_counters_open(1);
	struct drilltop_worker *worker = drilltop_counters_join(counters, NULL);
	struct drilltop_snapshot snapshot;

	for (int round = 0; round < ROUNDS; round++) {
		double ours = time_ours(worker);

		printf("%f %f\n", ours, time_atomic(values));
	}
	bool counted = !drilltop_counters_error(counters) &&
		       drilltop_counters_snapshot(counters, 0, &snapshot) &&
		       snapshot.values[0] == values[0];

	drilltop_counters_close(counters);
	return !counted;
}
