#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/text.h"
#include "cli/options/argument.h"
#include "cli/options/flags.h"
#include "cli/options/repeats.h"
#include "findings/thresholds.h"
#include "model/probes.h"
#include "settings/storage.h"

const char *const options_command_names[] = {
	[COMMAND_LIST] = "list",   [COMMAND_RECORD] = "record", [COMMAND_CAPTURE] = "capture",
	[COMMAND_STATS] = "stats", [COMMAND_STREAM] = "stream", [COMMAND_GET] = "get",
	[COMMAND_SERVE] = "serve", [COMMAND_WHY] = "why",       [COMMAND_PROFILE] = "profile",
	[COMMAND_HELP] = "help",
};

const char *const options_format_names[] = { "text", "json", "csv", "prometheus", "folded" };

/*
 * Not getopt_long(), which accepts any unambiguous start of a long flag: a script that relied on
 * one would break when a later release adds a flag.
 */
struct parser {
	struct options *options;
	char **next;
	const char *table; /* of the last -T; NULL before the first */
	ARRAY(struct flag_use) seen;
	size_t uses, text_size; /* toward FLAG_USE_LIMIT and TEXT_LIMIT_KIB */
	struct error *error;
};

struct table_request *options_table(struct options *options, const char *table)
{
	for (size_t i = 0; i < options->tables.count; i++)
		if (!strcasecmp(options->tables.at[i].table, table))
			return &options->tables.at[i];
	ARRAY_PUSH(options->tables, (struct table_request){ .table = table, .limit = SIZE_MAX });
	return &options->tables.at[options->tables.count - 1];
}

bool options_has_format(enum command command, enum format format)
{
	if (format == FORMAT_PROMETHEUS)
		return command == COMMAND_MONITOR;
	return format != (command == COMMAND_PROFILE ? FORMAT_CSV : FORMAT_FOLDED);
}

/* What it means depends on the command, which may come after it. */
static bool parse_format(struct options *options, struct error *error)
{
	const char *name = options->format_name, *command = options_command_names[options->command];
	size_t format = 0;

	if (!name || options->command == COMMAND_STATS)
		return true;
	while (format < COUNT_OF(options_format_names) &&
	       strcasecmp(name, options_format_names[format]) != 0)
		format++;
	bool known = format < COUNT_OF(options_format_names);

	options->batch = true;
	if (format == FORMAT_PROMETHEUS && options->ended)
		return FAIL(error, _("--ended does not go with --format %s"), name);
	if (known && options_has_format(options->command, format)) {
		options->format = (enum format)format;
		return true;
	}
	if (known && command)
		return FAIL(error, _("--format %s does not go with '%s'"), name, command);
	error_set(error,
		  options->command == COMMAND_PROFILE
			  ? _("unknown format '%s'; there are text, folded and json")
			  : _("unknown format '%s'; there are text, json, csv and prometheus"),
		  name);
	error_within(error, "--format");
	return false;
}

const char *options_usual_table(bool scrape)
{
	return scrape ? "worker" : "task";
}

const char *options_with_threads(const char *table)
{
	return strcasecmp(table, "task") ? table : "thread";
}

static const char *current_table(const struct parser *parser)
{
	return parser->table ? parser->table : options_usual_table(false);
}

/* One is kept as it was typed. Several make a flat list, since a filter's depth has a limit. */
static void add_filter(struct table_request *request, const char *filter)
{
	if (request->filter_count == 1) {
		struct buf first = request->filter;

		request->filter = (struct buf){ 0 };
		buf_printf(&request->filter, "(%s)", first.data);
		buf_free(&first);
	}
	if (request->filter.len) {
		buf_printf(&request->filter, " and (%s)", filter);
		request->filter_count++;
	} else {
		buf_puts(&request->filter, filter);
		request->filter_count = *filter != '\0';
	}
}

static bool apply_to_table(struct parser *parser, int code, const char *value)
{
	struct options *options = parser->options;
	uint64_t limit = 0;

	if (code == 'T')
		parser->table = value;
	struct table_request *request = options_table(options, current_table(parser));

	options->table_named |= code == 'T' || code == 'f';
	if (code == 'f')
		buf_printf(&request->fields, "%s,", value);
	if (code == 'o' || code == 's')
		request->sort = value;
	if (code == FLAG_GROUP_BY)
		request->group_by = value;
	if (code == 'F')
		add_filter(request, value);
	if (code != FLAG_LIMIT)
		return true;
	bool ok = argument_count(value, 0, INT_MAX, &limit, parser->error);

	request->limit = (size_t)limit;
	return ok;
}

