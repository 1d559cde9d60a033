/* Completing commands, flags and their values. complete_names.c has the names in the schema. */
#include "cli/complete/complete.h"

#include <string.h>

#include "cli/options/flags.h"
#include "findings/thresholds.h"
#include "model/probes.h"
#include "output/docker.h"
#include "query/totals.h"

/* What the words before the last say. Unlike the parser, this passes over what is wrong. */
struct line {
	enum command command;
	const struct flag *pending; /* its value comes next */
	const char *table, *prefix, *group_by;
	size_t operands;
	bool flags_ended, threads, scrape, elsewhere;
};

void complete_offer(struct completion *completion, const char *name, const char *ending,
		    const char *help)
{
	struct buf whole = { 0 };

	buf_printf(&whole, "%s%s", name, ending);
	if (!strncmp(buf_text(&whole), completion->typed, strlen(completion->typed)))
		buf_printf(&completion->offers, "%s%s%s\n", buf_text(&whole) + completion->implied,
			   help && *help ? "\t" : "", help && *help ? _(help) : "");
	buf_free(&whole);
}

void complete_skip(struct completion *completion, const char *separators)
{
	for (const char *at = completion->typed + completion->implied;
	     (at = strpbrk(at, separators));) {
		completion->typed = ++at;
		completion->implied = 0;
	}
}

static bool is_named(const struct flag *flag, const char *name, size_t len)
{
	return !strncmp(flag->name, name, len) && !flag->name[len];
}

/* The flag in a word that takes a value, or NULL. `value` is what is attached to it, or NULL. */
static const struct flag *flag_with_value(struct line *line, const char *word, const char **value)
{
	size_t len = strcspn(word, "=");
	bool is_long = word[1] == '-';

	for (const char *letter = word + 1; *letter; letter++) {
		const struct flag *flag = flags;

		while (flag->code &&
		       !(is_long ? is_named(flag, word + 2, len - 2) : flag->code == *letter))
			flag++;
		const char *rest = is_long ? word + len : letter + 1;

		line->threads |= flag->code == 'H';
		*value = *rest ? rest + (*rest == '=') : NULL;
		if (flag->argument)
			return flag;
		if (is_long || !flag->code)
			break;
	}
	return NULL;
}

static void note_value(struct line *line, int code, const char *value)
{
	if (code == 'T') {
		line->table = value;
		line->group_by = NULL;
	}
	if (code == FLAG_GROUP_BY)
		line->group_by = value;
	if (code == FLAG_PREFIX)
		line->prefix = value;
	line->scrape |= code == FLAG_SCRAPE;
	line->elsewhere |= code == 'r' || code == FLAG_HOST || code == FLAG_SYSROOT;
}

static void note_word(struct line *line, const char *word)
{
	const struct flag *flag = line->pending;
	const char *value = word;

	line->pending = NULL;
	if (flag && flags_takes_next(flag, word)) {
		note_value(line, flag->code, value);
	} else if (line->flags_ended || *word != '-') {
		line->operands += line->command != COMMAND_MONITOR;
		for (int i = COMMAND_LIST; i <= COMMAND_HELP && !line->command; i++)
			if (!strcmp(word, options_command_names[i]))
				line->command = (enum command)i;
	} else if (!strcmp(word, "--")) {
		line->flags_ended = true;
	} else if ((flag = flag_with_value(line, word, &value))) {
		if (value)
			note_value(line, flag->code, value);
		else
			line->pending = flag;
	}
}

static const struct table_def *table_of(const struct completion *completion,
					const struct line *line)
{
	const char *name = line->table ? line->table : options_usual_table(line->scrape);

	if (line->command == COMMAND_STATS)
		name = "container";
	else if (line->command == COMMAND_WHY)
		name = FINDING_TABLE;
	else if (line->threads)
		name = options_with_threads(name);
	return schema_table(completion->schema, name);
}

/* After --group-by, the fields are those of the totals. */
static void offer_columns(struct completion *completion, const struct line *line)
{
	const struct table_def *table = table_of(completion, line);
	struct error ignored;
	const struct field *by =
		table && line->group_by ? totals_parse_by(table, line->group_by, &ignored) : NULL;
	struct totals_schema *totals = by ? totals_schema_new(table, by, &ignored) : NULL;

	complete_field(completion, totals ? totals->table : table);
	totals_schema_free(totals);
}

static void offer_groupings(struct completion *completion, const struct table_def *table)
{
	for (size_t i = 0; table && i < table->fields.count; i++) {
		const struct field *field = &table->fields.at[i];

		if (totals_can_group_by(table, field))
			complete_offer(completion, field->spec.name, "", field->spec.help);
	}
}

static void offer_flags(struct completion *completion, enum command command)
{
	for (const struct flag *flag = flags; flag->code; flag++) {
		const char letter[] = { (char)flag->code, '\0' };

		if (!flag->help || !(flag->commands >> command & 1))
			continue;
		if (flag->code < FLAG_LIMIT)
			complete_offer(completion, "-", letter, flags_help(flag, command));
		complete_offer(completion, "--", flag->name, flags_help(flag, command));
	}
}

static void offer_tables(struct completion *completion)
{
	for (uint32_t i = 0; i < completion->schema->table_count; i++) {
		const struct table_spec *table = &completion->schema->tables[i].spec;

		complete_offer(completion, table->name, "", table->help);
	}
}

static void offer_formats(struct completion *completion, enum command command)
{
	if (command == COMMAND_STATS) {
		complete_offer(completion, "table", "", NULL);
		complete_offer(completion, "json", "", NULL);
		return;
	}
	for (int format = FORMAT_TEXT; format <= FORMAT_FOLDED; format++)
		if (options_has_format(command, (enum format)format))
			complete_offer(completion, options_format_names[format], "", NULL);
}

