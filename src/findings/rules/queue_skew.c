/* One queue of a network card, and so one CPU, takes most of its packets. */
#include <string.h>

#include "base/scan.h"
#include "findings/rule.h"
#include "findings/rules/common/queue.h"

/* Its thresholds. */
enum { SHARE, PACKETS };

/* The CPU that took the interrupt says more than the list of those that may. */
static void say_irq(struct look *look)
{
	const char *number = place_text(look->row, "irq"), *cpus = place_text(look->row, "cpus");

	if (!number)
		return;
	look->culprit = look_find(look, "irq", number, NAN);
	double cpu = place_number(look->culprit, "busiest");
	uint64_t only;

	/* Under a flood the driver polls, and may take no interrupt for a whole interval. */
	if (isnan(cpu) && cpus && scan_is_uint(cpus, &only))
		cpu = (double)only;
	double busy = place_number(look_find(look, "cpu", NULL, cpu), "busy.pct");

	if (!isnan(busy))
		look_say(look, N_("; IRQ %s on CPU %.0f, %.0f%% busy"), NULL, number, cpu, busy);
	else if (cpus)
		look_say(look, N_("; IRQ %s on CPU %s"), NULL, number, cpus);
	else
		look_say(look, N_("; IRQ %s"), NULL, number);
}

static enum verdict judge_skew(struct look *look)
{
	double packets = place_number(look->row, "packets:rate");

	if (packets < look->thresholds[PACKETS])
		return VERDICT_CLEAR;
	struct place net = look_find(look, "net", place_text(look->row, "net"), NAN);
	double queues = place_number(net, queue_receives(look->row) ? "rx.queues" : "tx.queues");

	if (isnan(packets) || isnan(queues) || !place_text(look->row, "queue"))
		return VERDICT_UNKNOWN;
	if (queues < 2)
		return VERDICT_CLEAR;
	look_say(look, N_("%s takes %.0f%% of the packets of %.0f queues (%s/s)"),
		 N_("%s took %.0f%% of the packets of %.0f queues (%s/s)"),
		 place_text(look->row, "queue"), look->value, queues, look_count(look, packets));
	look_cite(look, look->row, "packets:rate");
	say_irq(look);
	return VERDICT_FOUND;
}

/* A card that has counters may have a note too, about gaps in them. That hides nothing. */
static void say_if_uncounted(struct look *look)
{
	const struct table *links = store_table(look->store, "net");

	for (uint32_t slot = 0; links && (slot = table_next(links, slot)) != NONE; slot++) {
		struct place link = { links, slot };
		const char *kind = place_text(link, "kind");

		if (kind && !strcmp(kind, "hardware") && place_text(link, "queues.note") &&
		    !(place_number(link, "rx.queues") > 0)) {
			look_say(look, N_("%s has no counters for its receive queues"), NULL,
				 look_name(look, link));
			return;
		}
	}
}

static const struct threshold thresholds[] = {
	[SHARE] = { "queue-skew", 75, THRESHOLD_PERCENT, N_("One queue's percent of the packets") },
	[PACKETS] = { "queue-skew.packets", 1000, THRESHOLD_NUMBER,
		      N_("Packets per second on that queue") },
};

static const struct trigger triggers[] = {
	{ .table = "queue",
	  .figure = "share.pct",
	  .judge = judge_skew,
	  .inputs = "queue/irq net/kind net/rx.queues irq/busiest cpu/busy.pct" },
};

const struct rule rule_queue_skew = {
	.kind = "queue-skew",
	.advice = N_(
		"See whether it is a single flow. If not, check the card's hash with ethtool -x and ethtool -n."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = say_if_uncounted,
};
