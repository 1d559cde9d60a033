/* Packets are dropped by an interface, its card or qdisc, one of its queues, or a CPU's backlog. */
#include <string.h>

#include "base/text.h"
#include "findings/rule.h"
#include "findings/rules/common/link.h"
#include "findings/rules/common/queue.h"

/* Its thresholds. */
enum { DROPS, SHARE };

/* No row for a CPU's backlog. */
static struct place interface_of(const struct look *look)
{
	const char *name = place_text(look->row, "net");

	if (name)
		return look_find(look, "net", name, NAN);
	return place_text(look->row, "name") ? look->row : NO_PLACE;
}

/*
 * A fast link under a working AQM loses a few all the time. `passed` may be missing. If it is a
 * count of packets `received`, it includes those that the host then dropped but not those that
 * the card did, and one counter has both kinds of drops.
 */
static enum verdict weigh_drops(struct look *look, double passed, bool received)
{
	double share = 100 * look->value / (look->value + passed);

	if (share < look->thresholds[SHARE])
		return VERDICT_CLEAR;
	struct place net = interface_of(look);

	if (net.slot != NONE)
		look->cause = link_trouble(look, net);
	look->severity = share >= 10 ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	if (!isnan(share) && received)
		look_say(look, N_(" (at least %.*f%% of its packets)"), NULL, share < 10, share);
	else if (!isnan(share))
		look_say(look, N_(" (%.*f%% of its packets)"), NULL, share < 10, share);
	return VERDICT_FOUND;
}

/* The row's figure that the drops are compared with. */
static double packets_passed(struct look *look, const char *figure)
{
	look_cite(look, look->row, figure);
	return place_number(look->row, figure);
}

static void say_qdisc_drops(struct look *look, const char *name)
{
	look_say(look, N_("%s drops %s packets/s in its qdisc"),
		 N_("%s dropped %s packets/s in its qdisc"), name, look_count(look, look->value));
	look_advise(look, N_("More is sent than the link or its shaper takes: see tc -s qdisc."));
}

static enum verdict judge_queue_drops(struct look *look)
{
	const char *name = place_text(look->row, "queue"), *count = look_count(look, look->value);

	if (!name)
		return VERDICT_UNKNOWN;
	if (2 * place_number(look->row, "drops.qdisc:rate") >= look->value)
		say_qdisc_drops(look, name);
	else
		look_say(look, N_("%s drops %s packets/s in the card or its driver"),
			 N_("%s dropped %s packets/s in the card or its driver"), name, count);
	return weigh_drops(look, packets_passed(look, "packets:rate"), queue_receives(look->row));
}

struct side {
	const char *net;
	bool rx;
};

static bool is_of_side(struct place queue, const void *context)
{
	const struct side *side = context;
	const char *net = place_text(queue, "net");

	return net && side->net && !strcmp(net, side->net) && queue_receives(queue) == side->rx;
}

/* A queue that counts the same drops, in that figure, is the better answer to where. */
static bool a_queue_explains(const struct look *look, bool rx, const char *figure)
{
	if (!link_is_ours(look->row))
		return false;
	struct side side = { place_text(look->row, "name"), rx };
	struct place queue = look_most(look, "queue", figure, is_of_side, &side);

	return 2 * place_number(queue, figure) >= look->value &&
	       place_number(queue, "drops:rate") >= look->thresholds[DROPS];
}

static enum verdict judge_side(struct look *look, bool rx)
{
	const char *name = link_name(look, look->row), *count = look_count(look, look->value);

	if (a_queue_explains(look, rx, "drops.driver:rate"))
		return VERDICT_CLEAR;
	if (rx)
		look_say(look, N_("%s drops %s packets/s on receiving"),
			 N_("%s dropped %s packets/s on receiving"), name, count);
	else
		look_say(look, N_("%s drops %s packets/s on sending"),
			 N_("%s dropped %s packets/s on sending"), name, count);
	return weigh_drops(look, packets_passed(look, rx ? "rx.packets:rate" : "tx.packets:rate"),
			   rx);
}

static enum verdict judge_rx_drops(struct look *look)
{
	return judge_side(look, true);
}

static enum verdict judge_tx_drops(struct look *look)
{
	return judge_side(look, false);
}

