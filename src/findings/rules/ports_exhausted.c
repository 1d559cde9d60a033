/* Connections to one peer use up the local ports, or TCP runs out of memory. */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/netns.h"
#include "findings/rules/common/owner.h"

static enum verdict judge_ports(struct look *look)
{
	struct place flow = look->row, namespace = owner_namespace(look, flow);
	double ports = place_number(flow, "ports"), limit = place_number(flow, "ports.limit");
	double closed = place_number(flow, "ports.time_wait");
	const char *peer = flow_end(look, flow, "peer");

	if (namespace.slot == NONE || !peer)
		return VERDICT_UNKNOWN;
	/* Of several peers, the one with the most is named. */
	if (place_number(netns_flows(look, namespace, "ports").first[0], "ports") > ports)
		return VERDICT_CLEAR;
	struct place process = flow_blame(look, flow);
	const char *name = netns_name(look, namespace);

	look->subject = netns_subject(look, namespace);
	if (ports >= limit)
		look->severity = SEVERITY_CRITICAL;
	look_say(look, N_("connections to %s take up %.0f of %.0f local ports"),
		 N_("connections to %s took up %.0f of %.0f local ports"), peer, ports, limit);
	if (name)
		look_say(look, N_(" in %s"), NULL, name);
	if (closed > 0)
		look_say(look, N_(" (%.0f in time-wait)"), NULL, closed);
	if (process.slot != NONE)
		look_say(look, N_("; %s makes them"), N_("; %s made them"),
			 look_name(look, process));
	look_cite(look, flow, "ports");
	look_cite(look, flow, "ports.limit");
	look_cite(look, flow, "ports.time_wait");
	if (2 * closed > ports)
		look_advise(
			look,
			N_("Have the program reuse its connections. Until then, set net.ipv4.tcp_tw_reuse to 1."));
	return VERDICT_FOUND;
}

static double memory_of(struct place socket)
{
	const char *protocol = place_text(socket, "proto");
	double memory = place_number(socket, "rx.memory") + place_number(socket, "tx.memory");

	if (!protocol || strcmp(protocol, "tcp") != 0)
		return 0;
	return isnan(memory) ? place_number(socket, "rx.queue") + place_number(socket, "tx.queue")
			     : memory;
}

/* Only the fullest sockets have rows. */
static void say_fullest_socket(struct look *look)
{
	const struct table *sockets = store_table(look->store, "socket");
	struct place fullest = NO_PLACE;
	double most = 0;

	if (!sockets)
		return;
	table_for_each(slot, sockets) {
		double memory = memory_of((struct place){ sockets, slot });

		if (memory > most) {
			most = memory;
			fullest = (struct place){ sockets, slot };
		}
	}
	if (fullest.slot == NONE)
		return;
	look->culprit = owner_process(look, fullest);
	look_say(look, N_("; the fullest socket, with %s, is of %s"),
		 N_("; the fullest socket, with %s, was of %s"), look_bytes(look, most),
		 owner_name(look, fullest));
	look_cite(look, fullest, "rx.memory");
	look_cite(look, fullest, "tx.memory");
}

static enum verdict judge_memory(struct look *look)
{
	struct place dropper = look_most(look, "netns", "tcp.drops.buffer:rate", NULL, NULL);

	if (look->value >= 100 || dropper.slot != NONE)
		look->severity = SEVERITY_CRITICAL;
	look_say(look, N_("the buffers of TCP hold %s (tcp_mem allows %s)"),
		 N_("the buffers of TCP held %s (tcp_mem allowed %s)"),
		 look_bytes(look, place_number(look->row, "tcp.memory")),
		 look_bytes(look, place_number(look->row, "tcp.memory.limit")));
	look_cite(look, look->row, "tcp.memory");
	look_cite(look, look->row, "tcp.memory.limit");
	look_cite(look, dropper, "tcp.drops.buffer:rate");
	say_fullest_socket(look);
	look_advise(
		look,
		N_("Sort the Sockets pane by RXQ and TXQ to see whose data waits, or raise net.ipv4.tcp_mem."));
	return VERDICT_FOUND;
}

/* Without privilege, another namespace's range of ports is known only if it is the usual one. */
static void say_if_unseen(struct look *look)
{
	size_t denied = netns_count_denied(look, "ports.range");

	if (netns_say_if_uncounted(look, "tcp.established"))
		return;
	if (denied)
		look_say(look, N_("network namespaces whose range of ports may not be read: %zu"),
			 NULL, denied);
	else
		sockets_say_if_unlisted(look);
}

static const struct threshold thresholds[] = {
	{ "ports-exhausted", 90, THRESHOLD_PERCENT,
	  N_("Percent of the local ports in use towards one peer, or of the memory of TCP") },
};

static const struct trigger triggers[] = {
	{ .table = "flow",
	  .figure = "ports.pct",
	  .judge = judge_ports,
	  .inputs = NETNS_INPUTS "netns/ports.range" },
	{ .table = "system",
	  .figure = "tcp.memory.pct",
	  .judge = judge_memory,
	  .optional = true,
	  .inputs = OWNER_INPUTS("socket") " socket/rx.memory netns/tcp.drops.buffer" },
};

const struct rule rule_ports_exhausted = {
	.kind = "ports-exhausted",
	.advice = N_(
		"Look for connections that are never closed. If they are needed, widen net.ipv4.ip_local_port_range."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.standing = true,
	.blind_spot = say_if_unseen,
};
