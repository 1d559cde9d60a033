#include "readers/fs/trend.h"

#include <string.h>

/* The least time between two marks. Samples are never quite a second apart. */
static const int64_t steps[TREND_SCALES] = { 750 * NS_PER_MS, 4500 * NS_PER_MS, 22 * NS_PER_SEC };

static double rate_between(struct trend_mark from, struct trend_mark to)
{
	return ((double)from.available - (double)to.available) * NS_PER_SEC /
	       (double)(to.at - from.at);
}

static void add_mark(struct trend_scale *scale, int64_t step, struct trend_mark now)
{
	if (scale->count && now.at - scale->marks[0].at < step)
		return;
	memmove(&scale->marks[1], &scale->marks[0], (TREND_MARKS - 1) * sizeof(now));
	scale->marks[0] = now;
	scale->count = MIN(scale->count + 1, TREND_MARKS);
}

/* The mean rate since the oldest mark, if each stretch has at least half of it; or else 0. */
static double steady_rate(const struct trend_scale *scale, struct trend_mark now)
{
	double mean = rate_between(scale->marks[scale->count - 1], now);

	/* The last stretch runs on to now, since the newest mark may be only a moment old. */
	for (int i = 1; i < scale->count; i++)
		if (rate_between(scale->marks[i], i == 1 ? now : scale->marks[i - 1]) < mean / 2)
			return 0;
	return MAX(mean, 0);
}

void trend_add(struct trend *trend, struct trend_mark now)
{
	/* As between the trees of two machines. */
	if (now.at <= trend->scales[0].marks[0].at)
		*trend = (struct trend){ 0 };
	trend->known = trend->scales[0].count;
	trend->rate = 0;
	trend->lasted = 0;
	for (int i = 0; i < TREND_SCALES; i++) {
		struct trend_scale *scale = &trend->scales[i];

		add_mark(scale, steps[i], now);
		if (!trend->known || (i && scale->count < TREND_MARKS))
			continue;
		double rate = steady_rate(scale, now);

		/* A longer time tells more, unless it has been much faster of late. */
		if (rate > trend->rate / 2) {
			trend->rate = rate;
			trend->lasted = now.at - scale->marks[scale->count - 1].at;
		}
	}
}
