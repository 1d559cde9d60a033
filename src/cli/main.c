#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/config.h"

/* The rest are about how things look, and a script must not change because someone pressed W. */
static void keep_collection_settings(struct settings *settings)
{
	struct settings kept;

	settings_init(&kept);
	kept.history = settings->history;
	kept.exact = settings->exact;
	settings_set_text(&kept.readers, settings->readers);
	settings_free(settings);
	*settings = kept;
}

/*
 * A fault in the usual file is only a warning, since it must not stand between someone and an
 * outage. In a file that was named, it is an error.
 */
static int load_settings(struct invocation *invocation, const struct schema *schema, bool screen)
{
	const char *named = invocation->options.config;
	struct config_problems problems = { 0 };
	int status = EXIT_SUCCESS;

	invocation->config_path = named ? mem_string(named) : config_default_path();
	/* After su or setpriv, HOME may be a directory that we cannot even look into. */
	if (!invocation->config_path || (!named && access(invocation->config_path, F_OK)))
		return status;
	enum config_result result =
		config_load(invocation->config_path, schema, &invocation->settings, &problems);

	if (result == CONFIG_ABSENT && screen) {
		error_set(&invocation->notice, _("%s does not exist yet; W creates it"),
			  invocation->config_path);
		problems.count = 0;
	}
	for (size_t i = 0; i < problems.count; i++)
		cli_report(EXIT_SUCCESS, &problems.at[i]);
	if (problems.count && named)
		status = result == CONFIG_READ ? EXIT_USAGE : EXIT_FAILURE;
	if (problems.count)
		invocation->notice = problems.at[0];
	if (!named && !screen)
		keep_collection_settings(&invocation->settings);
	free(problems.at);
	return status;
}

static int apply_flags(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	struct settings *settings = &invocation->settings;
	struct error error;

	if (options->delay)
		settings->delay = options->delay;
	settings->exact |= options->exact;
	settings->threads |= options->threads;
	settings->full_command |= options->full_command;
	settings->hide_idle |= options->hide_idle;
	settings->tree |= options->tree;
	if (options->readers)
		settings_set_text(&settings->readers, options->readers);
	invocation->live.sysroots = options->sysroots.at;
	invocation->live.sysroot_count = options->sysroots.count;
	if (options->history && !config_parse_history(options->history, &settings->history, &error))
		error_within(&error, "--history");
	else if (!registry_choose(&invocation->live.readers, settings->readers, &error))
		error_within(&error, "--readers");
	else
		return EXIT_SUCCESS;
	return cli_report(EXIT_USAGE, &error);
}

static int configure(struct invocation *invocation, bool screen)
{
	struct error error;

	registry_choose(&invocation->live.readers, NULL, &error);
	struct schema *schema = registry_schema(&invocation->live.readers, &error);
	int status = schema ? load_settings(invocation, schema, screen)
			    : cli_report(EXIT_FAILURE, &error);

	schema_free(schema);
	return status ? status : apply_flags(invocation);
}

static int print_about(enum command command)
{
	struct buf out = { 0 };

	if (command == COMMAND_HELP)
		options_put_help(&out);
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
		return print_about(command);
	int status = configure(invocation, screen);

	if (status)
		return status;
	if (command == COMMAND_MONITOR)
		return screen ? screen_run(invocation) : batch_run(invocation);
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
	files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, 1 << 15));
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
	 * holes; glibc would stop mapping them once the first large frame had been freed.
	 */
	mallopt(M_MMAP_THRESHOLD, 32 << 10);
#endif
	/* Both come back as errors from write(). */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	raise_file_limit();

	settings_init(&invocation.settings);
	if (options_parse(&invocation.options, argc, argv, &error))
		status = dispatch(&invocation);
	else
		status = cli_report(EXIT_USAGE, &error);
	options_free(&invocation.options);
	settings_free(&invocation.settings);
	free(invocation.config_path);
	return status;
}
