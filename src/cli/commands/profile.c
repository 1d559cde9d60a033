/* drilltop profile */
#include "output/profile.h"

#include <limits.h>

#include "base/scan.h"
#include "cli/reports.h"

enum { USUAL_INTERVALS = 3, USUAL_LINES = 30 };

struct profiling {
	struct source source;
	struct profile profile;
	bool sampled; /* for at least one interval */
};

static bool check_started(void *context, struct error *error)
{
	const struct profiling *profiling = context;
	const char *refusal = profile_refusal(profiling->source.store);

	return !refusal || FAIL(error, _("cannot profile: %s"), refusal);
}

static void note_report(void *context, struct buf *out)
{
	(void)out;
	((struct profiling *)context)->sampled = true;
}

static bool has_ended(void *context)
{
	struct profiling *profiling = context;

	profile_read(&profiling->profile, profiling->source.store);
	return profiling->profile.ended || profile_refusal(profiling->source.store);
}

/* What it lacks goes to standard error, which leaves the output fit for other tools. */
static int print_profile(struct profiling *profiling, const struct options *options, uint64_t pid)
{
	const struct profile *profile = &profiling->profile;
	size_t limit = options->tables.count ? options->tables.at[0].limit : SIZE_MAX;
	struct buf out = { 0 }, gaps = { 0 };
	struct error note;

	profile_read(&profiling->profile, profiling->source.store);
	if (options->format == FORMAT_JSON)
		profile_put_json(&out, profile, profiling->source.store, pid, limit);
	else if (options->format == FORMAT_FOLDED)
		profile_put_folded(&out, profile);
	else
		profile_put_text(&out, profile, options->tables.count ? limit : USUAL_LINES);
	int status = cli_print_until_signal(&out);

	if (!profile->samples && !profile->lost)
		buf_printf(&gaps, "%s ", _("No CPU time was sampled."));
	profile_put_gaps(&gaps, profile);
	error_set(&note, "%.*s", (int)gaps.len - 1, buf_text(&gaps));
	if (gaps.len)
		cli_report(EXIT_SUCCESS, &note);
	buf_free(&out);
	buf_free(&gaps);
	return status;
}

static int sample_and_print(struct profiling *profiling, const struct invocation *invocation,
			    const struct profile_request *request)
{
	const struct options *options = &invocation->options;
	struct demand demand = { .freshness = FRESH_REPORT, .patience = NS_PER_SEC };
	struct error error, refusal;

	if (!profile_demand(profiling->source.schema, request, &demand)) {
		error_set(&error, _("cannot profile: %s"), _("that drilltop has no profiler"));
		return cli_report(EXIT_FAILURE, &error);
	}
	bool complete = reports_run(
		&(struct reports){
			.source = &profiling->source,
			.demand = &demand,
			.count = options->iterations ? options->iterations : USUAL_INTERVALS,
			.delay = invocation->settings.delay,
			.context = profiling,
			.begin = check_started,
			.put = note_report,
			.is_done = has_ended,
		},
		&error);

	demand_free(&demand);
	if (!complete)
		cli_report(EXIT_FAILURE, &error);
	/* What was gathered before a link was lost is still worth having. */
	if (!complete && !profiling->sampled)
		return EXIT_FAILURE;
	if (!check_started(profiling, &refusal))
		return cli_report(EXIT_FAILURE, &refusal);
	return print_profile(profiling, options, request->id) | !complete;
}

int profile_run(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	struct profile_request request = { .serial = 1 };
	struct profiling profiling = { 0 };
	struct error error;

	if (options->operands.count) {
		request.kind = PROFILE_PROCESS;
		error_set(&error, _("'%s' is not a PID"), options->operands.at[0]);
		if (!scan_is_uint(options->operands.at[0], &request.id) || !request.id ||
		    request.id > INT_MAX)
			return cli_report(EXIT_USAGE, &error);
	}
	int status = cli_open_source(invocation, &profiling.source, 0);

	if (status)
		return status;
	status = sample_and_print(&profiling, invocation, &request);
	profile_free(&profiling.profile);
	source_close(&profiling.source);
	return status;
}
