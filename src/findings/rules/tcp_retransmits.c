/* TCP has to send much again, because the path loses it. */
#include "findings/rule.h"
#include "findings/rules/common/link.h"
#include "findings/rules/common/netns.h"
#include "findings/rules/common/owner.h"

#define WINDOW (10 * NS_PER_SEC)

/* Its thresholds. */
enum { SHARE, SEGMENTS };

enum { CRITICAL_SHARE = 10, WINDOWS = 16 };

/* A peer that vanishes is sent some seven segments again, which is all that a quiet host sends. */
enum { CRITICAL_SEGMENTS = 50 };

/* A few retransmits are a large share of a quiet second, so each namespace's are added up. */
struct window {
	double netns;
	int64_t began;     /* 0 in a free one */
	int64_t lossy_for; /* the intervals in it that had loss */
	int64_t added_at;
	double lost;
	double sent_before; /* the namespace's total when it began */
};

struct memory {
	struct window windows[WINDOWS];
};

static double known(double number)
{
	return isnan(number) ? 0 : number;
}

/* Neither a handshake that nobody answers is loss, nor a segment that was only late. */
static double lost_of(struct place namespace)
{
	return place_number(namespace, "tcp.retransmits:delta") -
	       place_number(namespace, "tcp.retransmits.syn:delta") -
	       known(place_number(namespace, "tcp.retransmits.needless:delta"));
}

static struct window *window_of(const struct look *look)
{
	struct window *windows = ((struct memory *)look->memory)->windows, *chosen = windows;
	double netns = place_number(look->row, "netns");

	for (int i = 0; i < WINDOWS; i++) {
		if (windows[i].netns == netns && windows[i].began &&
		    look->clock - windows[i].began < WINDOW)
			return &windows[i];
		if (windows[i].began < chosen->began)
			chosen = &windows[i];
	}
	*chosen = (struct window){ netns, MAX(look->clock, 1),
				   .sent_before = place_number(look->row, "tcp.segments") -
						  place_number(look->row, "tcp.segments:delta") };
	return chosen;
}

/* A row may be judged twice in a frame. */
static void add_loss(struct window *window, const struct look *look, double lost)
{
	if (window->lossy_for && window->added_at == look->clock)
		return;
	window->added_at = look->clock;
	window->lost += lost;
	window->lossy_for += look->store->interval;
}

static void say_flow(struct look *look, struct place flow, bool is_first)
{
	const char *peer = place_text(flow, "peer");
	double port = place_number(flow, "port");
	bool is_incoming = place_number(flow, "incoming") == 1;
	struct place process = flow_blame(look, flow);

	look_say(look, is_first ? ": " : "; ", NULL);
	if (peer && is_incoming)
		look_say(look, N_("to %s from port %.0f"), NULL, peer, port);
	else if (peer)
		look_say(look, N_("to %s"), NULL, flow_end(look, flow, "peer"));
	else if (is_incoming)
		look_say(look, N_("to many peers from port %.0f"), NULL, port);
	else
		look_say(look, N_("to port %.0f of many peers"), NULL, port);
	if (process.slot != NONE)
		look_say(look, N_(", by %s"), NULL, look_name(look, process));
	look_cite(look, flow, "share.pct");
}

/* A full accept queue drops what its clients send before they are accepted. */
static const struct finding *overflow_behind(const struct look *look, struct place flow)
{
	const struct table *ports = store_table(look->store, "port");
	const struct finding *found = look_finding(look, "listen-overflow", NO_PLACE);

	if (!found || !ports || flow.slot == NONE)
		return found;
	table_for_each(slot, ports) {
		struct place port = { ports, slot };

		if (place_number(port, "number") == place_number(flow, "port") &&
		    (found = look_finding(look, "listen-overflow", port)))
			return found;
	}
	return NULL;
}

static const struct finding *find_cause(const struct look *look, struct place flow)
{
	const struct finding *table = look_finding(look, "conntrack-full", NO_PLACE);
	const struct finding *cause = table && table->severity == SEVERITY_CRITICAL ? table : NULL;

	if (!cause && look_most(look, "netns", "tcp.drops.buffer:rate", NULL, NULL).slot != NONE)
		cause = look_finding(look, "ports-exhausted", look_first(look, "system"));
	if (!cause)
		cause = overflow_behind(look, flow);
	return cause ? cause : link_trouble_for(look, owner_namespace(look, look->row));
}

