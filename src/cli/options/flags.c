#include "cli/options/flags.h"

#include <string.h>

#include "base/text.h"

enum {
	MONITOR = 1 << COMMAND_MONITOR,
	LIST = 1 << COMMAND_LIST,
	CAPTURE = 1 << COMMAND_CAPTURE,
	STATS = 1 << COMMAND_STATS,
	RECORD = 1 << COMMAND_RECORD,
	GET = 1 << COMMAND_GET,
	SERVE = 1 << COMMAND_SERVE,
	WHY = 1 << COMMAND_WHY,
	PROFILE = 1 << COMMAND_PROFILE,
	ANY = PROFILE | WHY | GET | SERVE | MONITOR | LIST | CAPTURE | STATS | RECORD,
};

const struct flag flags[] = {
	{ 'd', MONITOR | PROFILE | STATS | RECORD | GET | WHY, "delay", N_("TIME"),
	  N_("interval: 2, 0.5 or 500ms; 1 s by default"), N_("Sampling") },
	{ 'n', MONITOR | PROFILE | STATS | RECORD | GET | WHY, "iterations", "N",
	  N_("stop after N reports, each of a full interval"), NULL },
	{ FLAG_READERS, ANY, "readers", N_("LIST"), N_("only these readers, or with -NAME all but"),
	  NULL },
	{ FLAG_PLUGIN, ANY | 1 << COMMAND_STREAM, "plugin", N_("FILE"),
	  N_("load a reader from a shared object; repeatable"), NULL },
	{ FLAG_EXACT, MONITOR | RECORD | GET | SERVE | WHY, "exact", NULL,
	  N_("read every row again at every sample"), NULL },
	{ FLAG_NO_BPF, ANY, "no-bpf", NULL, N_("never load BPF, even with the privilege"), NULL },
	{ FLAG_TRACE, MONITOR | LIST | RECORD | GET | SERVE, "trace", N_("[=LIST]"),
	  N_("trace runq,sleep,conswitches,disk,ring; or enters"), NULL },
	{ FLAG_HISTORY, MONITOR, "history", N_("SIZE"), N_("memory for history; 32MiB by default"),
	  NULL },
	{ FLAG_WINDOW, MONITOR | STATS | GET, "window", N_("TIME"),
	  N_("what :max and its kin look over; 60 s by default"), NULL },
	{ FLAG_THRESHOLD, MONITOR | GET | WHY | SERVE, "threshold", N_("NAME=N"),
	  N_("of a finding: cpu-throttled=50, cpu-spike=off"), NULL },
	{ FLAG_SYSROOT, ANY & ~PROFILE, "sysroot", N_("DIR"),
	  N_("read proc/ and sys/ under DIR; repeatable"), NULL },
	{ FLAG_SCRAPE, MONITOR | LIST | RECORD | GET | SERVE | WHY, "scrape", "URL",
	  N_("io_uring workers' Prometheus metrics; repeatable"), NULL },

	{ FLAG_HOST, MONITOR | PROFILE | STATS | LIST | RECORD | GET | SERVE | WHY, "host",
	  N_("USER@HOST"), N_("watch that machine, through ssh"), N_("Another machine") },
	{ FLAG_SSH_COMMAND, MONITOR | PROFILE | STATS | LIST | RECORD | GET | SERVE | WHY,
	  "ssh-command", N_("CMD"), N_("in place of ssh, as in 'ssh -p 2222'"), NULL },
	{ FLAG_REMOTE_PATH, MONITOR | PROFILE | STATS | LIST | RECORD | GET | SERVE | WHY,
	  "remote-path", N_("FILE"), N_("where drilltop is on that machine"), NULL },

	{ 'r', MONITOR | STATS | LIST | GET | WHY, "replay", N_("FILE"),
	  N_("show a recording, or a directory of them"), N_("Recordings") },
	{ FLAG_FROM, MONITOR | STATS | GET | WHY, "from", N_("WHEN"),
	  N_("start at 10:42, '2026-12-25 10:42:07' or -5m"), NULL },
	{ FLAG_TO, MONITOR | STATS | GET | WHY, "to", N_("WHEN"), N_("end at that time"), NULL },
	{ FLAG_DIR, RECORD, "dir", N_("DIR"), N_("record to files in DIR, and prune the old ones"),
	  NULL },
	{ FLAG_MAX_AGE, RECORD, "max-age", N_("TIME"), N_("how long they are kept; 7d by default"),
	  NULL },
	{ FLAG_MAX_SIZE, RECORD, "max-size", N_("SIZE"),
	  N_("how much they may take; 1GiB by default"), NULL },

	{ 'T', MONITOR | RECORD | SERVE, "table", N_("NAME"),
	  N_("table to print or open; repeatable"),
	  N_("Tables (-f, -o, -F, --limit: for the last -T, else task, or worker if --scrape)") },
	{ 'f', MONITOR | RECORD | SERVE, "fields", "A,B", N_("columns, or 'all'"), NULL },
	{ 'o', MONITOR | STATS | SERVE, "sort", N_("FIELD"),
	  N_("+FIELD is high to low, -FIELD low to high"), NULL },
	{ 'F', MONITOR | SERVE | WHY, "filter", N_("EXPR"),
	  N_("as in 'cpu.pct > 5 and comm ~ nginx'"), NULL },
	{ FLAG_LIMIT, MONITOR | PROFILE | SERVE, "limit", "N", N_("print the first N rows"), NULL },
	{ FLAG_GROUP_BY, MONITOR | SERVE, "group-by", N_("FIELD"),
	  N_("one row for each value, with totals; for the last -T"), NULL },

	{ 'p', MONITOR | SERVE, "pid", "PID,PID", N_("only these processes; 0 is drilltop itself"),
	  N_("As in top and htop") },
	{ 'u', MONITOR | SERVE, "user", N_("[USER]"),
	  N_("only this user's, or your own; !USER for all others'"), NULL },
	{ 'U', MONITOR | SERVE, "any-user", N_("USER"), N_("as -u, by the real or saved user too"),
	  NULL },
	{ 's', MONITOR, "sort-key", N_("[FIELD]"), N_("as -o; with no FIELD, as --readonly"),
	  NULL },
	{ 'S', MONITOR, "cumulative", NULL, N_("TIME+ includes children that have ended"), NULL },
	{ 'E', MONITOR, "mem-unit", N_("UNIT"), N_("the machine's memory in k, m, g, t, p or e"),
	  NULL },
	{ 'e', MONITOR, "task-unit", N_("UNIT"), N_("the same for processes' memory"), NULL },
	{ 'H', MONITOR | SERVE, "threads", NULL, N_("threads in place of processes"), NULL },
	{ 'c', MONITOR | SERVE | CAPTURE, "cmdline", NULL, N_("command lines in place of names"),
	  NULL },
	{ 'i', MONITOR, "hide-idle", NULL, N_("leave out idle rows"), NULL },
	{ '1', MONITOR, "cores", NULL, N_("show each CPU"), NULL },
	{ 't', MONITOR, "tree", NULL, N_("processes under their parents"), NULL },
	{ 'C', MONITOR, "no-color", NULL, N_("no colour, as with NO_COLOR=1"), NULL },
	{ 'C', MONITOR, "no-colour", NULL, NULL, NULL },
	{ FLAG_READONLY, MONITOR, "readonly", NULL, N_("no signals, renicing or other changes"),
	  NULL },

	{ 'b', MONITOR, "batch", NULL, N_("print reports until -n or a signal"), N_("Reports") },
	{ FLAG_FORMAT, MONITOR | PROFILE | STATS | GET | WHY, "format", N_("FORMAT"),
	  N_("text, json, csv or prometheus; implies -b"), NULL },
	{ FLAG_ENDED, MONITOR, "ended", NULL,
	  N_("also rows that ended within --window; implies -b"), NULL },
	{ 'w', MONITOR, "width", "[N]", N_("cut text to N columns, or with no N not at all"),
	  NULL },

	{ FLAG_NO_STREAM, STATS, "no-stream", NULL, N_("print once"),
	  N_("For stats, which also takes --sort, and --format as Docker does") },
	{ FLAG_NO_TRUNC, STATS, "no-trunc", NULL, N_("print whole IDs"), NULL },
	{ 'a', STATS, "all", NULL, N_("accepted; stopped containers are never listed"), NULL },

	{ FLAG_LISTEN, SERVE, "listen", N_("ADDR:PORT"),
	  N_("127.0.0.1:19779 by default; :PORT for every address"), N_("For serve") },

	{ FLAG_NO_CMDLINE, MONITOR | RECORD | CAPTURE, "no-cmdline", NULL,
	  N_("read no command lines, so that none is saved"), N_("Other") },
	{ FLAG_PREFIX, GET, "prefix", N_("START"), N_("for get: put this before each name"), NULL },
	{ FLAG_CHECK, WHY, "check", NULL, N_("for why: a verdict first, and as the exit status"),
	  NULL },
	{ FLAG_CONFIG, ANY, "config", N_("FILE"), N_("in place of ~/.config/drilltop/config.ini"),
	  NULL },
	{ 'h', ANY, "help", NULL, N_("print this"), NULL },
	{ 'V', ANY, "version", NULL, N_("print the version"), NULL },
	{ 0 },
};

