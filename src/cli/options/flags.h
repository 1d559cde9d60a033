/* The table of flags, behind the parser, --help and completion. */
#ifndef DRILLTOP_CLI_OPTIONS_FLAGS_H
#define DRILLTOP_CLI_OPTIONS_FLAGS_H

#include "cli/options/options.h"

/* Those with a short form go by its letter. */
enum {
	FLAG_LIMIT = 256,
	FLAG_GROUP_BY,
	FLAG_FORMAT,
	FLAG_READONLY,
	FLAG_READERS,
	FLAG_EXACT,
	FLAG_NO_BPF,
	FLAG_TRACE,
	FLAG_HISTORY,
	FLAG_WINDOW,
	FLAG_ENDED,
	FLAG_THRESHOLD,
	FLAG_HOST,
	FLAG_SSH_COMMAND,
	FLAG_REMOTE_PATH,
	FLAG_FROM,
	FLAG_TO,
	FLAG_LISTEN,
	FLAG_DIR,
	FLAG_MAX_AGE,
	FLAG_MAX_SIZE,
	FLAG_CONFIG,
	FLAG_SYSROOT,
	FLAG_SCRAPE,
	FLAG_PLUGIN,
	FLAG_NO_CMDLINE,
	FLAG_NO_STREAM,
	FLAG_NO_TRUNC,
	FLAG_PREFIX,
	FLAG_CHECK,
};

struct flag {
	int code;
	unsigned commands; /* a bit for each that takes it */
	const char *name;
	const char *argument; /* NULL if it has none; in brackets if it may be left out */
	const char *help;     /* NULL for a second spelling */
	const char *section;  /* starts a section of the help */
};

/* Ends with a zeroed entry. */
extern const struct flag flags[];

/* What a flag means to a command, untranslated. */
const char *flags_help(const struct flag *flag, enum command command);
/* Whether the word after a flag is its value. */
bool flags_takes_next(const struct flag *flag, const char *word);
/* Whether what follows a flag's letter in the same word is its value, rather than more flags. */
bool flags_takes_attached(const struct flag *flag, const char *rest);

#endif
