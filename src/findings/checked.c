#include "findings/checked.h"

#include "findings/tracker.h"
#include "output/report.h"
#include "output/units.h"
#include "query/stalls.h"

enum { HOLES_NAMED = 3 };

static void put_span(struct buf *out, int64_t span)
{
	if (span < 120 * NS_PER_SEC)
		buf_printf(out, span < 10 * NS_PER_SEC ? "%.2g s" : "%.0f s",
			   (double)span / NS_PER_SEC);
	else
		units_put_duration(out, (double)span);
}

/* The time that a kind needs to be watched for, if it has had less; else 0. */
static int64_t time_lacking(const struct follower *follower, int kind)
{
	const struct rule *rule = all_rules[kind];
	const double *thresholds = findings_options_of(follower)->thresholds->of[kind];
	double needed =
		rule->watch_for ? thresholds[rule->watch_for - rule->thresholds] * NS_PER_SEC : 0;

	return (double)findings_tracker(follower)->clock < needed ? (int64_t)needed : 0;
}

/* Those of the last sample, and the kinds whose figures were missing for a while before it. */
static void find_unseen(struct unseen *unseen, const struct follower *follower)
{
	const struct findings_options *options = findings_options_of(follower);

	unseen_find(unseen, findings_store(follower), options);
	for (int kind = 0; kind < RULE_COUNT; kind++) {
		int64_t missed = findings_tracker(follower)->missed[kind];
		int64_t needed = time_lacking(follower, kind);
		const char *format = needed ? N_("it takes %s of watching")
					    : N_("its figures were missing for %s");
		struct buf span = { 0 };

		if ((!missed && !needed) || unseen->reasons[kind].len)
			continue;
		put_span(&span, needed ? needed : missed);
		buf_printf(&unseen->reasons[kind], options->translate ? _(format) : format,
			   span.data);
		buf_free(&span);
	}
}

/* A list that drops what has faded speaks only for the last moments. */
static void put_period(struct buf *out, const struct follower *follower, bool dated)
{
	const struct findings_options *options = findings_options_of(follower);
	const struct coverage *coverage = findings_coverage(follower);
	int64_t remembered = MAX(thresholds_span(options->thresholds, TIMING_FADE),
				 findings_store(follower)->interval);
	struct buf span = { 0 }, since = { 0 }, until = { 0 };

	put_span(&span, options->keep_all ? coverage->watched : MIN(coverage->watched, remembered));
	if (!options->keep_all) {
		buf_printf(out, _("the last %s"), span.data);
	} else if (dated && coverage->since >= 0 && coverage->until.wall >= 0) {
		units_put_local_time(&since, coverage->since, true);
		units_put_local_time(&until, coverage->until.wall,
				     coverage->until.wall - coverage->since >= HALF_A_DAY);
		buf_printf(out, _("watched for %s, from %s to %s"), span.data, since.data,
			   until.data);
	} else {
		buf_printf(out, _("watched for %s"), span.data);
	}
	buf_free(&span);
	buf_free(&since);
	buf_free(&until);
}

static void put_checked(struct buf *out, const struct follower *follower,
			const struct unseen *unseen, bool dated)
{
	struct buf period = { 0 }, kinds = { 0 };

	put_period(&period, follower, dated);
	for (int kind = 0; kind < RULE_COUNT; kind++)
		if (!unseen->reasons[kind].len)
			buf_printf(&kinds, "%s%s", kinds.len ? ", " : "", thresholds_name(kind));
	buf_printf(out, _("Checked (%s): %s.\n"), period.data,
		   kinds.len ? kinds.data : _("nothing in full"));
	buf_free(&period);
	buf_free(&kinds);
}

size_t checked_count(const struct follower *follower)
{
	struct unseen unseen;
	size_t count = 0;

	find_unseen(&unseen, follower);
	for (int kind = 0; kind < RULE_COUNT; kind++)
		count += !unseen.reasons[kind].len;
	unseen_free(&unseen);
	return findings_coverage(follower)->watched ? count : 0;
}

static int longest_first(const void *first, const void *second)
{
	const struct gap *a = first, *b = second;

	return a->length != b->length ? COMPARE(b->length, a->length) : COMPARE(a->since, b->since);
}