static void apply_switch(struct options *options, int code)
{
	options->batch |= code == 'b' || code == FLAG_ENDED;
	options->ended |= code == FLAG_ENDED;
	options->threads |= code == 'H';
	options->full_command |= code == 'c';
	options->hide_idle |= code == 'i';
	options->cores |= code == '1';
	options->tree |= code == 't';
	options->no_color |= code == 'C';
	options->readonly |= code == FLAG_READONLY || code == 's';
	options->cumulative |= code == 'S';
	options->exact |= code == FLAG_EXACT;
	options->no_bpf |= code == FLAG_NO_BPF;
	options->no_cmdline |= code == FLAG_NO_CMDLINE;
	options->no_stream |= code == FLAG_NO_STREAM;
	options->no_trunc |= code == FLAG_NO_TRUNC;
	options->check |= code == FLAG_CHECK;
	if (code == FLAG_TRACE)
		options->trace |= PROBES_USUAL;
	if (code == 'u') {
		snprintf(options->own_user, sizeof(options->own_user), "%u", geteuid());
		options->user = options->own_user;
	}
	if (code == 'w')
		options->width = INT_MAX;
	if (code == 'h')
		options->help_topic = options->command;
	if (code == 'h' || code == 'V')
		options->command = code == 'h' ? COMMAND_HELP : COMMAND_VERSION;
}

/* As in Docker, these may be given a truth value, but only after "=". */
static bool is_docker_switch(int code)
{
	return code == 'a' || code == FLAG_NO_STREAM || code == FLAG_NO_TRUNC;
}

static bool parse_docker_switch(struct options *options, int code, const char *text,
				struct error *error)
{
	bool on = !strcasecmp(text, "true") || !strcasecmp(text, "t") || !strcmp(text, "1");
	bool off = !strcasecmp(text, "false") || !strcasecmp(text, "f") || !strcmp(text, "0");

	if (code == FLAG_NO_STREAM)
		options->no_stream = on;
	if (code == FLAG_NO_TRUNC)
		options->no_trunc = on;
	return on || off || FAIL(error, _("'%s' is neither true nor false"), text);
}

/* Says whether it is one of the flags whose values are kept as they were typed. */
static bool keep_text(struct options *options, int code, const char *value)
{
	const struct {
		int code;
		const char **text;
	} texts[] = {
		{ 'u', &options->user },
		{ 'r', &options->replay },
		{ FLAG_FORMAT, &options->format_name },
		{ FLAG_READERS, &options->readers },
		{ FLAG_HISTORY, &options->history },
		{ FLAG_HOST, &options->host },
		{ FLAG_SSH_COMMAND, &options->ssh_command },
		{ FLAG_REMOTE_PATH, &options->remote_path },
		{ FLAG_PREFIX, &options->prefix },
		{ FLAG_LISTEN, &options->listen },
		{ FLAG_DIR, &options->dir },
		{ FLAG_CONFIG, &options->config },
	};

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		if (texts[i].code == code) {
			*texts[i].text = value;
			return true;
		}
	}
	return false;
}

static bool apply_value(struct parser *parser, int code, const char *value)
{
	struct options *options = parser->options;
	uint64_t width = 0;

	if (keep_text(options, code, value))
		return true;
	if (is_docker_switch(code))
		return parse_docker_switch(options, code, value, parser->error);
	switch (code) {
	case 'd':
		return settings_parse_delay(value, &options->delay, parser->error);
	case 'n':
		return argument_count(value, 1, INT_MAX, &options->iterations, parser->error);
	case 'p':
		return argument_pids(options, value, parser->error);
	case 'U':
		options->user = value;
		options->any_user = true;
		return true;
	case 'E':
		return settings_parse_scale(value, &options->scales.machine, parser->error);
	case 'e':
		return settings_parse_scale(value, &options->scales.tasks, parser->error);
	case 'w':
		if (!argument_count(value, 1, INT_MAX, &width, parser->error))
			return false;
		options->width = (int)width;
		return true;
	case FLAG_TRACE:
		return probes_parse(value, &options->trace, parser->error);
	case FLAG_WINDOW:
		return argument_window(options, value, parser->error);
	case FLAG_FROM:
	case FLAG_TO:
		return argument_time(code == FLAG_TO ? &options->to : &options->from, value,
				     parser->error);
	case FLAG_MAX_AGE:
		return argument_max_age(options, value, parser->error);
	case FLAG_MAX_SIZE:
		return argument_max_size(options, value, parser->error);
	case FLAG_SCRAPE:
		return argument_urls(options, (char *)value, parser->error);
	case FLAG_PLUGIN:
		ARRAY_PUSH(options->plugins, value);
		return *value || FAIL(parser->error, _("it is empty"));
	case FLAG_THRESHOLD:
		buf_printf(&options->thresholds, "%s, ", value);
		return thresholds_set_list(&(struct thresholds){ 0 }, value, parser->error);
	case FLAG_SYSROOT:
		ARRAY_PUSH(options->sysroots, value);
		return true;
	default:
		return apply_to_table(parser, code, value);
	}
}

