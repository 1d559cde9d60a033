/* drilltop, on a terminal */
#include "cli/plugins.h"
#include "cli/replay.h"
#include "cli/request.h"
#include "os/file.h"
#include "os/protect.h"
#include "os/signals.h"
#include "query/totals.h"
#include "tui/tui.h"

struct saver {
	const struct invocation *invocation;
	const struct schema *schema;
};

static bool save(const void *context, struct settings *settings, struct error *outcome)
{
	const struct saver *saver = context;
	const char *path = saver->invocation->config_path;

	if (!path)
		return FAIL(outcome,
			    _("there is no HOME to keep settings in; name a file with --config"));
	if (!saver->invocation->options.config && file_is_off_limits(path))
		return FAIL(outcome,
			    _("Not saved: root does not write in another user's home, as %s is. "
			      "Use sudo -H, or name a file with --config."),
			    path);
	struct schema *lasting = plugins_lasting_schema(saver->invocation, saver->schema);
	bool ok = settings_save(path, lasting ? lasting : saver->schema, settings, outcome);

	if (ok)
		error_set(outcome,
			  lasting ? _("Saved to %s, but for the plugins that it does not load")
				  : _("Saved to %s"),
			  path);
	schema_free(lasting);
	return ok;
}

/* With --group-by, -f and -o are about the groups, which are laid over the table's pane. */
static bool check_grouping(const struct table_def *table, const struct table_request *request,
			   struct error *error)
{
	const struct field *by = totals_parse_by(table, request->group_by, error);
	struct totals_schema *totals = by ? totals_schema_new(table, by, error) : NULL;
	struct columns columns = { 0 };
	struct sort sort;
	const char *flag = NULL;

	if (!totals)
		flag = "--group-by";
	else if (!columns_parse(&columns, totals->table, request->fields.data, error))
		flag = "-f/--fields";
	else if (!names_sort(totals->table, request->sort, &sort, error))
		flag = "-o/--sort";
	if (flag)
		error_within(error, "%s", flag);
	free(columns.at);
	totals_schema_free(totals);
	return !flag;
}

static int apply_grouping(const struct table_def *table, const struct table_request *request,
			  size_t index, struct tui_options *tui)
{
	struct error error;

	error_set(&error, _("--group-by: the screen opens only the first two tables"));
	if (index >= COUNT_OF(tui->groupings) || !check_grouping(table, request, &error))
		return cli_report(EXIT_USAGE, &error);
	tui->groupings[index] = (struct tui_grouping){ table->spec.name, request->group_by,
						       request->fields.data, request->sort };
	return EXIT_SUCCESS;
}

/* A table's flags become the settings of its pane. The first two tables are the ones opened. */
static int apply_request(struct invocation *invocation, const struct schema *schema, size_t index,
			 struct tui_options *tui)
{
	const struct table_request *request = &invocation->options.tables.at[index];
	struct settings *settings = &invocation->settings;
	struct resolved resolved;
	struct error error;
	int status = request_resolve(invocation, schema, request, &resolved);

	if (status)
		return status;
	const char *name = resolved.table->spec.name;

	free(resolved.columns.at);
	filter_free(resolved.filter);
	if (request->group_by && (status = apply_grouping(resolved.table, request, index, tui)))
		return status;
	if (request->fields.data && !request->group_by)
		settings_set_text(&settings_table(settings, name)->columns, request->fields.data);
	if (request->sort && !request->group_by)
		settings_set_text(&settings_table(settings, name)->sort, request->sort);
	tui->filters[resolved.table->index] = request->filter.data;
	if (index < 2)
		settings_set_text(index ? &settings->split : &settings->pane, name);
	error_set(&error, _("--limit is for reports; add -b"));
	return request->limit == SIZE_MAX ? EXIT_SUCCESS : cli_report(EXIT_USAGE, &error);
}

static int prepare(struct invocation *invocation, const struct schema *schema,
		   struct tui_options *tui)
{
	struct options *options = &invocation->options;
	struct error error;
	int status = EXIT_SUCCESS;

	if (!cli_scope(invocation, &tui->scope, &error))
		return cli_report(EXIT_USAGE, &error);
	/* With no table at all, asking for the usual one gives the reason. */
	if (!schema->table_count ||
	    ((options->pids.count || options->user) && !options->tables.count))
		options_table(options, "task");
	if (options->scrape && !options->tables.count)
		options_table(options, "uring");
	for (size_t i = 0; !status && i < options->tables.count; i++)
		status = apply_request(invocation, schema, i, tui);
	return status;
}

int screen_run(struct invocation *invocation)
{
	const char *no_color = getenv("NO_COLOR");
	struct source source;
	struct error error;
	int signal = 0;
	int status = cli_open_source(invocation, &source, invocation->settings.history);

	if (status)
		return status;
	/* A live source has a schema of its own, and the screen uses no other. */
	if (source.live) {
		schema_free(invocation->schema);
		invocation->live.known = invocation->schema = NULL;
	}
	struct saver saver = { invocation, source.schema };
	struct tui_options tui = {
		.settings = &invocation->settings,
		.refreshes = invocation->options.iterations,
		.user = invocation->options.user,
		.probes = invocation->options.trace,
		.sysroot = invocation->live.sysroot_count > 0,
		.cores = invocation->options.cores,
		.cumulative = invocation->options.cumulative,
		.readonly = invocation->options.readonly,
		.no_color = invocation->options.no_color || (no_color && *no_color),
		.notice = *invocation->notice.text ? invocation->notice.text : NULL,
		.save = save,
		.save_context = &saver,
	};

	status = prepare(invocation, source.schema, &tui);
	if (!status && replay_tell_first(invocation->recording, &invocation->notice))
		tui.notice = invocation->notice.text;
	if (!status && !source_is_finite(&source))
		protect_from_shortage(invocation->settings.history);
	if (!status && !tui_run(&source, &tui, &signal, &error))
		status = cli_report(EXIT_FAILURE, &error);
	replay_tell(invocation->recording);
	if (signal)
		signals_raise_default(signal);
	source_close(&source);
	return status;
}
