#include "os/taskstat.h"

#include <ctype.h>
#include <string.h>

#include "base/scan.h"

bool taskstat_parse(char *text, struct taskstat *stat)
{
	/* A name may hold spaces, parentheses and newlines: it runs to the last ')'. */
	char *open = strchr(text, '('), *at = strrchr(text, ')');

	if (!open || !at || at < open || at[1] != ' ' || !isalpha((unsigned char)at[2]))
		return false;
	*at = '\0';
	stat->comm = open + 1;
	stat->state[0] = at[2];
	stat->state[1] = '\0';
	at += 3;
	for (int i = STAT_PPID; i < STAT_COLUMNS; i++) {
		/* These are addresses and signal masks: half of the line, and of no use here. */
		bool unused = i > STAT_RSS && i < STAT_PROCESSOR;

		if (unused || !scan_int(&at, &stat->column[i])) {
			scan_word(&at);
			stat->column[i] = STAT_ABSENT;
		}
		/* With nothing after it, not even a newline, the number may have been cut. */
		bool may_be_negative = i == STAT_PRIORITY || i == STAT_NICE;

		if (!*at || (stat->column[i] < 0 && !may_be_negative))
			stat->column[i] = STAT_ABSENT;
	}
	int64_t start = stat->column[STAT_START];

	return start != STAT_ABSENT && start < INT64_MAX / NS_PER_TICK;
}

int64_t taskstat_sum(const struct taskstat *stat, enum taskstat_column user, int64_t scale)
{
	int64_t sum;

	if (stat->column[user] == STAT_ABSENT || stat->column[user + 1] == STAT_ABSENT ||
	    __builtin_add_overflow(stat->column[user], stat->column[user + 1], &sum) ||
	    __builtin_mul_overflow(sum, scale, &sum))
		return STAT_ABSENT;
	return sum;
}

int64_t taskstat_is_kernel(const struct taskstat *stat)
{
	const int64_t pf_kthread = 0x00200000, flags = stat->column[STAT_FLAGS];

	return flags == STAT_ABSENT ? STAT_ABSENT : (flags & pf_kthread) != 0;
}
