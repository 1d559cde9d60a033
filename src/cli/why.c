/* drilltop why */
#include <string.h>

#include "base/text.h"
#include "cli/reports.h"
#include "findings/findings.h"
#include "output/report.h"
#include "output/units.h"
#include "query/stalls.h"

#define USUAL_WATCH (3 * NS_PER_SEC)

struct why {
	struct source source;
	const struct table *table;
	int64_t watched;
	struct unseen unseen;
};

static void note_report(void *context, struct buf *out)
{
	struct why *why = context;

	(void)out;
	why->watched += MIN(why->source.store->interval, INT64_MAX - why->watched);
}

static bool watch(struct why *why, struct invocation *invocation, struct error *error)
{
	int64_t delay = invocation->settings.delay;
	uint64_t count = source_is_finite(&why->source)
				 ? UINT64_MAX
				 : (uint64_t)((USUAL_WATCH + delay - 1) / delay);
	struct demand demand = {
		.freshness = invocation->settings.exact ? FRESH_EXACT : FRESH_REPORT,
		.patience = NS_PER_SEC,
	};

	demand_field(&demand, why->table->def, why->table->def->key, REACH_ALL);
	stalls_demand(why->source.schema, &demand);
	bool ok = reports_run(
		&(struct reports){
			.source = &why->source,
			.recording = invocation->recording,
			.demand = &demand,
			.count = invocation->options.iterations ? invocation->options.iterations
								: count,
			.delay = delay,
			.context = why,
			.put = note_report,
		},
		error);

	demand_free(&demand);
	return ok;
}

static void put_time(struct buf *out, const struct why *why, int64_t wall)
{
	units_put_local_time(out, wall, !why->source.live);
}

static void put_finding(struct buf *out, const struct why *why, const struct finding *finding)
{
	static const char *const severities[] = { N_("notice"), N_("warning"), N_("critical") };
	const struct evidence *evidence = finding_evidence(finding);

	buf_printf(out, "%s: ", _(severities[finding->severity]));
	text_append(out, evidence->sentence, -1);
	buf_printf(out, ".\n    %s  ", thresholds_name(finding->kind));
	text_append(out, finding->subject, -1);
	if (finding->since != TIME_UNKNOWN) {
		struct buf since = { 0 }, until = { 0 };

		put_time(&since, why, finding->since);
		units_put_local_time(&until, finding->until,
				     finding->duration >= 43200 * NS_PER_SEC);
		buf_printf(out,
			   finding->state == STATE_ONGOING ? _("  since %s")
			   : finding->state == STATE_ENDED ? _("  from %s to %s")
							   : _("  from %s, lost from sight at %s"),
			   since.data, until.data);
		buf_free(&since);
		buf_free(&until);
	}
	buf_putc(out, '\n');
}

static void put_text(struct buf *out, const struct why *why)
{
	struct finding_list list = findings_list(why->source.follower);
	struct buf span = { 0 }, unseen = { 0 }, stalls = { 0 };

	for (size_t i = 0; i < list.count; i++)
		put_finding(out, why, list.at[i]);
	unseen_put(&unseen, &why->unseen);
	if (stalls_put(&stalls, why->source.store, MISSING))
		buf_printf(&unseen, _("Not seen: %s (no answer).\n"), stalls.data);
	buf_free(&stalls);
	if (why->watched < 120 * NS_PER_SEC)
		buf_printf(&span, why->watched < 10 * NS_PER_SEC ? "%.2g s" : "%.0f s",
			   (double)why->watched / NS_PER_SEC);
	else
		units_put_duration(&span, (double)why->watched);
	if (!why->watched)
		buf_puts(out, _("The samples span no time, so no rate could be judged.\n"));
	else if (!list.count)
		buf_printf(out,
			   unseen.len
				   ? _("Nothing is wrong in what could be seen (watched for %s).\n")
				   : _("Nothing is wrong (watched for %s).\n"),
			   span.data);
	buf_puts(out, buf_text(&unseen));
	buf_free(&unseen);
	buf_free(&span);
}

/* A terminal would break a long line in the middle of a word or a figure. */
static void fold_for_terminal(struct buf *text)
{
	struct buf folded = { 0 };
	int width = cli_terminal_width();

	if (!width)
		return;
	text_fold(&folded, buf_text(text), width);
	buf_free(text);
	*text = folded;
}

/* A report of the table, and in JSON two more members. */
static void put_report(struct buf *out, const struct why *why, enum format format)
{
	struct listing listing = { .table = why->table, .limit = SIZE_MAX };
	struct report report = { why->source.store, &listing, 1, .first = true };
	const char *separator = "";
	struct error ignored;

	columns_parse(&listing.columns, why->table->def, "all", &ignored);
	names_sort(why->table->def, NULL, &listing.view.sort, &ignored);
	view_update(&listing.view, why->table);
	(format == FORMAT_CSV ? report_csv : report_json)(out, &report);
	view_free(&listing.view);
	free(listing.columns.at);
	if (format == FORMAT_CSV)
		return;
	struct value watched = value_real((double)why->watched / NS_PER_SEC);

	buf_truncate(out, out->len - strlen("}\n"));
	buf_puts(out, ",\"watched\":");
	units_put_plain(out, &watched);
	buf_puts(out, ",\"unseen\":[");
	for (int kind = 0; kind < FINDING_KINDS; kind++) {
		if (!why->unseen.reasons[kind].len)
			continue;
		buf_printf(out, "%s{\"kind\":\"%s\",\"reason\":", separator, thresholds_name(kind));
		json_put_string(out, why->unseen.reasons[kind].data);
		buf_putc(out, '}');
		separator = ",";
	}
	buf_puts(out, "]}\n");
}

static int answer(struct why *why, enum format format)
{
	struct buf out = { 0 };

	findings_show_all(why->source.follower);
	unseen_find(&why->unseen, why->source.store, findings_options_of(why->source.follower));
	if (format == FORMAT_TEXT) {
		put_text(&out, why);
		fold_for_terminal(&out);
	} else {
		put_report(&out, why, format);
	}
	int status = cli_print_until_signal(&out);

	unseen_free(&why->unseen);
	buf_free(&out);
	return status;
}

int why_run(struct invocation *invocation)
{
	struct why why = { 0 };
	struct error error;
	int status = cli_open_source(invocation, &why.source, 0);

	if (status)
		return status;
	why.table = store_table(why.source.store, FINDING_TABLE);
	if (!why.source.follower)
		error_set(&error, _("there are no tables to look for findings in"));
	if (!why.source.follower || !watch(&why, invocation, &error))
		status = cli_report(EXIT_FAILURE, &error);
	/* What was found before a link was lost is still worth having. */
	if (!status || why.watched)
		status |= answer(&why, invocation->options.format);
	source_close(&why.source);
	return status;
}
