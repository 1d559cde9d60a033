/* drilltop why */
#include "base/text.h"
#include "cli/commands/why_answer.h"
#include "cli/reports.h"
#include "query/stalls.h"

#define USUAL_WATCH (3 * NS_PER_SEC)

struct why {
	struct source source;
	const struct table *table;
	struct filter *filter;
	bool watched; /* for at least one interval */
};

static void note_report(void *context, struct buf *out)
{
	struct why *why = context;

	(void)out;
	why->watched = true;
}

/* The reader profiles the processes that a finding about the CPUs could blame. */
static void demand_hottest(const struct schema *schema, const struct thresholds *thresholds,
			   struct demand *demand)
{
	if (thresholds->off[RULE_NUMBER_cpu_runaway] && thresholds->off[RULE_NUMBER_cpu_saturated])
		return;
	const struct table_def *tasks = schema_table_for(schema, TABLE_PROCESSES);
	const struct field *hottest = tasks ? schema_field(tasks, "hottest") : NULL;

	if (hottest)
		demand_field(demand, tasks, hottest, REACH_BUSY);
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
	demand_hottest(why->source.schema, invocation->findings.thresholds, &demand);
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

/* `failure` is why the watching ended early, or NULL. */
static int put_answer(const struct why *why, const struct options *options, const char *failure)
{
	struct why_answer answer = why_answer_of(&why->source, why->filter);
	struct buf out = { 0 }, text = { 0 };

	if (options->format == FORMAT_TEXT) {
		if (options->check)
			why_put_health(&out, &answer, failure);
		why_put_text(&text, &answer);
		fold_for_terminal(&text);
		buf_puts(&out, buf_text(&text));
	} else {
		why_put_report(&out, &answer, options->format);
	}
	int status = cli_print_until_signal(&out) | (failure ? EXIT_FAILURE : EXIT_SUCCESS);

	if (options->check)
		status = (int)why_health(&answer, !status);
	buf_free(&out);
	buf_free(&text);
	free((void *)answer.passed.at);
	return status;
}

static void note_suffix(void *has_suffix, const struct selector *figure)
{
	*(bool *)has_suffix |= figure->over != OVER_NOW || figure->op != OP_VALUE;
}

static bool parse_filter(struct why *why, const struct options *options, struct error *error)
{
	const char *text = options->tables.count ? options->tables.at[0].filter.data : NULL;
	bool has_suffix = false;

	if (!text || !*text)
		return true;
	why->filter = filter_parse(why->table->def, text, error);
	filter_each_figure(why->filter, note_suffix, &has_suffix);
	if (has_suffix)
		error_set(error, _("findings are filtered once, so a field takes no suffix here"));
	if (why->filter && !has_suffix)
		return true;
	error_within(error, "-F/--filter");
	return false;
}

static int watch_and_answer(struct why *why, struct invocation *invocation)
{
	struct error error;

	if (!why->source.follower) {
		error_set(&error, _("there are no tables to look for findings in"));
		return cli_report(EXIT_FAILURE, &error);
	}
	if (!parse_filter(why, &invocation->options, &error))
		return cli_report(EXIT_USAGE, &error);
	bool complete = watch(why, invocation, &error);

	if (!complete)
		cli_report(EXIT_FAILURE, &error);
	/* What was found before a link was lost is still worth having. */
	if (!complete && !why->watched)
		return EXIT_FAILURE;
	const char *failure = complete ? NULL : cli_last_report();

	if (!failure && invocation->recording && recording_lost(invocation->recording))
		failure = _("a part of the recording could not be read");
	invocation->answered = true;
	return put_answer(why, &invocation->options, failure);
}

int why_run(struct invocation *invocation)
{
	struct why why = { 0 };
	int status = cli_open_source(invocation, &why.source, 0);

	if (status)
		return status;
	why.table = store_table(why.source.store, FINDING_TABLE);
	status = watch_and_answer(&why, invocation);
	filter_free(why.filter);
	source_close(&why.source);
	return status;
}

int why_could_not_tell(const struct options *options)
{
	struct buf line = { 0 };

	if (options->format == FORMAT_TEXT) {
		why_put_unknown(&line, cli_last_report());
		cli_print(&line);
		buf_free(&line);
	}
	return HEALTH_UNKNOWN;
}
