/* drilltop get NAME... */
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "cli/question.h"
#include "cli/replay.h"
#include "os/clock.h"
#include "os/http.h"
#include "query/stalls.h"

struct get {
	const struct invocation *invocation;
	const struct options *options;
	struct source source;
	struct questions questions;
	struct demand demand;
	int64_t due; /* of the last sample */
	uint64_t samples, answers;
	int status;

	/* What any of the names calls for. */
	bool sample, interval, window, extras;
};

static void ask(struct get *get)
{
	const struct schema *schema = get->source.schema;

	questions_free(&get->questions);
	for (size_t i = 0; i < get->options->operands.count; i++)
		questions_add(&get->questions, get->options->prefix, get->options->operands.at[i]);
	for (size_t i = 0; i < get->questions.count; i++) {
		const struct path *path = &get->questions.at[i].path;

		if (get->questions.at[i].status && !path->may_appear)
			continue;
		path_demand(path, schema, &get->demand);
		get->sample = true;
		get->extras |= path->row.table->open != NULL;
		if (path->may_appear)
			continue;
		get->interval |= path_needs_interval(path);
		get->window |= path->selector.over != OVER_NOW;
	}
}

/* No past is kept to go back over, so what looks back is followed from the first sample. */
static void keep_windows(struct get *get)
{
	const struct store *store = get->source.store;
	struct path_matches matches = { 0 };
	struct error ignored;

	for (size_t i = 0; i < get->questions.count; i++) {
		const struct path *path = &get->questions.at[i].path;

		if (get->questions.at[i].status || path->selector.over == OVER_NOW)
			continue;
		const struct table *table = &store->tables[path->row.table->index];

		windows_keep(get->source.windows, table, &path->selector);
		path_find(path, store, &matches, &ignored);
		for (size_t m = 0; m < matches.count; m++)
			windows_keep(get->source.windows, table, &matches.at[m].selector);
	}
	free(matches.at);
}

static void wait_interval(struct get *get)
{
	int64_t delay = get->invocation->settings.delay;

	/* After a stall, the next answer still covers a full interval. */
	get->due = clock_boot() - get->due > delay ? clock_boot() + delay : get->due + delay;
	live_rest(get->source.live, get->due, -1);
	while (clock_boot() < get->due)
		poll(NULL, 0, clock_timeout(get->due));
	if (clock_boot() - get->due > delay / 10)
		get->due = clock_boot();
}

/* False at the end of a recording or a series, or after telling of a failure. */
static bool take_sample(struct get *get)
{
	struct error error;

	if (!get->samples)
		get->due = clock_boot();
	else if (!source_is_finite(&get->source))
		wait_interval(get);
	enum live_result result = source_sample(&get->source, &get->demand, &error);

	replay_tell(get->invocation->recording);
	if (result == LIVE_FAILED)
		get->status = cli_report(EXIT_FAILURE, &error);
	if (result != LIVE_FRAME)
		return false;
	if (get->extras)
		ask(get);
	if (get->window)
		keep_windows(get);
	get->samples++;
	return true;
}

static void tell_refusals(struct get *get, const struct answers *answers)
{
	for (size_t i = 0; i < answers->refusals.count; i++) {
		const struct refusal *refusal = &answers->refusals.at[i];
		bool usage =
			refusal->status == PATH_UNKNOWN || refusal->status == PATH_NO_COUNTERPART;
		struct error error = refusal->why;

		/* A name that is wrong stays so, however often it is answered. */
		if (usage && get->answers)
			continue;
		error_within(&error, "%s", *refusal->name ? refusal->name : "''");
		int status = cli_report(usage ? EXIT_USAGE : EXIT_FAILURE, &error);

		get->status = MAX(get->status, status);
	}
}

