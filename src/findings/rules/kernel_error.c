/* The kernel's log tells of an oops, a lockup, a failed allocation or a card that hangs. */
#include "findings/rule.h"
#include "findings/rules/common/event.h"
#include "findings/rules/common/system.h"

/* By the event's `what`. The sentence with %s is for a line that names a process or a card. */
static const struct error_kind {
	const char *what;
	enum severity severity;
	const char *sentence, *with_name, *advice;
} kinds[] = {
	{ "oops", SEVERITY_CRITICAL, .sentence = N_("the kernel crashed in a task (an oops)"),
	  .advice =
		  N_("Save the output of dmesg, and reboot soon: locks may have been left held.") },
	{ "hard-lockup", SEVERITY_CRITICAL,
	  .sentence = N_("a CPU was stuck with its interrupts off") },
	{ "soft-lockup", SEVERITY_CRITICAL, .sentence = N_("a CPU was stuck in the kernel"),
	  .with_name = N_("a CPU was stuck in the kernel, running %s") },
	{ "rcu-stall", SEVERITY_CRITICAL,
	  .sentence = N_("a CPU held up the others (an RCU stall)") },
	{ "bug", SEVERITY_WARNING, .sentence = N_("the kernel found a bug in itself") },
	{ "allocation", SEVERITY_WARNING, .sentence = N_("the kernel could not allocate memory"),
	  .with_name = N_("the kernel could not allocate memory for %s"),
	  .advice = N_("See the Memory pane; with an order above 0, free memory is fragmented.") },
	{ "nic-watchdog", SEVERITY_WARNING, .sentence = N_("a network card stopped sending"),
	  .with_name = N_("%s stopped sending until its watchdog fired"),
	  .advice = N_("Check the card's driver and firmware with ethtool -i, and its link.") },
	{ "warning", SEVERITY_NOTICE,
	  .sentence = N_("the kernel warned of a state that it did not expect") },
};

static const struct error_kind *kind_of(struct place event)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (place_has(event, "what", kinds[i].what))
			return &kinds[i];
	return NULL;
}

static struct place subject_of(const struct look *look, const char *name)
{
	struct place card = NO_PLACE;

	if (name && place_has(look->row, "what", "nic-watchdog"))
		card = look_find(look, "net", name, 0);
	return card.slot == NONE ? system_row(look) : card;
}

static enum verdict judge_error(struct look *look)
{
	if (!event_is_news(look, "kernel-error"))
		return VERDICT_CLEAR;
	const struct error_kind *kind = kind_of(look->row);
	const char *name = place_text(look->row, "subject"), *text = place_text(look->row, "text");

	look->subject = subject_of(look, name);
	if (!kind || !text || look->subject.slot == NONE || look->value < look->thresholds[0])
		return VERDICT_CLEAR;
	const struct finding *open = look_open_finding(look);

	event_set_severity(look, kind->severity);
	/* An oops is often followed by warnings, which must not take its place. */
	if (open && open->under_way == look->undated && open->severity > look->severity)
		return VERDICT_CLEAR;
	if (name && kind->with_name)
		look_say(look, kind->with_name, NULL, name);
	else
		look_say(look, kind->sentence, NULL);
	look_say(look, ": \"%.100s\"", NULL, text);
	look_cite(look, look->row, "text");
	if (kind->advice)
		look_advise(look, kind->advice);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	{ "kernel-error", 1, THRESHOLD_NUMBER, N_("Errors of the kernel in one interval") },
};

static const struct trigger triggers[] = {
	{ EVENT_TRIGGER, .judge = judge_error, .inputs = EVENT_INPUTS "net/name" },
};

const struct rule rule_kernel_error = {
	.kind = "kernel-error",
	.advice = N_("Read the report in dmesg: its call trace names the driver or the code."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.lasting_harm = true,
	.memory_size = sizeof(struct event_memory),
	.blind_spot = log_say_if_unread,
	.blind_spot_first = true,
};
