#include "base/when.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/mem.h"
#include "base/quantity.h"
#include "base/scan.h"

#define DAY (86400 * NS_PER_SEC)
/* Two centuries, which leaves room to add and subtract. */
#define LATEST (200 * 365 * DAY)

struct typed {
	struct tm fields;
	bool has_date, has_time, has_zone;
	int64_t fraction, zone; /* in nanoseconds; the zone is ahead of UTC by so much */
	int64_t unit;           /* of the last part of the time of day */
};

/* Reads the mark, unless it is NUL, and then from `least` to `most` digits. */
static bool take(const char **at, char mark, size_t least, size_t most, int *number)
{
	if (mark && **at != mark)
		return false;
	const char *digits = *at + (mark != '\0');
	size_t len = strspn(digits, "0123456789");

	if (len < least || (len > most && least != most))
		return false;
	*number = 0;
	for (*at = digits; *at < digits + MIN(len, most); ++*at)
		*number = *number * 10 + (**at - '0');
	return true;
}

static bool take_date(const char **at, struct tm *date)
{
	bool ok = take(at, '\0', 4, 4, &date->tm_year) && take(at, '-', 1, 2, &date->tm_mon) &&
		  take(at, '-', 1, 2, &date->tm_mday) && date->tm_year >= 1970 &&
		  date->tm_year < 2169;

	date->tm_year -= 1900;
	date->tm_mon--;
	struct tm checked = *date;

	/* A day that its month lacks comes back as one of the next. */
	return ok && timegm(&checked) >= 0 && checked.tm_mon == date->tm_mon &&
	       checked.tm_mday == date->tm_mday;
}

static void take_fraction(const char **at, struct typed *typed)
{
	if ((**at != '.' && **at != ',') || !isdigit((unsigned char)(*at)[1]))
		return;
	for (++*at; isdigit((unsigned char)**at); ++*at) {
		typed->unit /= 10;
		typed->fraction += (**at - '0') * typed->unit;
	}
	/* Reports print milliseconds, and a time that was copied from one must match it. */
	typed->unit = MAX(typed->unit, NS_PER_MS);
}

static bool take_time(const char **at, struct typed *typed)
{
	struct tm *time = &typed->fields;

	if (!take(at, '\0', 1, 2, &time->tm_hour) || !take(at, ':', 2, 2, &time->tm_min))
		return false;
	bool has_seconds = take(at, ':', 2, 2, &time->tm_sec);

	typed->unit = has_seconds ? NS_PER_SEC : 60 * NS_PER_SEC;
	if (has_seconds)
		take_fraction(at, typed);
	return time->tm_hour < 24 && time->tm_min < 60 && time->tm_sec <= 60;
}

static bool take_zone(const char *at, struct typed *typed)
{
	int hours = 0, minutes = 0;

	at += *at == ' ';
	typed->has_zone = *at != '\0';
	if (!*at || !strcasecmp(at, "Z") || !strcasecmp(at, "UTC"))
		return true;
	char sign = *at;

	if ((sign != '+' && sign != '-') || !take(&at, sign, 2, 2, &hours) ||
	    (*at && !take(&at, *at == ':' ? ':' : '\0', 2, 2, &minutes)))
		return false;
	typed->zone = (sign == '-' ? -1 : 1) * (hours * 60L + minutes) * 60 * NS_PER_SEC;
	return !*at && hours < 24 && minutes < 60;
}

static bool parse(const char *at, struct typed *typed)
{
	typed->has_date = strspn(at, "0123456789") == 4 && at[4] == '-';
	if (typed->has_date && !take_date(&at, &typed->fields))
		return false;
	typed->has_time = !typed->has_date || *at;
	if (typed->has_date)
		at += *at == 'T' || *at == 't' ? 1 : strspn(at, " ");
	return !typed->has_time || (take_time(&at, typed) && take_zone(at, typed));
}

static int64_t moment_of(const struct typed *typed, int days_later)
{
	struct tm fields = typed->fields;

	fields.tm_mday += days_later;
	fields.tm_isdst = -1;
	time_t seconds = typed->has_zone ? timegm(&fields) : mktime(&fields);

	return seconds * NS_PER_SEC + typed->fraction - typed->zone;
}

static void set_day(struct typed *typed, int64_t when)
{
	time_t seconds = (when + typed->zone) / NS_PER_SEC;
	struct tm day;

	(typed->has_zone ? gmtime_r : localtime_r)(&seconds, &day);
	typed->fields.tm_year = day.tm_year;
	typed->fields.tm_mon = day.tm_mon;
	typed->fields.tm_mday = day.tm_mday;
}

/* If the span has it at all, it has it within a day of either end. */
static int64_t choose_day(struct typed *typed, struct when_span span, bool end)
{
	int64_t best = 0, least = INT64_MAX;

	set_day(typed, end ? span.first : span.last);
	for (int i = -1; i <= 1; i++) {
		int64_t when = moment_of(typed, end ? i : -i);
		int64_t distance =
			MAX(MAX(span.first - (when + typed->unit - 1), when - span.last), 0);

		if (distance < least) {
			least = distance;
			best = when;
		}
	}
	return best;
}

bool when_parse(const char *text, struct when_span span, bool end, int64_t *when,
		struct error *error)
{
	char *copy = mem_string(text), *word = scan_trim(copy);
	struct typed typed = { 0 };
	double seconds = 0;
	bool ok = true;

	span = (struct when_span){ CLAMP(span.first, 0, LATEST), CLAMP(span.last, 0, LATEST) };
	if (*word == '-' || *word == '+' || !strcasecmp(word, "now")) {
		ok = *word == 'n' || *word == 'N' ||
		     (quantity_parse(word + 1, QUANTITY_SECONDS, &seconds, NULL) && seconds >= 0);
		int64_t offset = ok ? (int64_t)(MIN(seconds, 1e9) * NS_PER_SEC) : 0;

		*when = *word == '+' ? span.first + offset : span.last - offset;
	} else if ((ok = parse(word, &typed))) {
		*when = typed.has_date ? moment_of(&typed, end && !typed.has_time)
				       : choose_day(&typed, span, end);
		if (end)
			*when += typed.unit - 1;
	}
	free(copy);
	return ok || FAIL(error,
			  _("'%s' is not a time such as 10:42, 2026-12-25 10:42:07, "
			    "2026-12-25T10:42:07Z or -5m"),
			  text);
}