/* Where a flag means something else to a command than it does to the monitor. */
static const struct {
	enum command command;
	int code;
	const char *help;
} own_helps[] = {
	{ COMMAND_STATS, FLAG_FORMAT, N_("table, json, or a template such as '{{.Name}}'") },
	{ COMMAND_STATS, 'o', N_("a column such as cpu or mem, or a field") },
	{ COMMAND_WHY, 'n', N_("watch for N intervals, in place of three seconds") },
	{ COMMAND_WHY, 'r', N_("tell of all that went wrong in a recording") },
	{ COMMAND_WHY, 'F', N_("only these findings, as in 'kind ~ fs-'") },
	{ COMMAND_WHY, FLAG_CHECK, N_("exit 0 if well, 1 warning, 2 critical, 3 unknown") },
	{ COMMAND_WHY, FLAG_FORMAT, N_("text, json or csv") },
	{ COMMAND_PROFILE, 'n', N_("sample for N intervals; 3 by default") },
	{ COMMAND_PROFILE, FLAG_LIMIT, N_("list the N hottest functions; in text, 30 by default") },
	{ COMMAND_PROFILE, FLAG_FORMAT, N_("text, json, or folded for flame-graph tools") },
	{ COMMAND_GET, 'd', N_("the interval of a rate; 1 s by default") },
	{ COMMAND_GET, 'n', N_("answer N times, an interval apart") },
	{ COMMAND_GET, 'r', N_("answer from the end of a recording") },
	{ COMMAND_GET, FLAG_FROM, N_("as of 10:42, '2026-12-25 10:42:07' or -5m") },
	{ COMMAND_GET, FLAG_TO, N_("as of that time, looking back to --from") },
	{ COMMAND_GET, FLAG_WINDOW, N_("watch for this long, for :max and its kin") },
	{ COMMAND_GET, FLAG_FORMAT, N_("text, json or csv") },
	{ COMMAND_GET, FLAG_PREFIX, N_("put this before each name, as in task.812.") },
	{ COMMAND_SERVE, 'T', N_("table to export, or 'default'; repeatable") },
	{ COMMAND_SERVE, 'f', N_("fields of that table, or 'all'") },
	{ COMMAND_SERVE, FLAG_LIMIT, N_("export its first N rows") },
	{ COMMAND_SERVE, 'c', N_("export command lines too") },
	{ COMMAND_SERVE, FLAG_SYSROOT, N_("read proc/ and sys/ under DIR") },
	{ COMMAND_CAPTURE, 'c', N_("copy command lines too; they can hold secrets") },
	{ COMMAND_RECORD, 'n', N_("stop after N intervals") },
	{ COMMAND_RECORD, 'T', N_("record this table too; repeatable") },
	{ COMMAND_RECORD, 'f', N_("record these fields too, or 'all'") },
};