/* Returns whether the output takes more. */
static bool answer(struct get *get)
{
	const struct store *store = get->source.store;
	struct answers answers = { 0 };
	struct buf out = { 0 };

	questions_answer(&get->questions, store, &answers);
	if (get->options->format == FORMAT_JSON)
		answers_json(&out, &answers, store);
	else if (get->options->format == FORMAT_CSV)
		answers_csv(&out, &answers, store, !get->answers);
	else
		answers_text(&out, &answers, questions_are_one(&get->questions));
	int status = cli_print(&out);

	get->status = MAX(get->status, status);
	tell_refusals(get, &answers);
	get->answers++;
	answers_free(&answers);
	buf_free(&out);
	return !ferror(stdout);
}

static void answer_each(struct get *get)
{
	bool more = true;

	while (more && get->answers < get->options->iterations && take_sample(get))
		if (!get->interval || !get->source.at_baseline)
			more = answer(get);
	/* The one sample that there was has no rates, and the answer says so. */
	if (!get->answers && get->samples && !get->status)
		answer(get);
}

/* Whether the samples so far are enough for the one answer. */
static bool is_ready(const struct get *get, int64_t began)
{
	const struct options *options = get->options;
	const struct source *source = &get->source;

	if (get->interval && source->at_baseline)
		return false;
	/* --from alone names a moment, unless there is something to look back over. */
	if (source_is_finite(source))
		return options->from && !options->to && !get->window;
	return !get->window || !options->window_given || get->due - began >= options->window;
}

/* A recording is not played through: a window takes from the tape what it needs. */
static void skip_to_end(struct get *get)
{
	struct source *source = &get->source;
	int64_t from = tape_time(source->past.tape, source->first).wall;
	int64_t to = tape_time(source->past.tape, source->last).wall;

	if (get->options->from && !get->options->to && !get->window)
		return;
	if (get->options->from && !get->options->window_given && from != TIME_UNKNOWN &&
	    to >= from) {
		windows_free(source->windows);
		source->windows = windows_new(source->store, &source->past, MAX(to - from, 1));
	}
	source->first = source->last;
}

static void answer_once(struct get *get)
{
	struct error note;

	if (get->invocation->recording)
		skip_to_end(get);
	bool more = take_sample(get);

	for (int64_t began = get->due; more && !is_ready(get, began);)
		more = take_sample(get);
	if (get->status || !get->samples)
		return;
	answer(get);
	if (!get->status && get->window && !get->options->window_given &&
	    !source_is_finite(&get->source)) {
		error_set(&note, _("':max' and its kin looked back over one interval; "
				   "--window TIME watches for longer"));
		cli_report(EXIT_SUCCESS, &note);
	}
}

static bool may_name_findings(const struct options *options)
{
	bool may = options->prefix && strcasestr(options->prefix, FINDING_TABLE);

	for (size_t i = 0; !may && i < options->operands.count; i++)
		may = strcasestr(options->operands.at[i], FINDING_TABLE);
	return may;
}

int get_run(struct invocation *invocation)
{
	struct get get = { .invocation = invocation, .options = &invocation->options };
	struct error error;

	invocation->live.direct = invocation->schema;
	invocation->without_findings = !may_name_findings(get.options);
	int status = cli_open_source(invocation, &get.source, 0);

	if (status)
		return status;
	get.questions.schema = get.source.schema;
	get.demand.freshness = invocation->settings.exact ? FRESH_EXACT : FRESH_REPORT;
	stalls_demand(get.source.schema, &get.demand);
	get.demand.patience = HTTP_TIME_LIMIT_SECONDS * NS_PER_SEC;
	ask(&get);
	if (get.options->iterations && get.sample)
		answer_each(&get);
	else
		answer_once(&get);
	if (!get.answers && !get.status) {
		error_set(&error, _("there is no sample that can be read"));
		get.status = cli_report(EXIT_FAILURE, &error);
	}
	questions_free(&get.questions);
	demand_free(&get.demand);
	source_close(&get.source);
	return get.status;
}
