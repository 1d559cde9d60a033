#include "readers/log/log.h"

#include <errno.h>
#include <string.h>

#include "model/freshness.h"
#include "readers/log/events.h"

/* Records in one sample, after the first. It is some milliseconds of work. */
enum { SAMPLE_LIMIT = 8192 };

static const struct table_spec event_table = {
	.name = "event",
	.title = N_("Log"),
	.help = N_("The kernel's log, with what came before drilltop started"),
	.key = "event",
	.label = "text",
	.sort = "time",
	.columns = "event@4 time kind@1 subject@2 count@3 text",
	.pane = PANE_OVERVIEW,
	.flags = TABLE_NOT_EXPORTED | TABLE_RECORDED_WHOLE,
	.empty = N_("The kernel's log is empty."),
};

enum {
	KEY,
	TIME,
	KIND,
	WHAT,
	SUBJECT,
	COUNT,
	LEVEL,
	MESSAGE,
	ONGOING,
	PID,
	RSS,
	CGROUP,
	LIMITER,
	LIMIT,
	STORED
};

static const struct field_spec event_fields[] = {
	[KEY] = NUMBER("event", "EVENT", 7, N_("The kernel's number for its first line")),
	[TIME] = GAUGE("time", "TIME", UNIT_NS, N_("When its last line was written, after boot"),
		       .flags = FIELD_MOMENT),
	[KIND] = TEXT("kind", "KIND", 12, N_("What it tells of, such as oom-kill or disk-error")),
	[WHAT] = TEXT("what", "WHAT", 12, N_("The same more closely, such as segfault or oops")),
	[SUBJECT] = TEXT("subject", "SUBJECT", 10, N_("The program or the device that it names")),
	[COUNT] = COUNTER("count", "COUNT", UNIT_COUNT,
			  N_("Lines like it, each within a minute of the one before")),
	[LEVEL] = TEXT("level", "LEVEL", 7, N_("How urgent the kernel calls it, as dmesg has it")),
	[MESSAGE] = TEXT("text", "TEXT", 42, N_("Its last line"), .flags = FIELD_PROSE),
	[ONGOING] = NUMBER("ongoing", "ONGOING", 1,
			   N_("1 until the filesystem that it stopped is mounted again")),
	[PID] = NUMBER("pid", "PID", 7, N_("The process that it names, by its PID on the host")),
	[RSS] = GAUGE("rss.anon", "ANON", UNIT_BYTES, N_("A killed process's own memory"),
		      .scale = 1024),
	[CGROUP] = TEXT("cgroup", "CGROUP", 20, N_("The cgroup that the process was in")),
	[LIMITER] = TEXT("limit.cgroup", "LIMITER", 20, N_("The cgroup whose limit was hit")),
	[LIMIT] = GAUGE("limit", "LIMIT", UNIT_BYTES, N_("The memory limit that was hit"),
			.scale = 1024),
	DERIVED("age", "AGE", UNIT_NS, "max(0, system.uptime.kernel - time)",
		N_("Time since its last line"), .flags = FIELD_COSTLY),
};

static const char *const kind_names[EVENT_KINDS] = {
	[EVENT_OOM_KILL] = "oom-kill",
	[EVENT_TASK_HUNG] = "task-hung",
	[EVENT_CRASH] = "crash",
	[EVENT_KERNEL_ERROR] = "kernel-error",
	[EVENT_DISK_ERROR] = "disk-error",
	[EVENT_FS_ERROR] = "fs-error",
	[EVENT_HARDWARE_ERROR] = "hardware-error",
	[EVENT_NETWORK] = "network",
	[EVENT_LIMIT] = "limit",
	[EVENT_OTHER] = "other",
};

static const char *const level_names[] = {
	"emerg", "alert", "crit", "err", "warn", "notice", "info"
};

enum { LOST = EVENT_KINDS, TOTALS_STORED };

