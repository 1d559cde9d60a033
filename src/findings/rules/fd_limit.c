/* A process is running out of descriptors, or the machine out of open files. */
#include "findings/rule.h"
#include "findings/rules/common/programs.h"
#include "findings/rules/common/task.h"

static void say_type(struct look *look, struct place holder)
{
	const char *type = place_text(holder, "type");

	if (type)
		look_say(look, N_(", mostly of type %s"), NULL, type);
	look_cite(look, holder, "type");
}

static enum verdict judge_process(struct look *look)
{
	struct place task = look_find(look, "task", NULL, place_number(look->row, "pid"));
	double open = place_number(look->row, "handles"), limit = place_number(look->row, "limit");

	if (task.slot == NONE)
		return VERDICT_CLEAR;
	look->subject = task;
	if (open >= limit) {
		look->severity = SEVERITY_CRITICAL;
		look_say(look, N_("%s is out of descriptors: %.0f are open (limit %.0f)"),
			 N_("%s was out of descriptors: %.0f were open (limit %.0f)"),
			 look_name(look, task), open, limit);
	} else {
		look_say(look, N_("%s has %.0f descriptors open (limit %.0f)"),
			 N_("%s had %.0f descriptors open (limit %.0f)"), look_name(look, task),
			 open, limit);
	}
	say_type(look, look->row);
	look->cause = look_finding(look, "close-wait", task);
	look_cite(look, task, "handles.allocated");
	look_cite(look, look->row, "limit");
	return VERDICT_FOUND;
}

static enum verdict judge_machine(struct look *look)
{
	double open = place_number(look->row, "handles.total");
	double limit = place_number(look->row, "handles.limit");
	struct programs programs = programs_rank(look, "handles.allocated", NULL, NULL);
	const struct program *most = &programs.first[0];

	if (open >= limit)
		look->severity = SEVERITY_CRITICAL;
	look_say(look, N_("the machine has %.0f files open (fs.file-max is %.0f)"),
		 N_("the machine had %.0f files open (fs.file-max was %.0f)"), open, limit);
	look_cite(look, look->row, "handles.total");
	look_cite(look, look->row, "handles.limit");
	if (programs.count) {
		look->culprit = most->largest;
		look_say(look, N_("; %s holds %.0f descriptors"), N_("; %s held %.0f descriptors"),
			 program_name(look, most), most->sum);
		say_type(look,
			 look_find(look, "fdlimit", NULL, place_number(most->largest, "pid")));
		look_cite(look, most->largest, "handles.allocated");
	}
	look_advise(look, N_("Restart the program that holds them, or raise fs.file-max."));
	return VERDICT_FOUND;
}

static void say_if_uncounted(struct look *look)
{
	struct place init = look_find(look, "task", NULL, 1);

	if (init.slot == NONE)
		task_say_if_hidden(look);
	else if (isnan(place_number(init, "handles.allocated")))
		look_say(look, N_("some processes' descriptors cannot be counted"), NULL);
}

static const struct threshold thresholds[] = {
	{ "fd-limit", 90, THRESHOLD_PERCENT, N_("Percent of a limit on descriptors in use") },
};

static const struct trigger triggers[] = {
	{ .table = "fdlimit", .figure = "pct", .judge = judge_process, .inputs = "task/comm" },
	{ .table = "system",
	  .figure = "handles.pct",
	  .judge = judge_machine,
	  .optional = true,
	  .inputs = PROGRAM_INPUTS "task/handles.allocated" },
};

const struct rule rule_fd_limit = {
	.kind = "fd-limit",
	.advice = N_("Look for a leak in its open files. If it needs them all, raise its limit "
		     "with prlimit --nofile or LimitNOFILE."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = say_if_uncounted,
};