enum { HELP_COLUMN = 26 };

const char *flags_help(const struct flag *flag, enum command command)
{
	for (size_t i = 0; i < COUNT_OF(own_helps); i++)
		if (own_helps[i].command == command && own_helps[i].code == flag->code)
			return own_helps[i].help;
	return flag->help;
}

bool flags_takes_next(const struct flag *flag, const char *word)
{
	if (!flag->argument || flag->argument[1] == '=')
		return false;
	if (*flag->argument != '[')
		return true;
	return flag->code == 'w' ? *word >= '0' && *word <= '9' : *word != '-';
}

bool flags_takes_attached(const struct flag *flag, const char *rest)
{
	/* top's -s has no value, so -sb is two flags. htop's column names are in capitals. */
	if (flag->code == 's')
		return strlen(rest) >= 3 && !strpbrk(rest, "abcdefghijklmnopqrstuvwxyz");
	return *rest && flags_takes_next(flag, rest);
}

static void put_flag(struct buf *out, const struct flag *flag, enum command command)
{
	size_t start = out->len;

	if (flag->code < FLAG_LIMIT)
		buf_printf(out, "  -%c, --%s", flag->code, flag->name);
	else
		buf_printf(out, "      --%s", flag->name);
	if (flag->argument)
		buf_printf(out, flag->argument[1] == '=' ? "%s" : " %s", _(flag->argument));
	buf_pad(out, ' ', HELP_COLUMN - text_width(out->data + start));
	buf_printf(out, " %s\n", _(flags_help(flag, command)));
}

