/* Attempts to connect are refused or get no answer, or a DNS server does not answer. */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/link.h"
#include "findings/rules/common/netns.h"
#include "findings/rules/common/owner.h"

/* Its thresholds. */
enum { RATE, CRITICAL, UNANSWERED };

/* From so many addresses on, it is the namespace that is in trouble. */
enum { MANY_TARGETS = 4 };

/* A failure that has not recurred by then was a mishap. */
#define RECURS (4.0 * NS_PER_SEC)
/* A service that is restarted may refuse for so long. */
#define RESTART (5.0 * NS_PER_SEC)

static bool is_dns(struct place target)
{
	return place_has(target, "proto", "udp");
}

/* Each attempt that is unanswered holds its program up for seconds, so fewer of those count. */
static bool is_failing(const struct look *look, struct place target)
{
	bool is_slow = is_dns(target) || place_has(target, "reason", "unanswered");

	return place_number(target, "waiting") > 0 ||
	       place_number(target, "failures") >= look->thresholds[is_slow ? UNANSWERED : RATE];
}

/* A program that connects to "localhost" tries ::1 first, and then 127.0.0.1. */
static bool may_fall_back(const struct look *look)
{
	const struct table *ports = store_table(look->store, "port");
	double number = place_number(look->row, "remote.port");

	if (!ports || is_dns(look->row) || !place_has(look->row, "peer", "::1"))
		return false;
	table_for_each(slot, ports) {
		struct place port = { ports, slot };

		if (place_has(port, "proto", "tcp") && place_has(port, "family", "ipv4") &&
		    place_number(port, "netns") == place_number(look->row, "netns") &&
		    (isnan(number) || place_number(port, "number") == number))
			return true;
	}
	return false;
}

/* Counts the failing targets of the row's namespace, and finds the worst. */
static size_t count_neighbours(const struct look *look, struct place *worst)
{
	size_t count = 0;

	*worst = look->row;
	table_for_each(slot, look->row.table) {
		struct place other = { look->row.table, slot };

		if (place_number(other, "netns") != place_number(look->row, "netns") ||
		    !is_failing(look, other))
			continue;
		count++;
		if (place_number(other, "trouble") > place_number(*worst, "trouble"))
			*worst = other;
	}
	return count;
}

static const char *address_of(struct look *look, struct place target)
{
	const char *peer = place_text(target, "peer");
	double port = place_number(target, "remote.port");

	if (isnan(port))
		return look_word(look, N_("%s (port unknown)"), peer);
	return look_word(look, strchr(peer, ':') ? "[%s]:%.0f" : "%s:%.0f", peer, port);
}

/* The process, its container, or both; or NULL. */
static const char *caller_of(struct look *look, struct place target)
{
	const char *comm = place_text(target, "comm"), *container = place_text(target, "container");
	const char *process = isnan(place_number(target, "pid")) ? comm : look_name(look, target);

	if (!container || !*container)
		return comm ? process : NULL;
	return comm ? look_word(look, N_("%s in %s"), process, container) : container;
}

static void say_who_and_where(struct look *look, struct place target)
{
	const char *caller = caller_of(look, target);
	const char *address = place_text(target, "peer")
				      ? address_of(look, target)
				      : look_word(look, N_("an unknown address"));

	if (is_dns(target) && caller)
		look_say(look, N_("%s gets no answer from the DNS server %s"),
			 N_("%s got no answer from the DNS server %s"), caller, address);
	else if (is_dns(target))
		look_say(look, N_("the DNS server %s does not answer"),
			 N_("the DNS server %s did not answer"), address);
	else if (caller)
		look_say(look, N_("%s cannot connect to %s"), N_("%s could not connect to %s"),
			 caller, address);
	else
		look_say(look, N_("connections to %s fail"), N_("connections to %s failed"),
			 address);
}

static void say_how(struct look *look, struct place target)
{
	double rate = place_number(target, "failures"), waiting = place_number(target, "waiting");
	int decimals = rate < 10;

	if (waiting > 0)
		look_say(look, N_(" (attempts that wait for an answer: %.0f)"),
			 N_(" (attempts that waited for an answer: %.0f)"), waiting);
	else if (place_has(target, "reason", "refused"))
		look_say(look, N_(": %.*f attempts a second are refused"),
			 N_(": %.*f attempts a second were refused"), decimals, rate);
	else if (place_has(target, "reason", "unreachable"))
		look_say(look, N_(": %.*f attempts a second find it unreachable"),
			 N_(": %.*f attempts a second found it unreachable"), decimals, rate);
	else if (place_has(target, "reason", "unanswered"))
		look_say(look, N_(": %.*f attempts a second time out"),
			 N_(": %.*f attempts a second timed out"), decimals, rate);
	else
		look_say(look, N_(": %.*f failures a second"), NULL, decimals, rate);
	look_cite(look, target, waiting > 0 ? "waiting" : "failures");
	look_cite(look, target, "reason");
}

