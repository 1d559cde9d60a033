#include "cli/commands/why_answer.h"

#include <string.h>

#include "base/text.h"
#include "findings/checked.h"
#include "output/report.h"

struct why_answer why_answer_of(const struct source *source, struct filter *filter)
{
	struct why_answer answer = { source, store_table(source->store, FINDING_TABLE), filter,
				     .passed = { 0 } };

	findings_show_all(source->follower);
	struct finding_list all = findings_list(source->follower);

	for (size_t i = 0; i < all.count; i++)
		if (filter_passes(filter, answer.table, table_find(answer.table, all.at[i]->id)))
			ARRAY_PUSH(answer.passed, all.at[i]);
	return answer;
}

/* The first of the highest severity. NULL if there are no findings. */
static const struct finding *gravest(struct finding_list list)
{
	const struct finding *found = NULL;

	for (size_t i = 0; i < list.count; i++)
		if (!found || list.at[i]->severity > found->severity)
			found = list.at[i];
	return found;
}

enum health why_health(const struct why_answer *answer, bool complete)
{
	const struct finding *worst = gravest(answer->passed);

	if (worst && worst->severity != SEVERITY_NOTICE)
		return worst->severity == SEVERITY_CRITICAL ? HEALTH_CRITICAL : HEALTH_WARNING;
	return complete && checked_count(answer->source->follower) ? HEALTH_OK : HEALTH_UNKNOWN;
}

/* Monitoring systems take what follows a bar as figures, so a name must not bring one in. */
static void put_status_line(struct buf *out, enum health health, const char *text)
{
	static const char *const words[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };
	size_t start = out->len;

	buf_printf(out, "%s: ", words[health]);
	text_append(out, text, -1);
	for (char *bar = out->data + start; (bar = strchr(bar, '|'));)
		*bar = '?';
	buf_putc(out, '\n');
}

void why_put_unknown(struct buf *out, const char *reason)
{
	put_status_line(out, HEALTH_UNKNOWN, reason);
}

void why_put_health(struct buf *out, const struct why_answer *answer, const char *failure)
{
	enum health health = why_health(answer, !failure);
	const struct finding *worst = gravest(answer->passed);
	struct buf line = { 0 };

	if (health == HEALTH_UNKNOWN)
		buf_puts(&line, failure ? failure : _("no kind of finding could be checked"));
	else if (worst)
		buf_puts(&line, finding_evidence(worst)->sentence);
	else
		buf_printf(&line, _("no findings; %zu of %d kinds checked in full"),
			   checked_count(answer->source->follower), RULE_COUNT);
	if (health != HEALTH_UNKNOWN && answer->passed.count > 1)
		buf_printf(&line, _(" (and %zu more)"), answer->passed.count - 1);
	put_status_line(out, health, line.data);
	buf_free(&line);
}

/* An effect is indented under its cause, whose advice stands for both. */
static void put_finding(struct buf *out, const struct why_answer *answer,
			const struct finding *finding)
{
	const struct evidence *evidence = finding_evidence(finding);
	bool is_effect = finding_with_id(answer->passed, finding->cause);
	const char *indent = is_effect ? "        " : "    ";
	struct buf when = { 0 };

	if (is_effect)
		buf_printf(out, _("    effect (%s): "), _(severity_name(finding->severity)));
	else
		buf_printf(out, "%s: ", _(severity_name(finding->severity)));
	text_append(out, evidence->sentence, -1);
	buf_printf(out, ".\n%s%s  ", indent, thresholds_name(finding->kind));
	text_append(out, finding->subject, -1);
	finding_put_time(&when, finding, !answer->source->live);
	buf_printf(out, "%s%s\n", when.len ? "  " : "", buf_text(&when));
	buf_free(&when);
	if (is_effect || !evidence->advice)
		return;
	buf_printf(out, "%s%s ", indent, _("Next:"));
	text_append(out, evidence->advice, -1);
	buf_putc(out, '\n');
}

void why_put_text(struct buf *out, const struct why_answer *answer)
{
	const struct follower *findings = answer->source->follower;
	size_t hidden = findings_list(findings).count - answer->passed.count;

	for (size_t i = 0; i < answer->passed.count; i++)
		put_finding(out, answer, answer->passed.at[i]);
	if (hidden)
		buf_printf(out, _("Findings that the filter leaves out: %zu.\n"), hidden);
	else if (!answer->passed.count && findings_coverage(findings)->watched)
		buf_printf(out, "%s\n", _("No findings in what was checked."));
	checked_put_text(out, findings, !answer->source->live);
}

/* The rows are in the order of the findings. */
static void put_evidence(struct buf *out, size_t row, const void *context)
{
	const struct why_answer *answer = context;
	const struct citations *cited = &finding_evidence(answer->passed.at[row])->cited;

	buf_puts(out, ",\"evidence\":[");
	for (size_t i = 0; i < cited->count; i++) {
		buf_puts(out, i ? ",{\"name\":" : "{\"name\":");
		json_put_string(out, cited->at[i].name);
		buf_puts(out, ",\"value\":");
		json_put_value(out, cited->at[i].value);
		buf_putc(out, '}');
	}
	buf_putc(out, ']');
}

void why_put_report(struct buf *out, const struct why_answer *answer, enum format format)
{
	struct listing listing = { .table = answer->table,
				   .limit = SIZE_MAX,
				   .put_more_json = put_evidence,
				   .context = answer };
	struct report report = { answer->source->store, &listing, 1, .first = true };
	struct error ignored;

	columns_parse(&listing.columns, answer->table->def, "all", &ignored);
	for (size_t i = 0; i < answer->passed.count; i++)
		ARRAY_PUSH(listing.listed.slots,
			   table_find(answer->table, answer->passed.at[i]->id));
	(format == FORMAT_CSV ? report_csv : report_json)(out, &report);
	row_list_free(&listing.listed);
	free(listing.columns.at);
	if (format == FORMAT_CSV)
		return;
	buf_truncate(out, out->len - strlen("}\n"));
	checked_put_json(out, answer->source->follower);
	buf_puts(out, "}\n");
}
