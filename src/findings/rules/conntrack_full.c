/* The firewall has no room to track more flows in a network namespace. */
#include "findings/rule.h"
#include "findings/rules/common/netns.h"

static void say_flow(struct look *look, struct place flow)
{
	const char *source = place_text(flow, "peer"), *target = flow_end(look, flow, "target");
	const char *protocol = place_text(flow, "proto");
	struct place process = flow_blame(look, flow);

	look_say(look, N_("; %.0f%% are %s"), N_("; %.0f%% were %s"),
		 place_number(flow, "share.pct"), protocol ? protocol : "?");
	if (source)
		look_say(look, N_(" from %s"), NULL, source);
	if (target)
		look_say(look, N_(" to %s"), NULL, target);
	if (process.slot != NONE)
		look_say(look, N_(", of %s"), NULL, look_name(look, process));
	look_cite(look, flow, "share.pct");
}

static enum verdict judge_table(struct look *look)
{
	double entries = place_number(look->row, "conntrack");
	double limit = place_number(look->row, "conntrack.limit");
	double drops = place_number(look->row, "conntrack.drops:rate");
	bool is_full = entries >= limit || place_number(look->row, "conntrack.evictions:rate") > 0;
	const char *name = netns_name(look, look->row);
	struct flows_named flows = netns_flows(look, look->row, "conntrack");

	look->subject = netns_subject(look, look->row);
	if (name)
		look_say(look, N_("the conntrack table of %s has %.0f flows (limit %.0f)"),
			 N_("the conntrack table of %s had %.0f flows (limit %.0f)"), name, entries,
			 limit);
	else
		look_say(look, N_("the conntrack table has %.0f flows (limit %.0f)"),
			 N_("the conntrack table had %.0f flows (limit %.0f)"), entries, limit);
	look_cite(look, look->row, "conntrack");
	look_cite(look, look->row, "conntrack.limit");
	if (is_full || drops > 0)
		look->severity = SEVERITY_CRITICAL;
	if (drops > 0) {
		look_say(look, N_(" and drops %s packets/s"), N_(" and dropped %s packets/s"),
			 look_count(look, drops));
		look_cite(look, look->row, "conntrack.drops:rate");
	}
	if (flows.count)
		say_flow(look, flows.first[0]);
	return VERDICT_FOUND;
}

/* A kernel that tracks nothing has no table to fill, but samples without any counters hide it. */
static void say_if_uncounted(struct look *look)
{
	size_t denied = netns_count_denied(look, "conntrack");

	if (!netns_say_if_uncounted(look, "conntrack") && denied)
		look_say(look, N_("network namespaces whose conntrack table may not be read: %zu"),
			 NULL, denied);
}

static const struct threshold thresholds[] = {
	{ "conntrack-full", 90, THRESHOLD_PERCENT, N_("Percent of the conntrack table in use") },
};

static const struct trigger triggers[] = {
	{ .table = "netns",
	  .figure = "conntrack.pct",
	  .judge = judge_table,
	  .optional = true,
	  .inputs = NETNS_INPUTS "netns/conntrack.drops" },
};

const struct rule rule_conntrack_full = {
	.kind = "conntrack-full",
	.advice = N_(
		"Raise net.netfilter.nf_conntrack_max, or shorten its timeouts. conntrack -L lists the flows."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.standing = true,
	.blind_spot = say_if_uncounted,
};
