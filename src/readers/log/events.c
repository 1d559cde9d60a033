#include "readers/log/events.h"

#include <string.h>
#include <syslog.h>

/* A healthy machine has only the others, so they are what the table usually costs. */
enum { EVENTS_PER_KIND = 64, OTHER_EVENTS = 32 };

/* A line that comes again this soon continues its event. */
#define REPEAT_TIME (60 * NS_PER_SEC)
/* A report is printed within this time, unless the console is very slow. */
#define DUMP_TIME (2 * NS_PER_SEC)
/* A kill follows its report within this time, even on a slow console. */
#define KILL_TIME (60 * NS_PER_SEC)

static char *copy_text(const char *text)
{
	return text ? mem_string(text) : NULL;
}

static bool same_text(const char *one, const char *other)
{
	return one && other ? !strcmp(one, other) : one == other;
}

static void clear_scope(struct scope *scope)
{
	free(scope->cgroup);
	free(scope->limiter);
	*scope = (struct scope){ .limit = MISSING };
}

static void free_event(struct event *event)
{
	free(event->text);
	free(event->subject);
	clear_scope(&event->scope);
}

static void forget_kill(struct events *events)
{
	clear_scope(&events->kill.scope);
	events->kill.pid = MISSING;
	events->kill.whole_group = false;
	events->kill.ends = 0;
}

/* The kernel tells of a kill in several lines. When kills come fast, it prints only the last. */
static void note_before_kill(struct events *events, enum line_role role, const struct match *match,
			     int64_t time)
{
	struct scope *scope = &events->kill.scope;

	if (role == LINE_OOM_START || time >= events->kill.ends)
		forget_kill(events);
	events->kill.ends = time + KILL_TIME;
	if (role == LINE_OOM_LIMIT)
		scope->limit = part_number(match->number);
	if (match->cgroup.at) {
		free(scope->cgroup);
		scope->cgroup = part_text(match->cgroup);
	}
	if (role == LINE_OOM_SCOPE) {
		free(scope->limiter);
		scope->limiter = part_text(match->limiter);
		events->kill.pid = part_number(match->pid);
	}
	if (role == LINE_OOM_GROUP) {
		events->kill.whole_group = true;
		events->kill.ends = time + DUMP_TIME;
	}
}

static void describe_kill(const struct events *events, struct event *event)
{
	const struct scope *scope = &events->kill.scope;
	bool is_meant = events->kill.whole_group || events->kill.pid == event->pid;

	if (is_meant && event->time < events->kill.ends)
		event->scope = (struct scope){ copy_text(scope->cgroup), copy_text(scope->limiter),
					       scope->limit };
}

static void note_mount(struct event_list *list, const char *device)
{
	for (size_t i = 0; i < list->count; i++) {
		struct event *event = &list->at[i];

		if (event->ongoing && same_text(event->subject, device)) {
			event->ongoing = false;
			event->changed = true;
		}
	}
}

static void note_resume(struct events *events)
{
	for (int kind = 0; kind < EVENT_KINDS; kind++)
		for (size_t i = 0; i < events->of[kind].count; i++)
			events->of[kind].at[i].undated |= events->of[kind].at[i].changed;
}

static bool is_repeat(const struct event *earlier, const struct event *event)
{
	if (earlier->pattern != event->pattern || event->time - earlier->time > REPEAT_TIME)
		return false;
	if (earlier->pid != event->pid || earlier->ongoing != event->ongoing)
		return false;
	if (event->subject && event->pattern->kind != EVENT_OTHER)
		return same_text(earlier->subject, event->subject);
	return same_text(earlier->text, event->text);
}

static struct event take_out(struct event_list *list, size_t index)
{
	struct event event = list->at[index];

	memmove(&list->at[index], &list->at[index + 1], (--list->count - index) * sizeof(event));
	return event;
}

/* What still goes on is the last to go. */
static void drop_oldest(struct events *events, struct event_list *list)
{
	size_t index = 0;

	while (index < list->count && list->at[index].ongoing)
		index++;
	struct event gone = take_out(list, index < list->count ? index : 0);

	if (gone.slot != NONE)
		ARRAY_PUSH(events->dropped, gone.slot);
	free_event(&gone);
}

/* Takes over the event's texts. */
static void keep(struct events *events, struct event event)
{
	struct event_list *list = &events->of[event.pattern->kind];
	size_t room = event.pattern->kind == EVENT_OTHER ? OTHER_EVENTS : EVENTS_PER_KIND;
	size_t index = 0;

	while (index < list->count && !is_repeat(&list->at[index], &event))
		index++;
	if (index < list->count) {
		struct event earlier = take_out(list, index);

		event.sequence = earlier.sequence;
		event.count += earlier.count;
		event.slot = earlier.slot;
		free_event(&earlier);
	} else if (list->count == room) {
		drop_oldest(events, list);
	}
	ARRAY_PUSH(*list, event);
}

static struct event make_event(const struct kmsg_record *record, const struct pattern *pattern,
			       const struct match *match)
{
	return (struct event){
		.pattern = pattern,
		.sequence = record->sequence,
		.time = record->time,
		.level = record->level,
		.text = mem_string(record->text),
		.subject = part_text(match->subject),
		.count = 1,
		.pid = part_number(match->pid),
		.rss = part_number(match->number),
		.scope = { .cgroup = part_text(match->cgroup), .limit = MISSING },
		.ongoing = pattern->role == LINE_FS_STOP,
		.changed = true,
		.slot = NONE,
	};
}

void events_add(struct events *events, const struct kmsg_record *record)
{
	struct match match;

	if (!record->from_kernel || record->level == LOG_DEBUG)
		return;
	const struct pattern *pattern = pattern_find(record, &match);

	if (pattern->role == LINE_REPORT || pattern->role == LINE_OOM_START)
		events->dump_ends = record->time + DUMP_TIME;
	if (pattern->role >= LINE_OOM_START) {
		note_before_kill(events, pattern->role, &match, record->time);
		return;
	}
	if (!*pattern->text && record->time < events->dump_ends)
		return;
	struct event event = make_event(record, pattern, &match);

	if (pattern->role == LINE_RESUME)
		note_resume(events);
	if (pattern->role == LINE_FS_MOUNT)
		note_mount(&events->of[EVENT_FS_ERROR], event.subject);
	if (pattern->kind == EVENT_OOM_KILL) {
		describe_kill(events, &event);
		events->dump_ends = 0;
	}
	events->counts[pattern->kind]++;
	keep(events, event);
}

void events_free(struct events *events)
{
	for (int kind = 0; kind < EVENT_KINDS; kind++) {
		for (size_t i = 0; i < events->of[kind].count; i++)
			free_event(&events->of[kind].at[i]);
		free(events->of[kind].at);
	}
	free(events->dropped.at);
	forget_kill(events);
	*events = (struct events){ 0 };
}