static bool was_seen(const struct parser *parser, int code)
{
	for (size_t i = 0; i < parser->seen.count; i++)
		if (parser->seen.at[i].flag->code == code)
			return true;
	return false;
}

static bool check_limits(struct parser *parser, int code, const char *value)
{
	const struct options *options = parser->options;

	parser->uses += code != 'p' && code != FLAG_SYSROOT;
	if (value && (code == 'f' || code == 'F'))
		parser->text_size += strlen(value);
	if (parser->uses > FLAG_USE_LIMIT)
		return FAIL(parser->error, _("there are too many options: the limit is %d"),
			    FLAG_USE_LIMIT);
	if (parser->text_size > (size_t)TEXT_LIMIT_KIB << 10)
		return FAIL(parser->error, _("-f and -F are too long: the limit is %d KiB in all"),
			    TEXT_LIMIT_KIB);
	if (options->pids.count > LIST_LIMIT)
		return FAIL(parser->error, _("there are too many PIDs: the limit is %d"),
			    LIST_LIMIT);
	return options->sysroots.count <= LIST_LIMIT ||
	       FAIL(parser->error, _("there are too many trees: the limit is %d"), LIST_LIMIT);
}

static bool note_use(struct parser *parser, const struct flag *flag, const char *value)
{
	struct flag_use use = { flag, value, current_table(parser) };

	if (repeats_are_welcome(flag) && was_seen(parser, flag->code))
		return true;
	for (size_t i = 0; i < parser->seen.count; i++)
		if (!repeats_check(&parser->seen.at[i], &use, parser->error))
			return false;
	ARRAY_PUSH(parser->seen, use);
	return true;
}

/* `value` is what was attached to the flag, or NULL. */
static bool apply(struct parser *parser, const struct flag *flag, const char *value)
{
	bool optional = flag->argument && *flag->argument == '[';

	if (flag->code == FLAG_TRACE && !value && *parser->next && **parser->next != '-' &&
	    parser->options->command == COMMAND_MONITOR &&
	    probes_parse(*parser->next, &(uint32_t){ 0 }, parser->error))
		return FAIL(parser->error, _("the probes go after '=', as in --trace=%s"),
			    *parser->next);
	if (!value && *parser->next && flags_takes_next(flag, *parser->next))
		value = *parser->next++;
	if (!value && flag->argument && !optional)
		return FAIL(parser->error, _("--%s needs a value"), flag->name);
	if (value && !flag->argument && !is_docker_switch(flag->code))
		return FAIL(parser->error, _("--%s takes no value"), flag->name);
	if (!value)
		apply_switch(parser->options, flag->code);
	if (!value || apply_value(parser, flag->code, value))
		return check_limits(parser, flag->code, value) && note_use(parser, flag, value);
	if (flag->code < FLAG_LIMIT)
		error_within(parser->error, "-%c/--%s", flag->code, flag->name);
	else
		error_within(parser->error, "--%s", flag->name);
	return false;
}

static bool parse_long(struct parser *parser, const char *word)
{
	size_t len = strcspn(word, "=");
	char *name = mem_copy(word, len);
	struct suggestion suggestion = { .typed = name };
	const struct flag *flag = flags;

	for (; flag->code && strcmp(flag->name, name) != 0; flag++) {
		/* A flag that was cut short is nearer than any that was misspelt. */
		if (len && !strncmp(flag->name, name, len))
			suggestion = (struct suggestion){ name, flag->name, 0 };
		suggestion_offer(&suggestion, flag->name);
	}
	if (!flag->code) {
		error_set(parser->error, _("unknown option '--%s'"), name);
		suggestion_append(&suggestion, "--", parser->error);
	}
	free(name);
	return flag->code && apply(parser, flag, word[len] ? word + len + 1 : NULL);
}

