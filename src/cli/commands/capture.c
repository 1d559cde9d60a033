/* drilltop capture DIR */
#include "cli/cli.h"

static int tell(const struct capture *capture)
{
	struct error note;

	error_set(&note, _("wrote %zu files to '%s'"), capture->files, capture->path);
	cli_report(EXIT_SUCCESS, &note);
	if (capture->denied) {
		error_set(&note,
			  P_("%zu file needs privilege and was left out",
			     "%zu files need privilege and were left out", capture->denied),
			  capture->denied);
		cli_report(EXIT_SUCCESS, &note);
	}
	if (capture->hung) {
		error_set(&note,
			  P_("%zu file gave no answer and was left out",
			     "%zu files gave no answer and were left out", capture->hung),
			  capture->hung);
		cli_report(EXIT_SUCCESS, &note);
	}
	if (capture->with_cmdline) {
		error_set(&note, _("it has command lines, which can hold secrets"));
		cli_report(EXIT_SUCCESS, &note);
	}
	return EXIT_SUCCESS;
}

int capture_run(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	struct capture capture;
	struct root root;
	struct error error;

	if (!root_open(&root, options->sysroots.count ? options->sysroots.at[0] : NULL, &error))
		return cli_report(EXIT_FAILURE, &error);
	bool ok = capture_begin(&capture, &root, options->operands.at[0], &error);

	if (ok) {
		capture.with_cmdline = options->full_command;
		sampler_capture(&invocation->live.readers, &capture);
		ok = capture_end(&capture, &error);
	}
	root_close(&root);
	return ok ? tell(&capture) : cli_report(EXIT_FAILURE, &error);
}