#define LINES(name, heading, help) COUNTER("log." name, heading, UNIT_COUNT, help)

/* Each starts with what the log held when it was first read. */
static const struct field_spec total_fields[] = {
	[EVENT_OOM_KILL] = LINES("oom_kills", "LOGOOM", N_("OOM kills in the kernel's log")),
	[EVENT_TASK_HUNG] = LINES("hung_tasks", "LOGHUNG", N_("Hung tasks in the kernel's log")),
	[EVENT_CRASH] = LINES("crashes", "LOGCRASH", N_("Programs' crashes in the kernel's log")),
	[EVENT_KERNEL_ERROR] = LINES("kernel_errors", "LOGKERN",
				     N_("Oopses, lockups and the like in the kernel's log")),
	[EVENT_DISK_ERROR] = LINES("disk_errors", "LOGDISK", N_("Disk errors in the kernel's log")),
	[EVENT_FS_ERROR] = LINES("fs_errors", "LOGFS", N_("Filesystem errors in the kernel's log")),
	[EVENT_HARDWARE_ERROR] =
		LINES("hardware_errors", "LOGHW", N_("Hardware errors in the kernel's log")),
	[EVENT_NETWORK] = LINES("network", "LOGNET",
				N_("Silent NFS servers and SYN floods in the kernel's log")),
	[EVENT_LIMIT] =
		LINES("limits", "LOGLIMIT", N_("Limits that were hit, in the kernel's log")),
	[EVENT_OTHER] = LINES("other", "LOGOTHER", N_("Other lines in the kernel's log")),
	[LOST] = COUNTER("log.lost", "LOGLOST", UNIT_COUNT,
			 N_("Lines that the kernel overwrote before drilltop could read them"),
			 .flags = FIELD_ALARM),
};

enum { GROUP_EVENT, GROUP_TOTALS, GROUP_COUNT };

static const struct group_spec groups[] = {
	[GROUP_EVENT] = GROUP("event", "event", event_fields, NULL),
	[GROUP_TOTALS] = GROUP("system", "log", total_fields, NULL),
};

struct log {
	struct group_ref groups[GROUP_COUNT];
	struct kmsg kmsg;
	struct events events;
	int problem;    /* of the last read */
	bool caught_up; /* that read reached the end, so what the next one finds is new */
	int64_t since;  /* the time of its sample */
	bool listed;    /* the table has a row for each event that has not changed */
};

static void log_declare(struct schema *schema)
{
	schema_add_table(schema, &event_table);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		schema_add_group(schema, log_reader.name, &groups[i]);
}

static void *log_open(struct store *store)
{
	struct log *log = mem_zero(1, sizeof(*log));

	for (size_t i = 0; i < COUNT_OF(groups); i++)
		log->groups[i] = group_of(store, &groups[i]);
	return log;
}

/* A new line is no older than the last sample, however far the log's clock has drifted. */
static void take_record(void *context, const struct kmsg_record *record)
{
	struct log *log = context;
	struct kmsg_record dated = *record;

	if (log->caught_up)
		dated.time = MAX(dated.time, log->since);
	events_add(&log->events, &dated);
}

static void put_event(const struct log *log, struct event *event, int64_t now)
{
	const struct group_ref *group = &log->groups[GROUP_EVENT];
	uint64_t values[STORED] = {
		[KEY] = event->sequence,
		[TIME] = event->undated ? MISSING : (uint64_t)event->time,
		[COUNT] = event->count,
		[ONGOING] = event->pattern->role == LINE_FS_STOP ? event->ongoing : MISSING,
		[PID] = event->pid,
		[RSS] = event->rss,
		[LIMIT] = event->scope.limit,
	};

	/* Only what happened in this interval has a count that rose in it. */
	if (event->slot == NONE)
		event->slot = row_add(group->table, log->listed ? BORN_FROM_ZERO : BORN_UNSEEN);
	group_put(group, event->slot, now, values);
	group_put_text(group, event->slot, KIND, kind_names[event->pattern->kind]);
	group_put_text(group, event->slot, WHAT, event->pattern->what);
	group_put_text(group, event->slot, SUBJECT, event->subject);
	group_put_text(group, event->slot, LEVEL, level_names[event->level]);
	group_put_text(group, event->slot, MESSAGE, event->text);
	group_put_text(group, event->slot, CGROUP, event->scope.cgroup);
	group_put_text(group, event->slot, LIMITER, event->scope.limiter);
	event->changed = false;
}