/* As letters, "-format" would be -f with the fields "ormat". "-help" does no harm. */
static bool check_dashes(const char *word, struct error *error)
{
	size_t len = strcspn(word, "=");

	for (const struct flag *flag = flags; flag->code; flag++)
		if (flag->code != 'h' && !strncmp(flag->name, word, len) && !flag->name[len])
			return FAIL(error, _("unknown option '-%s'; did you mean '--%s'?"),
				    flag->name, flag->name);
	return true;
}

static bool unknown_letter(const char *letter, struct error *error)
{
	const char *end = letter;

	text_decode(&end);
	return FAIL(error, _("unknown option '-%.*s'"), (int)(end - letter), letter);
}

/* Letters may be run together, and the last may have its value attached: "-bn1", "-w=120". */
static bool parse_short(struct parser *parser, const char *letters)
{
	if (!check_dashes(letters, parser->error))
		return false;
	for (; *letters; letters++) {
		const struct flag *flag = flags;
		const char *rest = letters + 1 + (letters[1] == '=');

		while (flag->code && flag->code != *letters)
			flag++;
		if (!flag->code)
			return unknown_letter(letters, parser->error);
		if (flags_takes_attached(flag, rest))
			return apply(parser, flag, rest);
		if (letters[1] == '=' && (flag->code == 's' || is_docker_switch(flag->code)))
			return apply(parser, flag, rest);
		if (!apply(parser, flag, NULL))
			return false;
	}
	return true;
}

/* For a word that is out of place: a recording needs its flag. */
static void suggest_replay(const char *word, struct error *error)
{
	if (!strcmp(word, "replay"))
		suggestion_append(&(struct suggestion){ .best = "FILE" }, "-r ", error);
	else if (!access(word, F_OK))
		suggestion_append(&(struct suggestion){ .best = word }, "-r ", error);
}

static bool find_command(const char *word, enum command *command, struct error *error)
{
	struct suggestion suggestion = { .typed = word };

	for (size_t i = COMMAND_LIST; i < COUNT_OF(options_command_names); i++) {
		if (!strcmp(word, options_command_names[i])) {
			*command = (enum command)i;
			return true;
		}
		suggestion_offer(&suggestion, options_command_names[i]);
	}
	error_set(error, _("unknown command '%s'"), word);
	if (!suggestion_append(&suggestion, "", error))
		suggest_replay(word, error);
	return false;
}

static bool parse_operand(struct parser *parser, const char *word)
{
	struct options *options = parser->options;
	const char *next = *parser->next;

	if (options->command != COMMAND_MONITOR) {
		if (options->operands.count && options->command != COMMAND_STATS &&
		    options->command != COMMAND_GET)
			return FAIL(parser->error, _("unexpected argument '%s'"), word);
		ARRAY_PUSH(options->operands, word);
		return true;
	}
	if (!find_command(word, &options->command, parser->error))
		return false;
	return options->command != COMMAND_HELP || !next || *next == '-' ||
	       find_command(next, &options->help_topic, parser->error);
}

static bool is_for_sampling(int code)
{
	return code == 'd' || code == FLAG_READERS || code == FLAG_EXACT || code == FLAG_HISTORY ||
	       code == FLAG_SYSROOT || code == FLAG_SCRAPE || code == FLAG_PLUGIN ||
	       code == FLAG_HOST || code == FLAG_TRACE || code == FLAG_NO_CMDLINE;
}

static bool check_recording(const struct parser *parser)
{
	const struct options *options = parser->options;

	for (size_t i = 0; options->replay && i < parser->seen.count; i++)
		if (is_for_sampling(parser->seen.at[i].flag->code))
			return FAIL(parser->error,
				    _("--%s is for sampling, and does not go with -r"),
				    parser->seen.at[i].flag->name);
	if (!options->replay && (options->from || options->to))
		return FAIL(parser->error, _("--from and --to go with -r FILE"));
	if (!options->dir && (options->max_age || options->max_size))
		return FAIL(parser->error, _("--max-age and --max-size go with --dir"));
	if (options->command == COMMAND_RECORD && !options->dir == !options->operands.count)
		return FAIL(parser->error,
			    _("'record' needs either a file to write, or --dir DIR"));
	if (options->command == COMMAND_RECORD && options->operands.count &&
	    !strcmp(options->operands.at[0], "-"))
		return FAIL(parser->error, _("'record' cannot write to standard output; name a "
					     "file, as ./- if it is to be called that"));
	return true;
}

