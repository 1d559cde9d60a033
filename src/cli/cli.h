/* The commands. Each returns the exit status; this folder alone prints errors. */
#ifndef DRILLTOP_CLI_CLI_H
#define DRILLTOP_CLI_CLI_H

#include "cli/options/options.h"
#include "findings/findings.h"
#include "history/recording/recording.h"
#include "settings/settings.h"
#include "source/source.h"

enum { EXIT_USAGE = 2 };

/* What every command starts from. */
struct invocation {
	struct options options;
	struct settings settings; /* the file's, then the flags' */
	struct live_options live;
	bool without_findings; /* none is asked for, so the rules need not be set up */
	struct findings_options findings;
	struct schema *schema;       /* with any extra fields that were looked ahead for */
	char *config_path;           /* NULL if there is no home to keep one in */
	struct recording *recording; /* of -r, or NULL; it then owns `schema` */
	uint32_t lasting_plugins;    /* a bit for each of `live.readers` that the settings name */
	struct error notice;         /* about the settings file, for the screen to show */
	bool answered;               /* by `why`, so the exit status is that of its answer */
};

int batch_run(struct invocation *invocation);
int screen_run(struct invocation *invocation);
int stats_run(struct invocation *invocation);
int get_run(struct invocation *invocation);
int why_run(struct invocation *invocation);
/* Ends a --check that failed before it had an answer. */
int why_could_not_tell(const struct options *options);
int profile_run(struct invocation *invocation);
int list_run(struct invocation *invocation);
int record_run(struct invocation *invocation);
int capture_run(struct invocation *invocation);
int stream_run(struct invocation *invocation);
int export_run(struct invocation *invocation);
int serve_run(struct invocation *invocation);
/* Fills in `live.remote` from the flags, and returns the exit status. */
int host_choose(struct invocation *invocation);

/* Prints "drilltop: MESSAGE" to standard error, sanitised, and returns `status`. */
int cli_report(int status, const struct error *error);
/* The message that it was given last. */
const char *cli_last_report(void);
/* Writes to standard output, and returns the exit status. */
int cli_print(const struct buf *text);
/* The same where signals are blocked: after one, it gives up on a reader that takes nothing. */
int cli_print_until_signal(const struct buf *text);
/* That of standard output, or 0 if it is no terminal. */
int cli_terminal_width(void);
/* Opens whatever the flags say that samples come from, and returns the exit status. */
int cli_open_source(const struct invocation *invocation, struct source *source, size_t history);
/* The rows that -p, -u and -i choose. A thread's ID stands for its process. */
bool cli_scope(struct invocation *invocation, struct scope *scope, struct error *error);

#endif
