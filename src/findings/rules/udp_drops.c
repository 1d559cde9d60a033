/* Datagrams are lost because a socket's buffer is full. */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/netns.h"
#include "findings/rules/common/owner.h"

/* Its thresholds. */
enum { DROPS, CRITICAL };

static bool is_udp(struct place row)
{
	const char *proto = place_text(row, "proto");

	return proto && !strcmp(proto, "udp");
}

/*
 * A socket also counts datagrams with a wrong checksum, and those that its filter refuses. Its
 * namespace tells them apart, but not by socket.
 */
static bool has_overflowed(const struct look *look)
{
	struct place namespace = owner_namespace(look, look->row);
	double overflows = place_number(namespace, "udp.drops.buffer:rate");
	double buffer = place_number(look->row, "rx.buffer");

	if (!(overflows >= look->thresholds[DROPS] / 2))
		return false;
	if (place_number(look->row, "rx.queue") > (isnan(buffer) ? 0 : buffer / 2))
		return true;
	return overflows >= look->value / 2 &&
	       overflows >= 0.9 * place_number(namespace, "udp.drops:rate");
}

static enum verdict judge_drops(struct look *look)
{
	bool is_port = !strcmp(look->row.table->def->spec.name, "port");
	double buffer = place_number(look->row, "rx.buffer");

	/* While every socket has a row, so has each of a port's. */
	if (!is_udp(look->row) || !(is_port || place_number(look->row, "remote.port") > 0))
		return VERDICT_CLEAR;
	if (!has_overflowed(look))
		return VERDICT_CLEAR;
	look_say(look,
		 N_("%s loses %s datagrams per second on UDP port %.0f, whose buffer is full"),
		 N_("%s lost %s datagrams per second on UDP port %.0f, whose buffer was full"),
		 owner_name(look, look->row), look_count(look, look->value),
		 place_number(look->row, is_port ? "number" : "local.port"));
	if (!isnan(buffer))
		look_say(look, " (%s)", NULL, look_bytes(look, buffer));
	look_cite(look, look->row, "rx.buffer");
	look_cite(look, owner_namespace(look, look->row), "udp.drops.buffer:rate");
	if (look->value >= look->thresholds[CRITICAL])
		look->severity = SEVERITY_CRITICAL;
	look->culprit = owner_process(look, look->row);
	look->cause = owner_standstill(look, look->row);
	return VERDICT_FOUND;
}

/* A row that is new has no rate yet. */
static bool may_explain(const struct look *look, struct place row)
{
	double rate = place_number(row, "drops:rate");

	if (!is_udp(row) || place_number(row, "netns") != place_number(look->row, "netns"))
		return false;
	return (isnan(rate) ? place_number(row, "drops") : rate) >= look->thresholds[DROPS] / 2;
}

static bool is_explained_in(const struct look *look, const char *name)
{
	const struct table *table = store_table(look->store, name);

	if (!table)
		return false;
	table_for_each(slot, table)
		if (may_explain(look, (struct place){ table, slot }))
			return true;
	return false;
}

/* Many sockets may lose a few each, and those that live for less than an interval have no row. */
static enum verdict judge_namespace(struct look *look)
{
	if (is_explained_in(look, "port") || is_explained_in(look, "socket"))
		return VERDICT_CLEAR;
	look->subject = netns_subject(look, look->row);
	look_say(look, N_("UDP sockets in %s lose %s datagrams per second to full buffers"),
		 N_("UDP sockets in %s lost %s datagrams per second to full buffers"),
		 owner_namespace_name(look, look->row), look_count(look, look->value));
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[DROPS] = { "udp-drops", 5, THRESHOLD_NUMBER,
		    N_("Datagrams that meet a full buffer, per second") },
	[CRITICAL] = { "udp-drops.critical", 100, THRESHOLD_NUMBER,
		       N_("The rate from which it is critical") },
};

static const struct trigger triggers[] = {
	{ .table = "port",
	  .figure = "drops:rate",
	  .judge = judge_drops,
	  .optional = true,
	  .inputs = OWNER_INPUTS("port") },
	{ .table = "socket",
	  .figure = "drops:rate",
	  .judge = judge_drops,
	  .optional = true,
	  .busy_rows_only = true,
	  .inputs = OWNER_INPUTS("socket") },
	{ .table = "netns", .figure = "udp.drops.buffer:rate", .judge = judge_namespace },
};

const struct rule rule_udp_drops = {
	.kind = "udp-drops",
	.advice =
		N_("Find out why the program reads too slowly. If only bursts are lost, raise its "
		   "SO_RCVBUF, and net.core.rmem_max."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.bursty = true,
	.blind_spot = sockets_say_if_unlisted,
};
