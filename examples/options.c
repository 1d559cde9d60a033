#include "options.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum { OPTION_LIMIT = 16, HELP = 'h', EXIT_USAGE = 2 };

static _Noreturn void show_help(const struct number_option *options, const char *operand,
				const char *about)
{
	printf("Usage: %s [--OPTION NUMBER]... %s\n%s\n\n", program_invocation_short_name,
	       operand ? operand : "", about);
	for (; options->name; options++)
		printf("  --%-14s%s (default: %u)\n", options->name, options->help,
		       *options->value);
	exit(EXIT_SUCCESS);
}

static void set_number(const struct number_option *option, const char *text)
{
	char *end;
	long long number = strtoll(text, &end, 10);

	if (end == text || *end || number < option->least || number > option->most)
		errx(EXIT_USAGE, "--%s takes a number from %u to %u, not '%s'", option->name,
		     option->least, option->most, text);
	*option->value = (unsigned)number;
}

const char *options_parse(int argc, char **argv, const struct number_option *options,
			  const char *operand, const char *about)
{
	struct option known[OPTION_LIMIT + 2] = { { "help", no_argument, NULL, HELP } };

	for (int i = 0; i < OPTION_LIMIT && options[i].name; i++)
		known[i + 1] = (struct option){ options[i].name, required_argument, NULL, i };
	for (int which; (which = getopt_long(argc, argv, "h", known, NULL)) >= 0;) {
		if (which == HELP)
			show_help(options, operand, about);
		if (which >= OPTION_LIMIT)
			exit(EXIT_USAGE);
		set_number(&options[which], optarg);
	}
	if (argc - optind > (operand ? 1 : 0))
		errx(EXIT_USAGE, "unexpected '%s'; try --help", argv[argc - 1]);
	return argv[optind];
}