static bool check_combination(const struct parser *parser)
{
	const struct options *options = parser->options;

	for (size_t i = 0; i < parser->seen.count; i++) {
		const struct flag *flag = parser->seen.at[i].flag;

		if (flag->commands >> options->command & 1)
			continue;
		if (options->command == COMMAND_MONITOR)
			return FAIL(parser->error, _("--%s needs a command, such as '%s'"),
				    flag->name,
				    options_command_names[__builtin_ctz(flag->commands)]);
		return FAIL(parser->error, _("--%s does not go with '%s'"), flag->name,
			    options_command_names[options->command]);
	}
	if (options->any_user && was_seen(parser, 'u'))
		return FAIL(parser->error, _("-U does not go with -u"));
	if (options->ended && was_seen(parser, FLAG_GROUP_BY))
		return FAIL(parser->error,
			    _("--ended does not go with --group-by, whose figures over "
			      "the window include the rows that ended"));
	if (options->full_command && options->no_cmdline)
		return FAIL(parser->error, _("-c does not go with --no-cmdline"));
	if (options->host && strchr(options->host, ','))
		return FAIL(parser->error,
			    _("--host takes one machine, not a list; run drilltop once for each"));
	if (!options->host && (options->ssh_command || options->remote_path))
		return FAIL(parser->error, _("--ssh-command and --remote-path go with --host"));
	if (options->trace && (options->no_bpf || options->sysroots.count))
		return FAIL(parser->error, _("--trace does not go with --%s"),
			    options->no_bpf ? "no-bpf" : "sysroot");
	if ((options->command == COMMAND_STREAM || options->command == COMMAND_WHY) &&
	    options->operands.count) {
		error_set(parser->error, _("unexpected argument '%s'"), options->operands.at[0]);
		if (options->command == COMMAND_WHY)
			suggest_replay(options->operands.at[0], parser->error);
		return false;
	}
	if (options->command == COMMAND_GET && !options->operands.count)
		return FAIL(parser->error, _("'get' needs a name, such as mem.free"));
	if (options->command == COMMAND_CAPTURE && !options->operands.count)
		return FAIL(parser->error, _("'capture' needs a directory to write"));
	if (options->command == COMMAND_CAPTURE && options->sysroots.count > 1)
		return FAIL(parser->error, _("'capture' takes one --sysroot at most"));
	return check_recording(parser);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	struct parser parser = { options, argv + (argc > 0), .error = error };
	bool ok = true, flags_ended = false;

	*options = (struct options){ .window = 60 * NS_PER_SEC };
	while (ok && *parser.next && options->command < COMMAND_HELP) {
		const char *word = *parser.next++;

		if (flags_ended || word[0] != '-' || !word[1])
			ok = parse_operand(&parser, word);
		else if (!strcmp(word, "--"))
			flags_ended = true;
		else
			ok = word[1] == '-' ? parse_long(&parser, word + 2)
					    : parse_short(&parser, word + 1);
	}
	/* To a health check, the status of wrong usage would mean critical. */
	for (; !ok && *parser.next; parser.next++)
		options->check |= !strcmp(*parser.next, "--check");
	/* Only now, since --scrape may come after the flags that it redirects. */
	if ((options->command == COMMAND_MONITOR || options->command == COMMAND_SERVE) &&
	    options->scrape && !parser.table && options->tables.count)
		options->tables.at[0].table = options_usual_table(true);
	ok = ok && (options->command >= COMMAND_HELP ||
		    (check_combination(&parser) && parse_format(options, error)));
	free(parser.seen.at);
	return ok;
}

void options_free(struct options *options)
{
	for (size_t i = 0; i < options->tables.count; i++) {
		buf_free(&options->tables.at[i].fields);
		buf_free(&options->tables.at[i].filter);
	}
	free(options->tables.at);
	free(options->operands.at);
	free(options->pids.at);
	free(options->sysroots.at);
	free(options->plugins.at);
	free(options->scrape);
	buf_free(&options->thresholds);
}