static enum verdict judge_qdisc(struct look *look)
{
	if (a_queue_explains(look, false, "drops.qdisc:rate"))
		return VERDICT_CLEAR;
	say_qdisc_drops(look, link_name(look, look->row));
	return weigh_drops(look, packets_passed(look, "tx.packets:rate"), false);
}

/* A policer drops here, but so does a firewall of BPF programs, which means to. */
static enum verdict judge_filter(struct look *look)
{
	look_say(look, N_("%s drops %s packets/s in its tc filters"),
		 N_("%s dropped %s packets/s in its tc filters"), link_name(look, look->row),
		 look_count(look, look->value));
	look_advise(look, N_("If that is not meant, see tc -s filter show dev %s ingress."),
		    look_name(look, look->row));
	enum verdict verdict = weigh_drops(look, packets_passed(look, "rx.packets:rate"), true);

	look->severity = look->severity == SEVERITY_CRITICAL ? SEVERITY_WARNING : SEVERITY_NOTICE;
	return verdict;
}

/* EC2 queues some of what is over its limits on bandwidth and packets, and counts both alike. */
static bool may_only_delay(const char *cause)
{
	return text_has_prefix(cause, (const char *[]){ "bw_", "pps_", NULL });
}

/* EC2's limits apply to both directions. The other statistics are of receiving. */
static double packets_beside(struct place net, const char *cause)
{
	double rx = place_number(net, "rx.packets:rate"), tx = place_number(net, "tx.packets:rate");

	return strstr(cause, "allowance") ? rx + tx : rx;
}

static enum verdict judge_card(struct look *look)
{
	const char *cause = place_text(look->row, "card.cause");
	const char *name = look_name(look, look->row), *count = look_count(look, look->value);

	if (!cause)
		return VERDICT_UNKNOWN;
	if (may_only_delay(cause))
		look_say(look, N_("%s drops or delays %s packets/s, counted as %s"),
			 N_("%s dropped or delayed %s packets/s, counted as %s"), name, count,
			 cause);
	else
		look_say(look, N_("%s drops %s packets/s, counted as %s"),
			 N_("%s dropped %s packets/s, counted as %s"), name, count, cause);
	return weigh_drops(look, packets_beside(look->row, cause), true);
}

static enum verdict judge_backlog(struct look *look)
{
	look_say(look, N_("CPU %.0f drops %s packets/s from its full backlog"),
		 N_("CPU %.0f dropped %s packets/s from its full backlog"),
		 place_number(look->row, "cpu"), look_count(look, look->value));
	look_advise(look,
		    N_("Spread the packets over more CPUs, or raise net.core.netdev_max_backlog."));
	return weigh_drops(look, packets_passed(look, "softnet.processed:rate"), false);
}

static const struct threshold thresholds[] = {
	[DROPS] = { "packet-drops", 10, THRESHOLD_NUMBER, N_("Packets dropped per second") },
	[SHARE] = { "packet-drops.share", 0.1, THRESHOLD_PERCENT,
		    N_("Percent of the packets that are dropped") },
};

static const struct trigger triggers[] = {
	{ .table = "net", .figure = "rx.drops:rate", .judge = judge_rx_drops, .devices = "net" },
	{ .table = "net", .figure = "tx.drops:rate", .judge = judge_tx_drops, .devices = "net" },
	{ .table = "net", .figure = "qdisc.drops:rate", .judge = judge_qdisc },
	{ .table = "net", .figure = "card.drops:rate", .judge = judge_card, .optional = true },
	{ .table = "queue",
	  .figure = "drops:rate",
	  .judge = judge_queue_drops,
	  .optional = true,
	  .inputs = "queue/packets" },
	{ .table = "net", .figure = "filter.drops:rate", .judge = judge_filter, .optional = true },
	{ .table = "cpu",
	  .figure = "softnet.dropped:rate",
	  .judge = judge_backlog,
	  .optional = true },
	OTHER_LINKS("rx.drops:rate", judge_rx_drops),
	OTHER_LINKS("tx.drops:rate", judge_tx_drops),
	OTHER_LINKS("qdisc.drops:rate", judge_qdisc),
	OTHER_LINKS("filter.drops:rate", judge_filter),
};

const struct rule rule_packet_drops = {
	.kind = "packet-drops",
	.advice = N_("Look at the interface's counters with ip -s -s link and ethtool -S."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.bursty = true,
	.blind_spot = links_say_if_sketchy,
};
