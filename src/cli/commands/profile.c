/* drilltop profile */
#include "output/profile.h"

#include <limits.h>

#include "base/scan.h"
#include "cli/reports.h"
#include "query/path.h"

enum { USUAL_INTERVALS = 3, USUAL_LINES = 30 };

/* The profile is fetched this often, so that a signal loses little of it. */
#define STEP (200 * NS_PER_MS)

struct profiling {
	struct source source;
	struct profile profile;
	double length; /* that is asked for, in nanoseconds */
	int64_t step;
	bool sampled; /* for at least one step */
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

/* It goes by the profile's own time, which can begin again. */
static bool is_done(void *context)
{
	struct profiling *profiling = context;

	profile_read(&profiling->profile, profiling->source.store);
	if ((double)profiling->profile.time + (double)profiling->step / 2 >= profiling->length)
		return true;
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
	profiling->step = MIN(invocation->settings.delay, STEP);
	profiling->length = (double)invocation->settings.delay *
			    (double)(options->iterations ? options->iterations : USUAL_INTERVALS);
	bool complete = reports_run(
		&(struct reports){
			.source = &profiling->source,
			.demand = &demand,
			.count = UINT64_MAX,
			.delay = profiling->step,
			.context = profiling,
			.begin = check_started,
			.put = note_report,
			.is_done = is_done,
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

/* It takes a sample of its own. A container goes by its name, or by the start of its ID. */
static bool find_container(struct source *source, const char *name, struct profile_request *request,
			   struct error *error)
{
	struct demand demand = { .freshness = FRESH_REPORT, .patience = NS_PER_SEC };
	struct value cgroup = value_missing(STATUS_OK);
	struct buf dotted = { 0 };
	struct path path;

	buf_puts(&dotted, "container.");
	path_put_key(&dotted, name);
	buf_puts(&dotted, ".path");
	if (path_parse(&path, source->schema, NULL, dotted.data, error) == PATH_OK) {
		path_demand(&path, source->schema, &demand);
		if (source_sample(source, &demand, error) == LIVE_FRAME)
			path_read(&path, source->store, &cgroup, error);
	}
	path_free(&path);
	demand_free(&demand);
	buf_free(&dotted);
	if (cgroup.type == VALUE_TEXT)
		return profile_choose_cgroup(request, cgroup.text, error);
	error_within(error, "%s", name);
	return false;
}

static bool choose_target(struct source *source, const struct options *options,
			  struct profile_request *request, struct error *error)
{
	const char *word = options->operands.count ? options->operands.at[0] : NULL;

	if (!word)
		return true;
	if (*word == '/')
		return profile_choose_cgroup(request, word, error);
	/* A container's ID may start with more digits than a PID has. */
	if (!scan_is_uint(word, &request->id) || request->id > INT_MAX) {
		request->id = 0;
		return find_container(source, word, request, error);
	}
	request->kind = PROFILE_PROCESS;
	return true;
}

int profile_run(struct invocation *invocation)
{
	struct profile_request request = { .serial = 1 };
	struct profiling profiling = { 0 };
	struct error error;
	int status = cli_open_source(invocation, &profiling.source, 0);

	if (status)
		return status;
	if (choose_target(&profiling.source, &invocation->options, &request, &error))
		status = sample_and_print(&profiling, invocation, &request);
	else
		status = cli_report(EXIT_FAILURE, &error);
	profile_free(&profiling.profile);
	source_close(&profiling.source);
	return status;
}
