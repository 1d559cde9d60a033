#include "cli/options/argument.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "base/scan.h"
#include "base/url.h"
#include "base/when.h"
#include "settings/storage.h"

bool argument_count(const char *text, uint64_t least, uint64_t most, uint64_t *count,
		    struct error *error)
{
	return (scan_is_uint(text, count) && *count >= least && *count <= most) ||
	       FAIL(error, _("'%s' is not a whole number from %ju to %ju"), text, (uintmax_t)least,
		    (uintmax_t)most);
}

bool argument_window(struct options *options, const char *text, struct error *error)
{
	double seconds;

	if (!quantity_parse(text, QUANTITY_SECONDS, &seconds, NULL) || seconds < 0.05 ||
	    seconds > 366 * 86400)
		return FAIL(error,
			    _("'%s' is not a time such as 30, 90s or 5m, from 50ms to a year"),
			    text);
	options->window_given = true;
	options->window = llround(seconds * NS_PER_SEC);
	return true;
}

bool argument_max_age(struct options *options, const char *text, struct error *error)
{
	double seconds;
	bool has_unit;

	/* A bare 7 would be seconds, and prune what was meant to be kept for days. */
	if (!quantity_parse(text, QUANTITY_SECONDS, &seconds, &has_unit) || !has_unit ||
	    seconds < 1 || seconds > 36500.0 * 86400)
		return FAIL(error, _("'%s' is not a time such as 12h or 30d, from 1s to 36500d"),
			    text);
	options->max_age = llround(seconds * NS_PER_SEC);
	return true;
}

bool argument_max_size(struct options *options, const char *text, struct error *error)
{
	double bytes;

	if (!quantity_parse(text, QUANTITY_BYTES, &bytes, NULL) || bytes < 1e5 || bytes > 1e18)
		return FAIL(error, _("'%s' is not a size such as 500M or 2GiB, of 100kB or more"),
			    text);
	options->max_size = llround(bytes);
	return true;
}

bool argument_time(const char **kept, const char *text, struct error *error)
{
	int64_t when;

	*kept = text;
	return when_parse(text, (struct when_span){ 0 }, false, &when, error);
}

bool argument_pids(struct options *options, const char *list, struct error *error)
{
	char *copy = mem_string(list);
	size_t before = options->pids.count;
	bool ok = true;
	uint64_t pid;

	for (char *rest = copy, *word; ok && (word = strsep(&rest, ", \t\n"));) {
		ok = !*word || argument_count(word, 0, INT_MAX, &pid, error);
		if (ok && *word)
			ARRAY_PUSH(options->pids, pid);
	}
	free(copy);
	return ok && (options->pids.count > before || FAIL(error, _("the list of PIDs is empty")));
}

/* A command line can be read by every user, and shows in our own `task` table. */
bool argument_urls(struct options *options, char *argument, struct error *error)
{
	bool ok = settings_add_urls(&options->scrape, argument, error);

	options->scrape_given = true;
	url_hide_list(argument);
	return ok;
}