static void put_hole(struct buf *out, struct gap hole, bool dated)
{
	struct buf since = { 0 };

	put_span(out, hole.length);
	if (hole.since == TIME_UNKNOWN)
		return;
	units_put_local_time(&since, hole.since, dated);
	buf_printf(out, _(" from %s"), since.data);
	buf_free(&since);
}

static void put_holes(struct buf *out, const struct coverage *coverage, bool dated)
{
	struct holes holes = coverage_holes(coverage);

	if (!holes.count)
		return;
	qsort(holes.at, holes.count, sizeof(*holes.at), longest_first);
	buf_puts(out, _("Holes with no samples: "));
	for (size_t i = 0; i < holes.count && i < HOLES_NAMED; i++) {
		buf_puts(out, i ? ", " : "");
		put_hole(out, holes.at[i], dated);
	}
	if (holes.count > HOLES_NAMED)
		buf_printf(out, _(", and %zu more"), holes.count - HOLES_NAMED);
	buf_puts(out, ".\n");
	free(holes.at);
}

void checked_put_text(struct buf *out, const struct follower *follower, bool dated)
{
	const struct coverage *coverage = findings_coverage(follower);
	struct buf stalls = { 0 };
	struct unseen unseen;

	find_unseen(&unseen, follower);
	if (coverage->watched)
		put_checked(out, follower, &unseen, dated);
	else
		buf_puts(out, _("The samples span no time, so no rate could be judged.\n"));
	put_holes(out, coverage, dated);
	unseen_put(out, &unseen);
	if (stalls_put(&stalls, findings_store(follower), MISSING))
		buf_printf(out, _("Not seen: %s (no answer).\n"), stalls.data);
	buf_puts(out, _("No rule for: "));
	for (size_t i = 0; troubles_without_rule[i]; i++)
		buf_printf(out, "%s%s", i ? "; " : "", _(troubles_without_rule[i]));
	buf_puts(out, ".\n");
	buf_free(&stalls);
	unseen_free(&unseen);
}

static void put_json_seconds(struct buf *out, const char *before, int64_t span)
{
	struct value seconds = value_real((double)span / NS_PER_SEC);

	buf_puts(out, before);
	units_put_plain(out, &seconds);
}

static void put_json_time(struct buf *out, const char *before, int64_t wall)
{
	buf_puts(out, before);
	if (wall < 0) {
		buf_puts(out, "null");
		return;
	}
	buf_putc(out, '"');
	units_put_timestamp(out, wall);
	buf_putc(out, '"');
}

static void put_json_kinds(struct buf *out, const struct follower *follower)
{
	struct buf checked = { 0 }, missed = { 0 };
	struct unseen unseen;

	find_unseen(&unseen, follower);
	for (int kind = 0; kind < RULE_COUNT; kind++) {
		if (unseen.reasons[kind].len) {
			buf_printf(&missed, "%s{\"kind\":\"%s\",\"reason\":", missed.len ? "," : "",
				   thresholds_name(kind));
			json_put_string(&missed, unseen.reasons[kind].data);
			buf_putc(&missed, '}');
		} else if (findings_coverage(follower)->watched) {
			buf_printf(&checked, "%s\"%s\"", checked.len ? "," : "",
				   thresholds_name(kind));
		}
	}
	buf_printf(out, ",\"unseen\":[%s],\"checked\":[%s]", buf_text(&missed), buf_text(&checked));
	buf_free(&checked);
	buf_free(&missed);
	unseen_free(&unseen);
}

void checked_put_json(struct buf *out, const struct follower *follower)
{
	const struct coverage *coverage = findings_coverage(follower);
	struct holes holes = coverage_holes(coverage);

	put_json_seconds(out, ",\"watched\":", coverage->watched);
	put_json_kinds(out, follower);
	put_json_time(out, ",\"since\":", coverage->begun ? coverage->since : TIME_UNKNOWN);
	buf_puts(out, ",\"holes\":[");
	for (size_t i = 0; i < holes.count; i++) {
		put_json_time(out, i ? ",{\"since\":" : "{\"since\":", holes.at[i].since);
		put_json_seconds(out, ",\"seconds\":", holes.at[i].length);
		buf_putc(out, '}');
	}
	buf_puts(out, "],\"unchecked\":[");
	for (size_t i = 0; troubles_without_rule[i]; i++) {
		buf_puts(out, i ? "," : "");
		json_put_string(out, troubles_without_rule[i]);
	}
	buf_putc(out, ']');
	free(holes.at);
}
