#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/url.h"
#include "cli/complete/complete.h"
#include "cli/options/lookahead.h"
#include "cli/plugins.h"
#include "cli/replay.h"
#include "readers/cgroup/libcgroup.h"
#include "settings/storage.h"
#include "tui/tui.h"

/* The rest are about how things look, and a script must not change because someone pressed W. */
static void keep_collection_settings(struct settings *settings)
{
	struct settings kept;

	settings_init(&kept);
	kept.history = settings->history;
	kept.thresholds = settings->thresholds;
	kept.exact = settings->exact;
	kept.bpf = settings->bpf;
	settings_set_text(&kept.readers, settings->readers);
	settings_set_text(&kept.scrape, settings->scrape);
	settings_free(settings);
	*settings = kept;
}

/*
 * A fault in the usual file is only a warning, since it must not stand between someone and an
 * outage. In a file that was named, it is an error.
 */
static int tell_problems(struct invocation *invocation, struct settings_problems *problems,
			 int status)
{
	for (size_t i = 0; i < problems->count; i++)
		cli_report(EXIT_SUCCESS, &problems->at[i]);
	if (problems->count)
		invocation->notice = problems->at[0];
	url_hide_secrets(invocation->notice.text);
	free(problems->at);
	return problems->count && invocation->options.config ? status : EXIT_SUCCESS;
}

static int load_settings(struct invocation *invocation, bool screen)
{
	const char *named = invocation->options.config;
	struct settings_problems problems = { 0 };

	invocation->settings.is_own_pane = tui_has_own_pane;
	invocation->config_path = named ? mem_string(named) : settings_default_path();
	/* After su or setpriv, HOME may be a directory that we cannot even look into. */
	if (!invocation->config_path || (!named && access(invocation->config_path, F_OK)))
		return EXIT_SUCCESS;
	enum settings_result result = plugins_load_settings(invocation, &problems);

	if (result == SETTINGS_ABSENT && screen) {
		error_set(&invocation->notice, _("%s does not exist yet; W creates it"),
			  invocation->config_path);
		problems.count = 0;
	}
	if (!named && !screen)
		keep_collection_settings(&invocation->settings);
	return tell_problems(invocation, &problems,
			     result == SETTINGS_READ ? EXIT_USAGE : EXIT_FAILURE);
}

/* URLs in the settings are passed over in such a run, but one that was typed must not be. */
static bool check_scrape(const struct invocation *invocation, struct error *error)
{
	const struct live_options *live = &invocation->live;

	for (size_t i = 0; i < live->readers.count; i++) {
		const struct reader_choice *choice = &live->readers.choices[i];

		if (!choice->on && !strcmp(choice->name, "uring"))
			return FAIL(error, _("reader '%s' is %s"), choice->name,
				    registry_reason_off(choice));
	}
	for (size_t i = 0; i < live->sysroot_count; i++) {
		struct root root;

		if (!root_open(&root, live->sysroots[i], error))
			continue;
		bool captured = !root.real_proc;

		root_close(&root);
		if (captured || live->sysroot_count > 1)
			return FAIL(error,
				    _("an endpoint is live, so it does not go with a captured "
				      "tree or a series of trees"));
	}
	return true;
}

static int apply_flags(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	struct settings *settings = &invocation->settings;
	struct error error;

	if (options->delay)
		settings->delay = options->delay;
	settings->exact |= options->exact;
	settings->bpf &= !options->no_bpf;
	settings->threads |= options->threads;
	settings->full_command |= options->full_command;
	settings->hide_idle |= options->hide_idle;
	settings->tree |= options->tree;
	if (options->readers)
		settings_set_text(&settings->readers, options->readers);
	if (options->scrape_given)
		settings_set_text(&settings->scrape, options->scrape);
	if (options->scales.machine)
		settings->scales.machine = options->scales.machine;
	if (options->scales.tasks)
		settings->scales.tasks = options->scales.tasks;
	cell_set_scales(settings->scales);
	invocation->live.no_cmdline = options->no_cmdline;
	invocation->live.readers.scrape = settings->scrape;
	invocation->live.readers.no_bpf = !settings->bpf;
	invocation->live.readers.trace = options->trace;
	invocation->live.sysroots = options->sysroots.at;
	invocation->live.sysroot_count = options->sysroots.count;
	if (options->history &&
	    !settings_parse_history(options->history, &settings->history, &error))
		error_within(&error, "--history");
	else if (!registry_choose(&invocation->live.readers, settings->readers, &error))
		error_within(&error, "--readers");
	else if (options->scrape && !check_scrape(invocation, &error))
		error_within(&error, "--scrape");
	else
		return host_choose(invocation);
	return cli_report(EXIT_USAGE, &error);
}