/* Unless they are wanted, the events lose their rows. */
static void update_rows(struct log *log, bool wanted, int64_t now)
{
	struct table *table = log->groups[GROUP_EVENT].table;
	struct events *events = &log->events;

	while (events->dropped.count)
		table_remove(table, events->dropped.at[--events->dropped.count]);
	for (int kind = 0; kind < EVENT_KINDS; kind++) {
		for (size_t i = 0; i < events->of[kind].count; i++) {
			struct event *event = &events->of[kind].at[i];

			if (wanted && (event->changed || event->slot == NONE)) {
				put_event(log, event, now);
			} else if (!wanted && event->slot != NONE) {
				table_remove(table, event->slot);
				event->slot = NONE;
			}
		}
	}
	log->listed = wanted;
}

static void put_totals(const struct log *log, const struct sample *sample)
{
	const struct group_ref *group = &log->groups[GROUP_TOTALS];
	uint64_t values[TOTALS_STORED] = { [LOST] = log->kmsg.lost };

	memcpy(values, log->events.counts, sizeof(log->events.counts));
	if (log->problem)
		group_fail(group, row_only(group->table), log->problem);
	else
		group_put(group, row_only(group->table), sample->store->now.boot, values);
}

/* This is no failure of the reader, which would be opened again at every sample. */
static void explain_problem(const struct sample *sample, int problem)
{
	struct fault fault = { .reader = "log", .harmless = problem == ENOENT };

	if (problem == EACCES || problem == EPERM)
		error_set(&fault.reason, _("the kernel's log needs root or CAP_SYSLOG"));
	else if (problem == ENOENT)
		error_set(&fault.reason, sample->root->path ? _("the sysroot has no dev/kmsg")
							    : _("there is no /dev/kmsg here"));
	else
		error_set(&fault.reason, _("cannot read /dev/kmsg: %s"), strerror(problem));
	ARRAY_PUSH(sample->store->faults, fault);
}

static void read_log(struct log *log, const struct sample *sample)
{
	log->problem = kmsg_read(&log->kmsg, sample->root,
				 log->kmsg.begun ? SAMPLE_LIMIT : KMSG_WHOLE, take_record, log);
	log->caught_up = !log->problem && !log->kmsg.behind;
	log->since = sample->store->now.boot;
}

static bool log_sample(void *state, const struct sample *sample, struct error *error)
{
	struct log *log = state;
	bool rows = group_wanted(&log->groups[GROUP_EVENT], sample);
	bool totals = group_wanted(&log->groups[GROUP_TOTALS], sample);
	bool wanted = rows || totals;

	(void)error;
	if (wanted && (!log->problem || fresh_common_turn(sample->store)))
		read_log(log, sample);
	update_rows(log, rows && !log->problem, sample->store->now.boot);
	if (totals)
		put_totals(log, sample);
	if (wanted && log->problem)
		explain_problem(sample, log->problem);
	return true;
}

static void log_close(void *state)
{
	struct log *log = state;

	kmsg_close(&log->kmsg);
	events_free(&log->events);
	free(log);
}

const struct reader log_reader = {
	.name = "log",
	.help = N_("The kernel's log: kills, crashes, and errors of disks and filesystems"),
	.declare = log_declare,
	.open = log_open,
	.sample = log_sample,
	.close = log_close,
	.capture = kmsg_capture,
	.outlines = OUTLINES(log_outline),
};
