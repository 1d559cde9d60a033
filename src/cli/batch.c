/* drilltop -b */
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/request.h"
#include "cli/sink.h"
#include "cli/watchdog.h"
#include "os/clock.h"
#include "output/report.h"

struct batch {
	struct invocation *invocation;
	struct source source;
	struct demand demand;
	struct report report;
	struct listing listings[TABLE_LIMIT];
	struct columns chosen[TABLE_LIMIT]; /* by listing, before vectors are spread */
	struct watchdog watchdog;
	bool fault_told;
};

static int add_listing(struct batch *batch, const struct table_request *request,
		       const struct scope *scope)
{
	const struct settings *settings = &batch->invocation->settings;
	struct resolved resolved;
	struct error error;
	int status = request_resolve(batch->invocation, batch->source.schema, request, &resolved);

	if (status)
		return status;
	const struct table_def *table = resolved.table;
	size_t index = batch->report.listing_count++;
	struct listing *listing = &batch->listings[index];

	*listing = (struct listing){
		.table = &batch->source.store->tables[table->index],
		.view = { .sort = resolved.sort,
			  .scope = scope_filter(scope, table),
			  .filter = resolved.filter,
			  .tree = settings->tree },
		.limit = request->limit,
	};
	/* The default columns have sparklines and bars, which a report has no use for. */
	bool only_figures = columns_keep_figures(&resolved.columns);

	if (settings->full_command && !request->fields.data && table->command) {
		columns_use_command(&resolved.columns, table);
		if (resolved.sort.by.field == table->label)
			listing->view.sort.by.field = table->command;
	}
	batch->chosen[index] = resolved.columns;
	columns_demand(&resolved.columns, table, &batch->demand, REACH_ALL);
	view_demand(&listing->view, table, &batch->demand);
	scope_demand(scope, table, &batch->demand);
	for (size_t i = 0; i < index; i++) {
		error_set(&error, _("table '%s' is asked for twice"), table->spec.name);
		if (batch->listings[i].table == listing->table)
			return cli_report(EXIT_USAGE, &error);
	}
	error_set(&error,
		  _("-f/--fields: ':history' and ':bar' are for the screen, not for reports"));
	return only_figures || !request->fields.data ? EXIT_SUCCESS
						     : cli_report(EXIT_USAGE, &error);
}

static int text_width_limit(const struct options *options)
{
	struct winsize size;

	if (options->width)
		return options->width;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

static int prepare(struct batch *batch)
{
	struct options *options = &batch->invocation->options;
	struct scope scope;
	struct error error;
	int status = EXIT_SUCCESS;

	if (!cli_scope(batch->invocation, &scope, &error))
		return cli_report(EXIT_USAGE, &error);
	if (!options->tables.count)
		options_table(options, "task");
	if (options->cores)
		options_table(options, "cpu");
	if (options->format == FORMAT_CSV && options->tables.count > 1) {
		error_set(&error, _("CSV holds one table, but '%s' and '%s' are asked for"),
			  options->tables.at[0].table, options->tables.at[1].table);
		return cli_report(EXIT_USAGE, &error);
	}
	batch->report = (struct report){
		.store = batch->source.store,
		.listings = batch->listings,
		.first = true,
		.summary = options->format == FORMAT_TEXT && !options->table_named,
		.width = text_width_limit(options),
	};
	for (size_t i = 0; !status && i < MIN(options->tables.count, TABLE_LIMIT); i++)
		status = add_listing(batch, &options->tables.at[i], &scope);
	if (batch->report.summary)
		report_demand_summary(batch->source.schema, &batch->demand);
	batch->demand.freshness = batch->invocation->settings.exact ? FRESH_EXACT : FRESH_REPORT;
	return status;
}

static void put_report(struct batch *batch, struct buf *out)
{
	static void (*const writers[])(struct buf *, const struct report *) = {
		[FORMAT_TEXT] = report_text, [FORMAT_JSON] = report_json, [FORMAT_CSV] = report_csv
	};
	enum format format = batch->invocation->options.format;

	for (size_t i = 0; i < batch->report.listing_count; i++) {
		struct listing *listing = &batch->listings[i];

		/* CSV has one heading, so it keeps the columns of its first report. */
		if (batch->report.first || format != FORMAT_CSV)
			columns_spread(&listing->columns, &batch->chosen[i], listing->table);
		view_update(&listing->view, listing->table);
	}
	buf_truncate(out, 0);
	writers[format](out, &batch->report);
	batch->report.first = false;
}

/* The other tables go on, so the reason for an empty one is told once, on standard error. */
static void tell_faults(struct batch *batch)
{
	for (size_t i = 0; !batch->fault_told && i < batch->report.listing_count; i++) {
		const char *reader = batch->listings[i].table->def->groups.at[0].reader;
		const char *reason = store_fault(batch->source.store, reader);
		struct error error;

		if (!reason)
			continue;
		error_set(&error, _("reader '%s' failed: %s"), reader, reason);
		batch->fault_told = cli_report(EXIT_FAILURE, &error);
	}
}

static enum live_result take_sample(struct batch *batch, struct error *error)
{
	batch->watchdog.armed = true;
	enum live_result result = source_sample(&batch->source, &batch->demand, error);

	batch->watchdog.armed = false;
	return result;
}

static bool run(struct batch *batch, struct error *error)
{
	const struct options *options = &batch->invocation->options;
	uint64_t left = options->iterations ? options->iterations : options->batch ? UINT64_MAX : 1;
	int64_t delay = live_is_series(batch->source.live) ? 0 : batch->invocation->settings.delay;
	struct buf out = { 0 };
	struct sink sink;

	if (!sink_open(&sink, error))
		return false;
	if (live_is_series(batch->source.live) && !options->iterations)
		left = UINT64_MAX;
	watchdog_start(&batch->watchdog, sink.signal_fd);
	int64_t due = clock_boot();
	enum live_result result = take_sample(batch, error);

	for (; result == LIVE_FRAME && left; left--) {
		/* After a stall, the next report still covers a full interval. */
		due = clock_boot() < due + delay ? due + delay : clock_boot();
		if (!sink_wait(&sink, due))
			break;
		if (clock_boot() - due > delay / 10)
			due = clock_boot();
		result = take_sample(batch, error);
		if (result != LIVE_FRAME)
			break;
		tell_faults(batch);
		put_report(batch, &out);
		if (!sink_write(&sink, &out))
			break;
	}
	watchdog_stop(&batch->watchdog);
	buf_free(&out);
	return sink_close(&sink, error) && result != LIVE_FAILED;
}

int batch_run(struct invocation *invocation)
{
	struct batch batch = { .invocation = invocation };
	struct error error;

	if (!source_open(&batch.source, &invocation->live, 0, &error))
		return cli_report(EXIT_FAILURE, &error);
	int status = prepare(&batch);

	if (!status && !run(&batch, &error))
		status = cli_report(EXIT_FAILURE, &error);
	for (size_t i = 0; i < batch.report.listing_count; i++) {
		view_free(&batch.listings[i].view);
		free(batch.listings[i].columns.at);
		free(batch.chosen[i].at);
	}
	demand_free(&batch.demand);
	source_close(&batch.source);
	return status ? status : batch.fault_told;
}
