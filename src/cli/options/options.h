/* The command line. Texts point into argv. */
#ifndef DRILLTOP_CLI_OPTIONS_OPTIONS_H
#define DRILLTOP_CLI_OPTIONS_OPTIONS_H

#include "base/buf.h"
#include "output/cell.h"
#include "query/scope.h"

enum command {
	COMMAND_MONITOR,
	COMMAND_LIST,
	COMMAND_RECORD,
	COMMAND_CAPTURE,
	COMMAND_STATS,
	COMMAND_GET,
	COMMAND_WHY,
	COMMAND_PROFILE,
	COMMAND_SERVE,
	COMMAND_STREAM,
	COMMAND_HELP,
	COMMAND_VERSION
};
enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_PROMETHEUS, FORMAT_FOLDED };

/* The monitor has no name. */
extern const char *const options_command_names[COMMAND_HELP + 1];
extern const char *const options_format_names[FORMAT_FOLDED + 1];

/* A -T, and the flags that followed it. */
struct table_request {
	const char *table;
	const char *sort, *group_by;
	struct buf fields; /* each -f, joined by commas */
	struct buf filter; /* each -F, joined by "and" */
	size_t filter_count, limit;
};

struct options {
	enum command command;
	enum command help_topic; /* the command that came before --help */
	enum format format;
	const char *format_name;      /* as typed */
	ARRAY(const char *) operands; /* of a subcommand */

	uint64_t iterations; /* 0 for no limit */
	int64_t delay;       /* 0 if not given */
	int64_t window;
	bool window_given, ended;
	const char *prefix;
	const char *readers, *history, *config;
	const char *host, *ssh_command, *remote_path;
	const char *replay, *from, *to;
	const char *listen;
	const char *dir;
	int64_t max_age, max_size; /* of what is kept in `dir`; 0 if not given */
	ARRAY(const char *) sysroots;
	ARRAY(const char *) plugins;
	char *scrape; /* owned: each --scrape, with blanks between; NULL if they name no URL */
	bool scrape_given;
	struct buf thresholds; /* each --threshold, joined by commas; they have been checked */

	ARRAY(struct table_request) tables;
	ARRAY(uint64_t) pids;
	const char *user;
	char own_user[12]; /* our UID as text, which `user` points at after a bare -u */
	bool any_user;     /* -U */
	struct memory_scales scales;
	int width;        /* 0 if not given */
	uint32_t trace;   /* model/probes.h */
	bool table_named; /* by -T, or in effect by -f */

	bool batch, exact, no_bpf, no_cmdline, no_stream, no_trunc, check;
	bool threads, full_command, hide_idle, cores, tree, no_color, readonly, cumulative;
};

bool options_parse(struct options *options, int argc, char **argv, struct error *error);
/* Whether a command has that format. `stats` has its own. */
bool options_has_format(enum command command, enum format format);
void options_free(struct options *options);
void options_put_help(struct buf *out, enum command topic);

/* The request for a table, which is added if need be. Valid until the next call. */
struct table_request *options_table(struct options *options, const char *table);
/* The table that flags are for when none is named. */
const char *options_usual_table(bool scrape);
/* The table that a name stands for while threads take the place of processes. */
const char *options_with_threads(const char *table);

#endif
