#include "readers/procfs/cpu_times.h"

#include "model/spec.h"
#include "os/taskstat.h"

#define BIT(time) (1U << (time))
#define RESTING (BIT(TIME_IDLE) | BIT(TIME_IOWAIT))

enum {
	WOBBLE = 2, /* ticks by which rounding can move a time back */
	/* Ticks that a time may gain beyond the interval, from being booked late. */
	LATE_STEAL = 100,
	LATE_OTHER = 3000,
};

/* Either of the two may be far out while their sum is sound. */
static int64_t resting_gain(const struct cpu_gains *gains)
{
	return (int64_t)((uint64_t)gains->of[TIME_IDLE] + (uint64_t)gains->of[TIME_IOWAIT]);
}

/* Steal has the narrowest bounds: it comes from another clock, and is not rounded apart. */
static bool can_be_true(int time, int64_t gain, int64_t ticks, uint32_t cpus)
{
	if (time == TIME_STEAL)
		return gain >= 0 && gain <= (ticks + LATE_STEAL) * cpus;
	return gain >= -WOBBLE && gain <= (ticks + LATE_OTHER) * cpus;
}

/* With a part unknown the line's own sums are too, so the clock says how much time has passed. */
static void mend_sums(struct cpu_gains *gains, int64_t ticks)
{
	int64_t working = 0;

	for (int i = 0; i <= TIME_GUEST; i++) {
		if (gains->unknown & BIT(i))
			gains->of[i] = 0;
		else if (!(BIT(i) & RESTING))
			working += gains->of[i];
	}
	int64_t resting = resting_gain(gains);

	gains->of[TIME_TOTAL] = MAX(working + resting, ticks);
	if (!(gains->unknown & RESTING)) {
		gains->of[TIME_BUSY] = gains->of[TIME_TOTAL] - resting;
	} else if (gains->unknown == BIT(TIME_IOWAIT)) {
		gains->of[TIME_BUSY] = working;
	} else {
		gains->of[TIME_BUSY] = 0;
		gains->unknown |= BIT(TIME_BUSY);
	}
}

struct cpu_gains cpu_times_gains(const struct cpu_times *before, const struct cpu_times *now,
				 int64_t elapsed, uint32_t cpus)
{
	struct cpu_gains gains = { 0 };
	int64_t ticks = elapsed / NS_PER_TICK;

	for (int i = 0; i < TIME_COUNT; i++) {
		if (before->of[i] != MISSING && now->of[i] != MISSING)
			gains.of[i] = (int64_t)(now->of[i] - before->of[i]);
		if (i <= TIME_GUEST && !can_be_true(i, gains.of[i], ticks, cpus))
			gains.unknown |= BIT(i);
	}
	/* Past time moves between idle and iowait, which is no fault if their sum is sound. */
	if (can_be_true(TIME_IDLE, resting_gain(&gains), ticks, cpus))
		gains.unknown &= ~RESTING;
	if (gains.unknown)
		mend_sums(&gains, ticks * cpus);
	return gains;
}

void cpu_gains_add(struct cpu_gains *sum, const struct cpu_gains *more)
{
	for (int i = 0; i < TIME_COUNT; i++)
		sum->of[i] = (int64_t)((uint64_t)sum->of[i] + (uint64_t)more->of[i]);
	sum->unknown |= more->unknown;
}
