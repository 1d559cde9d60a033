#include "findings/thresholds.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/mem.h"
#include "base/quantity.h"
#include "base/scan.h"

enum scale { AMOUNT, SHARE, SECONDS };

static const struct {
	const char *name;
	double usual;
	enum scale scale;
} known[THRESHOLD_COUNT] = {
	[FINDING_OOM_KILL] = { "oom-kill", 1, AMOUNT },
	[FINDING_THRASHING] = { "memory-thrashing", 250, AMOUNT },
	[FINDING_THROTTLED] = { "cpu-throttled", 25, SHARE },
	[FINDING_DISK] = { "disk-saturated", 8, AMOUNT },
	[FINDING_DROPS] = { "packet-drops", 10, AMOUNT },
	[FINDING_BACKPRESSURE] = { "uring-backpressure", 1, AMOUNT },
	[FINDING_STEAL] = { "cpu-steal", 10, SHARE },
	[FINDING_FORK_STORM] = { "fork-storm", 20, AMOUNT },
	[FINDING_SKEW] = { "queue-skew", 75, SHARE },
	[FINDING_PUNTING] = { "uring-punting", 5, AMOUNT },
	[FINDING_SPIKE] = { "cpu-spike", 50, AMOUNT },
	[THRESHOLD_MEMORY_FULL] = { "memory-thrashing.full", 80, SHARE },
	[THRESHOLD_DISK_UTIL] = { "disk-saturated.util", 80, SHARE },
	[THRESHOLD_DISK_AWAIT] = { "disk-saturated.await", 0.002, SECONDS },
	[THRESHOLD_DROPS_SHARE] = { "packet-drops.share", 0.1, SHARE },
	[THRESHOLD_FORKS] = { "fork-storm.forks", 20, AMOUNT },
	[THRESHOLD_SKEW_PACKETS] = { "queue-skew.packets", 1000, AMOUNT },
	[THRESHOLD_WORKERS] = { "uring-punting.workers", 4, AMOUNT },
	[THRESHOLD_PUNTS] = { "uring-punting.punts", 100, AMOUNT },
	[THRESHOLD_SPIKE_MACHINE] = { "cpu-spike.machine", 10, SHARE },
	[THRESHOLD_SPIKE_LONGEST] = { "cpu-spike.longest", 10, SECONDS },
	[THRESHOLD_HOLD] = { "hold", 2, SECONDS },
	[THRESHOLD_FADE] = { "fade", 15, SECONDS },
	[THRESHOLD_LINGER] = { "linger", 120, SECONDS },
};

void thresholds_init(struct thresholds *thresholds)
{
	*thresholds = (struct thresholds){ 0 };
	for (int i = 0; i < THRESHOLD_COUNT; i++)
		thresholds->of[i] = known[i].usual;
}

const char *thresholds_name(int threshold)
{
	return known[threshold].name;
}

static bool parse_number(enum scale scale, const char *text, double *number, struct error *error)
{
	bool ok = quantity_parse(text, scale == SECONDS ? QUANTITY_SECONDS : QUANTITY_PLAIN, number,
				 NULL) &&
		  *number >= 0;

	if (scale == SECONDS)
		return (ok && *number <= 86400) ||
		       FAIL(error, _("'%s' is not a time of up to a day, such as 2s or 5m"), text);
	if (scale == SHARE)
		return (ok && *number <= 100) ||
		       FAIL(error, _("'%s' is not a percentage from 0 to 100"), text);
	return ok || FAIL(error, _("'%s' is not a number of 0 or more"), text);
}

bool thresholds_set(struct thresholds *thresholds, const char *name, const char *value,
		    struct error *error)
{
	struct suggestion suggestion = { .typed = name };
	bool off = !strcasecmp(value, "off"), is_switch = off || !strcasecmp(value, "on");
	double number;
	int which = 0;

	if (!strcasecmp(name, "all")) {
		for (int kind = 0; is_switch && kind < FINDING_KINDS; kind++)
			thresholds->off[kind] = off;
		return is_switch || FAIL(error, _("'all' is either on or off"));
	}
	for (; which < THRESHOLD_COUNT && strcasecmp(name, known[which].name) != 0; which++)
		suggestion_offer(&suggestion, known[which].name);
	if (which == THRESHOLD_COUNT) {
		error_set(error, _("unknown threshold '%s'"), name);
		suggestion_append(&suggestion, "", error);
		return false;
	}
	if (!is_switch || which >= FINDING_KINDS) {
		if (!parse_number(known[which].scale, value, &number, error)) {
			error_within(error, "%s", known[which].name);
			return false;
		}
		thresholds->of[which] = number;
	}
	if (which < FINDING_KINDS)
		thresholds->off[which] = off;
	return true;
}

/* A comma before a digit is a decimal one. */
static char *next_item(char **rest)
{
	char *item = *rest, *end = item;

	while (end && (end = strchr(end, ',')) && isdigit((unsigned char)end[1]))
		end++;
	if (end)
		*end++ = '\0';
	*rest = end;
	return item;
}

bool thresholds_set_list(struct thresholds *thresholds, const char *list, struct error *error)
{
	char *copy = mem_string(list);
	bool ok = true;

	for (char *rest = copy, *value; ok && (value = next_item(&rest));) {
		char *name = scan_trim(strsep(&value, "="));

		if (value)
			ok = thresholds_set(thresholds, name, scan_trim(value), error);
		else if (*name)
			ok = FAIL(error, _("'%s' is not NAME=VALUE, as in cpu-throttled=50"), name);
	}
	free(copy);
	return ok;
}
