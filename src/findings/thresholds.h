/* The kinds of findings, and the figures at which each is raised. */
#ifndef DRILLTOP_FINDINGS_THRESHOLDS_H
#define DRILLTOP_FINDINGS_THRESHOLDS_H

#include "base/error.h"

/* Among findings of one severity, an earlier kind is the worse. */
enum finding_kind {
	FINDING_OOM_KILL,
	FINDING_THRASHING,
	FINDING_THROTTLED,
	FINDING_DISK,
	FINDING_DROPS,
	FINDING_BACKPRESSURE,
	FINDING_STEAL,
	FINDING_FORK_STORM,
	FINDING_SKEW,
	FINDING_PUNTING,
	FINDING_SPIKE,
	FINDING_KINDS,
};

/* Each kind's main threshold has that kind's number and name. These follow them. */
enum {
	THRESHOLD_MEMORY_FULL = FINDING_KINDS,
	THRESHOLD_DISK_UTIL,
	THRESHOLD_DISK_AWAIT,
	THRESHOLD_DROPS_SHARE,
	THRESHOLD_FORKS,
	THRESHOLD_SKEW_PACKETS,
	THRESHOLD_WORKERS,
	THRESHOLD_PUNTS,
	THRESHOLD_SPIKE_MACHINE,
	THRESHOLD_SPIKE_LONGEST,
	THRESHOLD_HOLD,
	THRESHOLD_FADE,
	THRESHOLD_LINGER,
	THRESHOLD_COUNT,
};

struct thresholds {
	double of[THRESHOLD_COUNT]; /* times are in seconds */
	bool off[FINDING_KINDS];
};

void thresholds_init(struct thresholds *thresholds);
/* A kind also takes "on" and "off", as does "all". What is refused changes nothing. */
bool thresholds_set(struct thresholds *thresholds, const char *name, const char *value,
		    struct error *error);
/* Takes "NAME=VALUE,NAME=VALUE". */
bool thresholds_set_list(struct thresholds *thresholds, const char *list, struct error *error);
const char *thresholds_name(int threshold);

static inline int64_t thresholds_span(const struct thresholds *thresholds, int threshold)
{
	return (int64_t)(thresholds->of[threshold] * NS_PER_SEC);
}

#endif
