/* The one parser of /proc/PID/stat, for the readers and for checking whom a signal will reach. */
#ifndef DRILLTOP_OS_TASKSTAT_H
#define DRILLTOP_OS_TASKSTAT_H

#include "base/util.h"

/* The kernel counts these times in USER_HZ, which is 100 on every current architecture. */
#define NS_PER_TICK (10 * NS_PER_MS)

/* Columns, numbered as in proc(5). */
enum taskstat_column {
	STAT_PPID = 4,
	STAT_FLAGS = 9,
	STAT_MINFLT = 10,
	STAT_CMINFLT = 11,
	STAT_MAJFLT = 12,
	STAT_UTIME = 14,
	STAT_STIME = 15,
	STAT_CUTIME = 16,
	STAT_CSTIME = 17,
	STAT_PRIORITY = 18,
	STAT_NICE = 19,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_VSIZE = 23,
	STAT_RSS = 24,
	STAT_PROCESSOR = 39,
	STAT_RT_PRIORITY = 40,
	STAT_POLICY = 41,
	STAT_COLUMNS,
};

/* What a column holds if the line ended before it, or if it is not a number. */
#define STAT_ABSENT INT64_MIN

struct taskstat {
	const char *comm; /* points into the parsed text */
	char state[2];
	int64_t column[STAT_COLUMNS];
};

/* Parses in place. Fails if the text lacks the name, the state or the start time. */
bool taskstat_parse(char *text, struct taskstat *stat);
/* A user time and the kernel time in the column after it, times `scale`; or STAT_ABSENT. */
int64_t taskstat_sum(const struct taskstat *stat, enum taskstat_column user, int64_t scale);
/* 1 for a kernel thread, 0 for any other, or STAT_ABSENT. */
int64_t taskstat_is_kernel(const struct taskstat *stat);

#endif
