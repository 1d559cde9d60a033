#include "findings/rules/common/waiting.h"

#include "findings/rules/common/stuck.h"
#include "findings/rules/common/task.h"

bool waiting_is_held_up(struct place thread)
{
	return place_has(thread, "kind", "lock") || place_has(thread, "kind", "pipe-full");
}

struct place waiting_next(const struct look *look, struct place thread)
{
	return look_find(look, "waiting", NULL, place_number(thread, "next"));
}

const char *waiting_name(struct look *look, struct place thread)
{
	double tid = place_number(thread, "tid");
	const char *name = look_name(look, thread);

	return tid == place_number(thread, "pid")
		       ? name
		       : look_word(look, N_("thread %.0f of %s"), tid, name);
}

/* NULL if it is not known. */
static const char *name_of_awaited(struct look *look, struct place thread)
{
	struct place next = waiting_next(look, thread), task = stuck_process(look, thread, "for");
	double pid = place_number(thread, "for");

	if (next.slot != NONE && pid == place_number(thread, "pid"))
		return waiting_name(look, next);
	if (task.slot != NONE)
		return look_name(look, task);
	return isnan(pid) ? NULL : look_word(look, N_("process %.0f"), pid);
}

static const struct phrase {
	const char *kind;
	const char *unnamed; /* in place of the file; NULL if the formats take none */
	const char *with_task, *without;
} phrases[] = {
	{ "lock", N_("a file"), N_("a lock on %s, held by %s"),
	  N_("a lock on %s, whose holder cannot be seen") },
	{ "pipe-full", N_("a pipe"), N_("room in %s, read by %s"),
	  N_("room in %s, whose reader cannot be seen") },
	{ "pipe-empty", N_("a pipe"), N_("data from %s, written by %s"), NULL },
	{ "send", NULL, N_("room in a socket, read by %s"), NULL },
	{ "receive", NULL, N_("data from a socket, written by %s"), NULL },
	{ "child", NULL, N_("its child %s"), NULL },
	{ "mutex", NULL, N_("a mutex, held by %s"), NULL },
	{ "join", NULL, N_("the end of %s"), NULL },
};

const char *waiting_object(struct look *look, struct place thread)
{
	const struct phrase *phrase = phrases;

	while (!place_has(thread, "kind", phrase->kind))
		if (++phrase == phrases + COUNT_OF(phrases))
			return NULL;
	const char *task = name_of_awaited(look, thread), *path = place_text(thread, "path");
	const char *format = task ? phrase->with_task : phrase->without;

	if (!format)
		return NULL;
	look_cite(look, thread, "waits");
	if (!phrase->unnamed)
		return look_word(look, format, task);
	return look_word(look, format, path ? path : look_word(look, phrase->unnamed), task);
}

bool waiting_say_step(struct look *look, struct place thread)
{
	const char *object = waiting_object(look, thread);

	if (object)
		look_say(look, N_(", which waits for %s"), N_(", which waited for %s"), object);
	return object;
}

void waiting_say_more(struct look *look, size_t count)
{
	if (count)
		look_say(look, N_("; others that wait: %zu"), N_("; others that waited: %zu"),
			 count);
}

void waiting_say_if_denied(struct look *look)
{
	double denied = place_number(look_first(look, "system"), "waits.denied");

	if (denied > 0)
		look_say(look, N_("processes whose waits may not be read: %.0f"), NULL, denied);
	else
		task_say_if_hidden(look);
}