static void advise(struct look *look, struct place target)
{
	if (is_dns(target))
		look_advise(look, N_("Check that DNS server and the way to it, or name another in "
				     "resolv.conf."));
	else if (place_has(target, "reason", "refused"))
		look_advise(look, N_("Start the service that should listen there, or correct the "
				     "address. A firewall can refuse too."));
	else if (isnan(place_number(target, "remote.port")))
		look_advise(look,
			    N_("Check that the service there is up. With BPF, which takes root, "
			       "drilltop also names the port and who tries."));
}

static const struct finding *overflow_at(const struct look *look, struct place target)
{
	const struct table *ports = store_table(look->store, "port");
	const char *kind = is_dns(target) ? "udp-drops" : "listen-overflow";

	if (!ports)
		return NULL;
	table_for_each(slot, ports) {
		struct place port = { ports, slot };

		if (place_number(port, "number") == place_number(target, "remote.port") &&
		    look_finding(look, kind, port))
			return look_finding(look, kind, port);
	}
	return NULL;
}

/* Whatever loses packets leaves attempts unanswered. A refusal is an answer. */
static const struct finding *find_cause(const struct look *look, struct place target,
					struct place namespace)
{
	const struct finding *table = look_finding(look, "conntrack-full", NO_PLACE);

	if (place_has(target, "reason", "refused"))
		return NULL;
	const struct finding *cause = overflow_at(look, target);

	if (!cause && table && table->severity == SEVERITY_CRITICAL)
		cause = table;
	if (!cause)
		cause = link_trouble_for(look, namespace);
	if (!cause && namespace.slot != NONE)
		cause = look_finding(look, "tcp-retransmits", netns_subject(look, namespace));
	/* A notice, as of a link that nothing depends on, explains no failure. */
	return cause && cause->severity > SEVERITY_NOTICE ? cause : NULL;
}

/* Failures that show in the first two intervals may have begun long before. */
static bool may_be_restart(const struct look *look, struct place target)
{
	double time = place_number(target, "time");

	if (place_number(target, "waiting") > 0 || place_has(target, "reason", "unanswered"))
		return false;
	return time < RESTART && (double)look->watched - time > 1.5 * (double)look->store->interval;
}

static enum severity severity_of(const struct look *look, struct place target)
{
	double trouble = place_number(target, "trouble");

	if (may_be_restart(look, target))
		return SEVERITY_NOTICE;
	if (trouble >= look->thresholds[CRITICAL])
		return SEVERITY_CRITICAL;
	if (place_number(target, "waiting") > 0 || trouble >= look->thresholds[RATE])
		return SEVERITY_WARNING;
	return place_number(target, "time") >= RECURS ? SEVERITY_WARNING : SEVERITY_NOTICE;
}

static enum verdict judge_target(struct look *look)
{
	struct place namespace = look_find(look, "netns", NULL, place_number(look->row, "netns"));
	struct place target;

	if (!is_failing(look, look->row) || may_fall_back(look))
		return VERDICT_CLEAR;
	size_t count = count_neighbours(look, &target);
	bool is_general = count >= MANY_TARGETS && namespace.slot != NONE;

	if (is_general)
		look->subject = netns_subject(look, namespace);
	else
		target = look->row;
	say_who_and_where(look, target);
	say_how(look, target);
	if (is_general)
		look_say(look, N_("; %zu other addresses fail too"),
			 N_("; %zu other addresses failed too"), count - 1);
	advise(look, target);
	look->severity = severity_of(look, target);
	look->culprit = look_find(look, "task", NULL, place_number(target, "pid"));
	look->cause = find_cause(look, target, namespace);
	look->lasted = (int64_t)place_number(target, "time");
	return VERDICT_FOUND;
}

/* The table is empty too where there is no counter to give a sign, and just after the first. */
static void say_if_blind(struct look *look)
{
	struct place system = look_first(look, "system");
	double rate = fmin(place_number(system, "tcp.failures:rate"),
			   place_number(system, "tcp.opens:rate"));

	if (isnan(place_number(system, "tcp.failures")))
		look_say(look, N_("the counters of TCP could not be read"), NULL);
	else if (rate >= look->thresholds[RATE] && look_first(look, "target").slot == NONE)
		look_say(look, N_("handshakes fail, but it takes another interval to see which"),
			 NULL);
	else
		sockets_say_if_sketchy(look);
}

static const struct threshold thresholds[] = {
	[RATE] = { "connect-failing", 2, THRESHOLD_NUMBER,
		   N_("Attempts to connect to one address that fail in a second") },
	[CRITICAL] = { "connect-failing.critical", 5, THRESHOLD_NUMBER,
		       N_("The number that fail in a second, or wait, from which it is critical") },
	[UNANSWERED] = { "connect-failing.unanswered", 0.2, THRESHOLD_NUMBER,
			 N_("Attempts that time out, or DNS queries that fail, in a second") },
};

static const struct trigger triggers[] = {
	{ .table = "target",
	  .figure = "trouble",
	  .judge = judge_target,
	  .partial = true,
	  .inputs = NETNS_INPUTS "target/container port/number system/tcp.failures" },
};

const struct rule rule_connect_failing = {
	.kind = "connect-failing",
	.advice =
		N_("Check that the host is up, and the route and the firewalls on the way to it."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.bursty = true,
	.blind_spot = say_if_blind,
};