static void put_command_help(struct buf *out, enum command command, const char *usage)
{
	buf_printf(out, "%s\n", usage);
	for (const struct flag *flag = flags; flag->code; flag++)
		if (flag->help && flag->commands >> command & 1)
			put_flag(out, flag, command);
	buf_puts(out, _("\nSee also drilltop(1).\n"));
}

static void put_general_help(struct buf *out)
{
	buf_puts(out,
		 _("Usage: drilltop [OPTION]...     the monitor; one report if not on a terminal\n"
		   "       drilltop -b [OPTION]...  batch reports\n"
		   "       drilltop stats [NAME]... containers, as docker stats shows them\n"
		   "       drilltop why             what is wrong now, or was in a recording\n"
		   "       drilltop profile [PID]   the functions that CPU time is spent in\n"
		   "       drilltop get NAME...     values by name, such as mem.free\n"
		   "       drilltop record FILE     write samples that -r FILE shows\n"
		   "       drilltop list [TABLE]    the tables and readers, or a table's fields\n"
		   "       drilltop capture DIR     write a tree that --sysroot reads\n"
		   "       drilltop serve           an endpoint for Prometheus\n"
		   "       drilltop stream          what --host runs on the other machine\n"));
	for (const struct flag *flag = flags; flag->code; flag++) {
		if (flag->section)
			buf_printf(out, "\n%s:\n", _(flag->section));
		if (flag->help)
			put_flag(out, flag, COMMAND_MONITOR);
	}
	buf_puts(
		out,
		_("\nExample: drilltop -b -n 1 -o rss --limit 5 -f comm,rss,io.read:rate\n"
		  "In the monitor, ? shows the keys. See also drilltop(1) and drilltop-fields(7).\n"));
}

void options_put_help(struct buf *out, enum command topic)
{
	if (topic == COMMAND_STATS)
		put_command_help(out, topic,
				 _("Usage: drilltop stats [OPTION]... [NAME]...\n"
				   "Show the running containers as docker stats does.\n"));
	else if (topic == COMMAND_WHY)
		put_command_help(
			out, topic,
			_("Usage: drilltop why [OPTION]...\n"
			  "Watch for three seconds, and say what is wrong.\n"
			  "drilltop-why(1) has the kinds of findings, and their thresholds.\n"));
	else if (topic == COMMAND_PROFILE)
		put_command_help(
			out, topic,
			_("Usage: drilltop profile [OPTION]... [PID|CONTAINER|/CGROUP]\n"
			  "Sample a process, or the machine, and list its hottest functions.\n"));
	else if (topic == COMMAND_GET)
		put_command_help(
			out, topic,
			_("Usage: drilltop get [OPTION]... NAME...\n"
			  "Print values by name: mem.free, task.812.rss, 'net.*.rx.bytes:rate'.\n"
			  "'drilltop list' has the tables, and drilltop-get(1) the rules.\n"));
	else if (topic == COMMAND_RECORD)
		put_command_help(out, topic,
				 _("Usage: drilltop record [OPTION]... FILE\n"
				   "       drilltop record [OPTION]... --dir DIR\n"
				   "Write samples that drilltop -r shows.\n"));
	else if (topic == COMMAND_SERVE)
		put_command_help(
			out, topic,
			_("Usage: drilltop serve [OPTION]...\n"
			  "Serve metrics to Prometheus, as drilltop-serve(1) describes.\n"));
	else
		put_general_help(out);
}
