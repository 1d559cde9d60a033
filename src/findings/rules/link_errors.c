/* An interface receives damaged packets, or fails to send. */
#include "findings/rule.h"
#include "findings/rules/common/link.h"

/* Its thresholds. */
enum { ERRORS, SHARE };

enum { CRITICAL_SHARE = 10 };

/* A counter that may account for the errors, and what that means. */
struct reason {
	const char *figure, *words, *advice;
};

struct way {
	const char *packets, *now, *then;
	struct reason reasons[2];
};

static const struct way receiving = {
	"rx.packets:rate",
	N_("%s has %s errors/s on receiving (%.*f%% of its packets)"),
	N_("%s had %s errors/s on receiving (%.*f%% of its packets)"),
	{ { "rx.frame:rate", N_(", mostly bad checksums, lengths or framing"),
	    N_("Check the cable and the transceiver, and that both ends have the same MTU.") },
	  { "rx.fifo:rate", N_(", mostly overruns"),
	    N_("The card's packets are not taken in time: see its ring sizes with ethtool -g.") } },
};

static const struct way sending = {
	"tx.packets:rate",
	N_("%s has %s errors/s on sending (%.*f%% of its packets)"),
	N_("%s had %s errors/s on sending (%.*f%% of its packets)"),
	{ { "tx.carrier:rate", N_(", mostly for want of a carrier or a route"),
	    N_("Check the cable and the duplex setting; for a tunnel, the route to its far end.") },
	  { "tx.fifo:rate", N_(", mostly underruns"), NULL } },
};

static void say_reason(struct look *look, const struct way *way)
{
	for (size_t i = 0; i < COUNT_OF(way->reasons); i++) {
		const struct reason *reason = &way->reasons[i];

		if (!(2 * place_number(look->row, reason->figure) > look->value))
			continue;
		look_say(look, reason->words, NULL);
		look_cite(look, look->row, reason->figure);
		if (reason->advice)
			look_advise(look, reason->advice);
		return;
	}
}

static bool is_port_of(struct place net, const void *bond)
{
	const struct place *upper = bond;

	return place_number(net, "bonded") > 0 &&
	       place_has(net, "upper", place_text(*upper, "name")) && link_is_beside(net, *upper);
}

/* A bond adds up the counters of its ports, and the port is the better answer to where. */
static bool a_port_explains(const struct look *look)
{
	struct place port = look_most(look, look->row.table->def->spec.name, look->figure,
				      is_port_of, &look->row);

	return place_number(port, look->figure) >= look->thresholds[ERRORS];
}

static enum verdict judge_way(struct look *look, const struct way *way)
{
	double share = 100 * look->value / (look->value + place_number(look->row, way->packets));

	if (isnan(share))
		return VERDICT_UNKNOWN;
	if (share < look->thresholds[SHARE] || a_port_explains(look))
		return VERDICT_CLEAR;
	const struct finding *down = look_finding(look, "link-down", look->row);

	if (down && down->severity > SEVERITY_NOTICE)
		look->cause = down;
	if (share >= CRITICAL_SHARE)
		look->severity = SEVERITY_CRITICAL;
	look_say(look, way->now, way->then, link_name(look, look->row),
		 look_count(look, look->value), share < 10, share);
	look_cite(look, look->row, way->packets);
	say_reason(look, way);
	return VERDICT_FOUND;
}

static enum verdict judge_receiving(struct look *look)
{
	return judge_way(look, &receiving);
}

static enum verdict judge_sending(struct look *look)
{
	return judge_way(look, &sending);
}

static const struct threshold thresholds[] = {
	[ERRORS] = { "link-errors", 1, THRESHOLD_NUMBER, N_("Errors of an interface per second") },
	[SHARE] = { "link-errors.share", 0.1, THRESHOLD_PERCENT,
		    N_("Percent of the packets that have errors") },
};

static const struct trigger triggers[] = {
	{ .table = "net", .figure = "rx.errors:rate", .judge = judge_receiving, .devices = "net" },
	{ .table = "net", .figure = "tx.errors:rate", .judge = judge_sending, .devices = "net" },
	/* Some drivers, such as virtio_net, leave these out of their errors. */
	{ .table = "net", .figure = "rx.frame:rate", .judge = judge_receiving, .optional = true },
	OTHER_LINKS("rx.errors:rate", judge_receiving),
	OTHER_LINKS("tx.errors:rate", judge_sending),
	OTHER_LINKS("rx.frame:rate", judge_receiving),
};

const struct rule rule_link_errors = {
	.kind = "link-errors",
	.advice = N_("Look at the interface's counters with ip -s -s link and ethtool -S."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.bursty = true,
};