/* The settings file, then the environment, then the flags. */
static int settle_findings(struct invocation *invocation, bool screen)
{
	const struct options *options = &invocation->options;
	struct thresholds *thresholds = &invocation->settings.thresholds;
	const char *variable = getenv("DRILLTOP_THRESHOLDS");
	bool why = options->command == COMMAND_WHY;
	struct error error;

	invocation->findings = (struct findings_options){
		.thresholds = thresholds,
		.translate = screen || (why && options->format == FORMAT_TEXT),
		.keep_all = why,
	};
	if (variable && !thresholds_set_list(thresholds, variable, &error)) {
		error_within(&error, "DRILLTOP_THRESHOLDS");
		return cli_report(EXIT_USAGE, &error);
	}
	if (options->thresholds.len)
		thresholds_set_list(thresholds, options->thresholds.data, &error);
	return EXIT_SUCCESS;
}

static int settle_extras(struct invocation *invocation, bool screen)
{
	struct settings_problems problems = { 0 };

	if (!invocation->recording && lookahead_is_needed(invocation, screen))
		lookahead(&invocation->live, invocation->schema);
	invocation->live.known = invocation->schema;
	if (invocation->options.command == COMMAND_MONITOR)
		settings_check_extras(invocation->config_path, invocation->schema,
				      &invocation->settings, &problems);
	return tell_problems(invocation, &problems, EXIT_USAGE);
}

static int configure(struct invocation *invocation, bool screen)
{
	struct error error;

	registry_choose(&invocation->live.readers, NULL, &error);
#if HAVE_READER_CGROUP
	invocation->live.readers.list_cgroups = libcgroup_list;
#endif
	invocation->schema = invocation->options.replay
				     ? replay_open(invocation, &error)
				     : registry_schema(&invocation->live.readers, &error);
	if (invocation->schema)
		findings_declare(invocation->schema);
	int status = invocation->schema && plugins_load_flags(invocation, &error)
			     ? load_settings(invocation, screen)
			     : cli_report(EXIT_FAILURE, &error);

	status = status ? status : settle_findings(invocation, screen);
	status = status ? status : apply_flags(invocation);
	return status ? status : settle_extras(invocation, screen);
}

static int print_about(const struct options *options)
{
	struct buf out = { 0 };

	if (options->command == COMMAND_HELP)
		options_put_help(&out, options->help_topic);
	else
		buf_puts(&out, PACKAGE_STRING "\n");
	int status = cli_print(&out);

	buf_free(&out);
	return status;
}

static int dispatch(struct invocation *invocation)
{
	enum command command = invocation->options.command;
	bool screen =
		command == COMMAND_MONITOR && !invocation->options.batch && isatty(STDOUT_FILENO);

	if (command == COMMAND_HELP || command == COMMAND_VERSION)
		return print_about(&invocation->options);
	if (command == COMMAND_STREAM)
		return stream_run(invocation);
	int status = configure(invocation, screen);

	if (status)
		return status;
	if (command == COMMAND_MONITOR && invocation->options.format == FORMAT_PROMETHEUS)
		return export_run(invocation);
	if (command == COMMAND_SERVE)
		return serve_run(invocation);
	if (command == COMMAND_MONITOR)
		return screen ? screen_run(invocation) : batch_run(invocation);
	if (command == COMMAND_RECORD)
		return record_run(invocation);
	if (command == COMMAND_WHY)
		return why_run(invocation);
	if (command == COMMAND_PROFILE)
		return profile_run(invocation);
	if (command == COMMAND_GET)
		return get_run(invocation);
	if (command == COMMAND_STATS)
		return stats_run(invocation);
	return command == COMMAND_LIST ? list_run(invocation) : capture_run(invocation);
}

/* Readers keep busy files open as far as they may, and the usual soft limit is for select(). */
static void raise_file_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, 1 << 16));
	setrlimit(RLIMIT_NOFILE, &files);
}

int main(int argc, char **argv)
{
	struct invocation invocation = { 0 };
	struct error error;
	int status;

	/* Numbers are the same in every locale. */
	setlocale(LC_CTYPE, "");
	setlocale(LC_MESSAGES, "");
#if ENABLE_NLS
	bindtextdomain(PACKAGE, LOCALEDIR);
#endif
#ifdef M_MMAP_THRESHOLD
	/*
	 * Columns double as a table grows. Mapped on their own, they grow in place and leave no
	 * holes; glibc would stop mapping them once the first large frame had been freed. The
	 * limit is above the 32 KiB that listing a directory takes.
	 */
	mallopt(M_MMAP_THRESHOLD, 36 << 10);
#endif
	/* Both come back as errors from write(). */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	raise_file_limit();
	if (argc > 1 && !strcmp(argv[1], COMPLETE_COMMAND))
		return complete_run(argv + 2);

	settings_init(&invocation.settings);
	if (options_parse(&invocation.options, argc, argv, &error))
		status = dispatch(&invocation);
	else
		status = cli_report(EXIT_USAGE, &error);
	if (invocation.recording)
		status = replay_close(&invocation, status);
	if (status && invocation.options.check && !invocation.answered)
		status = why_could_not_tell(&invocation.options);
	options_free(&invocation.options);
	settings_free(&invocation.settings);
	schema_free(invocation.schema);
	free(invocation.config_path);
	return status;
}