static void say_namespace(struct look *look, const struct flows_named *flows)
{
	const char *name = netns_name(look, look->row),
		   *count = look_count(look, place_number(look->row, "tcp.retransmits:rate"));
	double share = look->value;

	if (name)
		look_say(look, N_("TCP in %s sends %.*f%% of its segments again (%s/s)"),
			 N_("TCP in %s sent %.*f%% of its segments again (%s/s)"), name, share < 10,
			 share, count);
	else
		look_say(look, N_("TCP sends %.*f%% of its segments again (%s/s)"),
			 N_("TCP sent %.*f%% of its segments again (%s/s)"), share < 10, share,
			 count);
	look_cite(look, look->row, "tcp.retransmits:rate");
	look_cite(look, look->row, "tcp.segments:rate");
	for (size_t i = 0; i < flows->count; i++)
		say_flow(look, flows->first[i], !i);
}

/* Who has the loss is known an interval later, and the sentence of the worst one should say it. */
static bool awaits_flows(const struct look *look, const struct window *window)
{
	int64_t interval = look->store->interval;

	return window->lossy_for == interval && look->watched > interval && interval < WINDOW / 4;
}

static enum verdict judge_namespace(struct look *look)
{
	double lost = lost_of(look->row);

	if (isnan(lost))
		return VERDICT_UNKNOWN;
	if (lost <= 0 || look->value * lost / place_number(look->row, "tcp.retransmits:delta") <
				 look->thresholds[SHARE])
		return VERDICT_CLEAR;
	struct window *window = window_of(look);
	struct flows_named flows = netns_flows(look, look->row, "loss");

	add_loss(window, look, lost);
	look->subject = netns_subject(look, look->row);
	double all_sent =
		place_number(look->row, "tcp.segments") - window->sent_before + window->lost;
	double share = 100 * window->lost / all_sent;
	bool is_much =
		window->lost >= look->thresholds[SEGMENTS] && share >= look->thresholds[SHARE];

	if (!look_open_finding(look) && (!is_much || (!flows.count && awaits_flows(look, window))))
		return VERDICT_CLEAR;
	if (is_much && share >= CRITICAL_SHARE && window->lost >= CRITICAL_SEGMENTS)
		look->severity = SEVERITY_CRITICAL;
	look->lasted = window->lossy_for;
	say_namespace(look, &flows);
	look->cause = find_cause(look, flows.first[0]);
	return VERDICT_FOUND;
}

/*
 * Loss towards one server, among much that is healthy. A server's own clients are not judged so,
 * since one of them always has a bad line.
 */
static enum verdict judge_flow(struct look *look)
{
	struct place flow = look->row, namespace = owner_namespace(look, flow);
	double rate = place_number(flow, "retransmits"), share = look->value;
	double least = look->thresholds[SEGMENTS];

	/* The row may be some seconds old, so the namespace must still have the loss. */
	if (!(rate >= least &&
	      lost_of(namespace) >= least * (double)look->store->interval / NS_PER_SEC))
		return VERDICT_CLEAR;
	const char *name = netns_name(look, namespace), *peer = flow_end(look, flow, "peer");
	struct place process = flow_blame(look, flow);

	if (!peer)
		return VERDICT_CLEAR;
	look->subject = netns_subject(look, namespace);
	look_say(look, N_("%.*f%% of the segments to %s are sent again (%s/s)"),
		 N_("%.*f%% of the segments to %s were sent again (%s/s)"), share < 10, share, peer,
		 look_count(look, rate));
	if (process.slot != NONE)
		look_say(look, N_(", by %s"), NULL, look_name(look, process));
	if (name)
		look_say(look, N_(" in %s"), NULL, name);
	look_cite(look, flow, "retransmits");
	look->cause = find_cause(look, flow);
	return VERDICT_FOUND;
}

static void say_if_uncounted(struct look *look)
{
	netns_say_if_uncounted(look, "tcp.retransmits");
}

static const struct threshold thresholds[] = {
	[SHARE] = { "tcp-retransmits", 2, THRESHOLD_PERCENT,
		    N_("Percent of the segments that are sent again") },
	[SEGMENTS] = { "tcp-retransmits.segments", 10, THRESHOLD_NUMBER,
		       N_("How many that must be within 10 seconds; for one peer, in a second") },
};

static const struct trigger triggers[] = {
	{ .table = "netns",
	  .figure = "tcp.retransmits.pct",
	  .judge = judge_namespace,
	  .inputs = NETNS_INPUTS "netns/tcp.retransmits.syn port/number socket/retransmits" },
	{ .table = "flow", .figure = "retransmits.pct", .judge = judge_flow, .optional = true },
};

const struct rule rule_tcp_retransmits = {
	.kind = "tcp-retransmits",
	.advice = N_(
		"Trace the path to that peer with mtr, and look at the firewalls and links on it."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.bursty = true,
	.memory_size = sizeof(struct memory),
	.blind_spot = say_if_uncounted,
};
