#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/replay.h"
#include "os/messages.h"
#include "os/outlet.h"
#include "os/process.h"
#include "os/users.h"

static struct error last_report;

const char *cli_last_report(void)
{
	return last_report.text;
}

int cli_report(int status, const struct error *error)
{
	struct buf line = { 0 };

	last_report = *error;
	url_hide_secrets(last_report.text);
	buf_puts(&line, PACKAGE ": ");
	text_append(&line, last_report.text, -1);
	buf_putc(&line, '\n');
	messages_put(&line);
	buf_free(&line);
	return status;
}

/* `problem` is an errno value, or 0. */
static int status_of_output(int problem)
{
	struct error error;

	if (!problem || problem == EPIPE)
		return EXIT_SUCCESS;
	error_set(&error, _("cannot write the output: %s"), strerror(problem));
	return cli_report(EXIT_FAILURE, &error);
}

int cli_print(const struct buf *text)
{
	return status_of_output(fputs(buf_text(text), stdout) == EOF || fflush(stdout) ? errno : 0);
}

int cli_print_until_signal(const struct buf *text)
{
	struct outlet outlet;

	outlet_open(&outlet, STDOUT_FILENO);
	buf_add(&outlet.backlog, buf_text(text), text->len);
	outlet_send_all(&outlet);
	outlet_close(&outlet);
	return status_of_output(outlet.problem);
}

int cli_terminal_width(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

int cli_open_source(const struct invocation *invocation, struct source *source, size_t history)
{
	struct error error;
	struct findings_options findings = invocation->findings;
	int status = EXIT_SUCCESS;

	if (invocation->recording)
		status = replay_open_source(invocation, source);
	else if (!source_open(source, &invocation->live, history, invocation->options.window,
			      &error))
		status = cli_report(EXIT_FAILURE, &error);
	if (status || invocation->without_findings)
		return status;
	findings.first = source->first;
	source->follower = findings_new(source->store, &source->past, &findings);
	return EXIT_SUCCESS;
}

/* Our own user database says nothing about the samples of another machine. */
static bool choose_foreign_user(struct scope *scope, const char *user, struct error *error)
{
	uint64_t uid;

	if (scan_is_uint(user, &uid) && uid <= UINT32_MAX)
		scope->uid = (uint32_t)uid;
	else
		scope->user_name = user;
	return (*user && !strchr(user, '"')) || FAIL(error, _("--user: unknown user '%s'"), user);
}

/* As in top, PID 0 stands for this program. */
static bool choose_own_pid(struct options *options, struct error *error)
{
	for (size_t i = 0; i < options->pids.count; i++) {
		if (options->pids.at[i])
			continue;
		if (options->host || options->replay || options->sysroots.count)
			return FAIL(error,
				    _("-p 0 is this drilltop, so it does not go with --host, "
				      "--sysroot or -r"));
		options->pids.at[i] = (uint64_t)getpid();
	}
	return true;
}

bool cli_scope(struct invocation *invocation, struct scope *scope, struct error *error)
{
	struct options *options = &invocation->options;
	const char *user = options->user;
	struct root root;

	*scope = (struct scope){
		.pids = options->pids.at,
		.pid_count = options->pids.count,
		.by_user = user != NULL,
		.other_users = user && *user == '!',
		.any_uid = options->any_user,
		.hide_idle = invocation->settings.hide_idle,
		.hide_kernel = !invocation->settings.kernel_threads,
	};
	if (!user && !options->pids.count)
		return true;
	if (!choose_own_pid(options, error))
		return false;
	if (options->host || options->replay)
		return !user || choose_foreign_user(scope, user + scope->other_users, error);
	if (!root_open(&root, options->sysroots.count ? options->sysroots.at[0] : NULL, error))
		return false;
	for (size_t i = 0; i < options->pids.count; i++)
		options->pids.at[i] = process_of_thread(&root, options->pids.at[i]);
	bool found = !user || users_find(&root, user + scope->other_users, &scope->uid);

	root_close(&root);
	return found || FAIL(error, _("--user: unknown user '%s'"), user + scope->other_users);
}
