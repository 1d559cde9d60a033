#include "findings/rules/common/task.h"

static bool is_child_of(struct place place, const void *pid)
{
	return place_number(place, "ppid") == *(const double *)pid;
}

struct place task_exited_children(const struct look *look, struct place parent, double pct)
{
	double pid = place_number(parent, "pid");
	struct place children = look_most(look, "exited", "cpu.pct", is_child_of, &pid);

	/* A build's shells use next to nothing, and hand on what their compilers used. */
	return place_number(children, "cpu.pct") >= pct / 2 ? children : NO_PLACE;
}

struct place task_ancestor_with(const struct look *look, struct place task, const char *kind)
{
	/* A recording can claim that a process is its own ancestor. */
	enum { GENERATIONS = 32 };

	if (!look_finding(look, kind, NO_PLACE))
		return NO_PLACE;
	for (int i = 0; i < GENERATIONS && task.slot != NONE; i++) {
		if (look_finding(look, kind, task))
			return task;
		task = look_find(look, "task", NULL, place_number(task, "ppid"));
	}
	return NO_PLACE;
}

bool task_say_whose_children(struct look *look, bool writes, double least, double most)
{
	const char *figure = writes ? "io.children.write:rate" : "io.children.read:rate";
	struct place parent = look_most(look, "task", figure, NULL, NULL);
	double rate = place_number(parent, figure);

	if (!(rate >= least && rate <= most))
		return false;
	look->culprit = parent;
	look_cite(look, parent, figure);
	if (writes)
		look_say(look, N_("; short-lived children of %s write %s/s"),
			 N_("; short-lived children of %s wrote %s/s"), look_name(look, parent),
			 look_bytes(look, rate));
	else
		look_say(look, N_("; short-lived children of %s read %s/s"),
			 N_("; short-lived children of %s were reading %s/s"),
			 look_name(look, parent), look_bytes(look, rate));
	return true;
}

void task_say_if_hidden(struct look *look)
{
	if (look_find(look, "task", NULL, 1).slot == NONE)
		look_say(look, N_("some processes are hidden, PID 1 among them"), NULL);
}