/* Moves on to the last item of a list, and past any of these signs before it. */
static void enter_list(struct completion *completion, const char *signs)
{
	completion->kind = "parts";
	complete_skip(completion, ", ");
	completion->typed += *completion->typed && strchr(signs, *completion->typed);
}

static void offer_readers(struct completion *completion)
{
	const struct reader_set *set = &completion->live.readers;

	enter_list(completion, "-");
	for (size_t i = 0; i < set->count; i++)
		if (set->choices[i].reader)
			complete_offer(completion, set->choices[i].name, "",
				       set->choices[i].reader->help);
}

static void offer_probes(struct completion *completion)
{
	struct buf names = { 0 };

	enter_list(completion, "-");
	probes_put(&names, PROBES_KNOWN);
	buf_puts(&names, ",default");
	for (char *rest = names.data, *name; (name = strsep(&rest, ","));)
		complete_offer(completion, name, "", NULL);
	buf_free(&names);
}

static void offer_thresholds(struct completion *completion)
{
	const struct threshold *threshold;

	enter_list(completion, "");
	for (size_t i = 0; (threshold = thresholds_at(i)); i++)
		complete_offer(completion, threshold->name, "=", threshold->help);
	complete_offer(completion, "all", "=", NULL);
}

static void offer_sorts(struct completion *completion, const struct line *line)
{
	completion->typed += *completion->typed == '+' || *completion->typed == '-';
	offer_columns(completion, line);
	for (int i = 0; line->command == COMMAND_STATS && i < DOCKER_FIELDS; i++)
		complete_offer(completion, docker_columns[i].name, "", NULL);
}

/* What --help calls a value tells whether the shell can complete it. */
static void leave_to_shell(struct completion *completion, const struct flag *flag)
{
	static const char *const kinds[][2] = {
		{ "FILE", "files" },      { "DIR", "directories" }, { "USER", "users" },
		{ "USER@HOST", "hosts" }, { "CMD", "commands" },    { "[USER]", "users" },
	};

	for (size_t i = 0; flag->code != FLAG_REMOTE_PATH && i < COUNT_OF(kinds); i++)
		if (!strcmp(flag->argument, kinds[i][0]))
			completion->kind = kinds[i][1];
	if (flag->code == FLAG_HOST)
		complete_skip(completion, "@");
}

static void offer_value(struct completion *completion, const struct line *line,
			const struct flag *flag)
{
	switch (flag->code) {
	case 'T':
		offer_tables(completion);
		break;
	case 'f':
		enter_list(completion, "");
		complete_offer(completion, "all", "", NULL);
		offer_columns(completion, line);
		break;
	case 'E':
	case 'e':
		for (const char *unit = "kmgtpe"; *unit; unit++)
			complete_offer(completion, (char[]){ *unit, '\0' }, "", NULL);
		break;
	case 'o':
	case 's':
		offer_sorts(completion, line);
		break;
	case 'F':
		complete_filter(completion, table_of(completion, line));
		break;
	case FLAG_GROUP_BY:
		offer_groupings(completion, table_of(completion, line));
		break;
	case FLAG_FORMAT:
		offer_formats(completion, line->command);
		break;
	case FLAG_READERS:
		offer_readers(completion);
		break;
	case FLAG_TRACE:
		offer_probes(completion);
		break;
	case FLAG_THRESHOLD:
		offer_thresholds(completion);
		break;
	case FLAG_PREFIX:
		complete_path(completion, NULL);
		break;
	default:
		leave_to_shell(completion, flag);
	}
}

static void offer_operand(struct completion *completion, const struct line *line)
{
	enum command command = line->command;

	if (command == COMMAND_GET)
		complete_path(completion, line->prefix);
	if (line->operands)
		return;
	if (command == COMMAND_MONITOR || command == COMMAND_HELP)
		for (int i = COMMAND_LIST; i <= COMMAND_HELP; i++)
			complete_offer(completion, options_command_names[i], "", NULL);
	if (command == COMMAND_LIST)
		offer_tables(completion);
	if (command == COMMAND_RECORD || command == COMMAND_CAPTURE)
		completion->kind = command == COMMAND_RECORD ? "files" : "directories";
}

static void offer(struct completion *completion, struct line *line)
{
	const char *word = completion->typed, *value = word;
	const struct flag *flag = line->pending;

	if (flag && !flags_takes_next(flag, word))
		flag = NULL;
	if (!flag && (line->flags_ended || *word != '-')) {
		offer_operand(completion, line);
		return;
	}
	if (!flag)
		flag = flag_with_value(line, word, &value);
	if (flag && value) {
		completion->typed = value;
		offer_value(completion, line, flag);
	} else {
		offer_flags(completion, line->command);
	}
}

int complete_run(char **words)
{
	struct completion completion = { .kind = "words", .live.readers.no_bpf = true };
	struct line line = { .command = COMMAND_MONITOR };
	struct buf out = { 0 };
	struct error error;

	for (; *words && words[1]; words++)
		note_word(&line, *words);
	const char *word = *words ? *words : "";

	registry_choose(&completion.live.readers, NULL, &error);
	completion.schema = registry_schema(&completion.live.readers, &error);
	if (!completion.schema)
		return cli_report(EXIT_FAILURE, &error);
	findings_declare(completion.schema);
	completion.typed = word;
	completion.elsewhere = line.elsewhere;
	if (!strpbrk(word, "\t\n"))
		offer(&completion, &line);
	buf_printf(&out, "%s\t%.*s\n%s", completion.kind, (int)(completion.typed - word), word,
		   buf_text(&completion.offers));
	int status = cli_print(&out);

	buf_free(&out);
	buf_free(&completion.offers);
	schema_free(completion.schema);
	return status;
}
