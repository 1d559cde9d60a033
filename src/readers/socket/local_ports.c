/*
 * The local ports that connections to one peer take up. Each needs a port of its own, and keeps it
 * through time-wait. A dump follows only when enough connections were opened to fill the range.
 */
#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include "base/scan.h"
#include "readers/socket/flows.h"
#include "readers/socket/suspicion.h"

#define RANGE_SETTING "ipv4/ip_local_port_range"
#define RESERVED_SETTING "ipv4/ip_local_reserved_ports"
#define REUSE_SETTING "ipv4/tcp_tw_reuse"

/* A peer that takes up a smaller share of the ports gets no row. */
enum { LEAST_PCT = 70 };
/* So few sockets exhaust no range that anyone would set. */
enum { FEW_SOCKETS = 8 };
enum reuse { REUSE_NEVER, REUSE_ALWAYS, REUSE_ON_LOOPBACK };

struct settings {
	uint64_t first, last, reuse;
	uint64_t size;   /* the ports of the range that are not reserved */
	bool is_assumed; /* they may not be read, and these are a new namespace's */
};

static const struct settings usual_settings = { 32768, 60999, REUSE_ON_LOOPBACK, 28232, true };

struct local_ports {
	uint64_t serial; /* of the namespace */
	struct settings settings;
	int64_t settings_at;
	/* At the last dump: the ports of the peer with the most, and the namespace's counters. */
	uint64_t most, opens, connections, time_waits;
	bool has_rows;
};

struct survey {
	struct settings settings;
	struct port_set unusable; /* reserved, or listened on */
	struct flow_tally tally;
	uint64_t inside, outside; /* connections that this end made, by their ports and the range */
};

static void take_reserved(const char *list, struct port_set *reserved)
{
	for (uint64_t first, last; scan_range(&list, &first, &last);)
		for (uint64_t port = first; port <= MIN(last, UINT16_MAX); port++)
			port_set_add(reserved, (uint16_t)port);
}

static uint64_t count_usable(const struct settings *settings, const struct port_set *unusable)
{
	uint64_t count = 0;

	for (uint64_t port = settings->first; port <= settings->last; port++)
		count += !port_set_has(unusable, (uint16_t)port);
	return count;
}

/* Returns ETIMEDOUT if one of them came late, and then leaves `out` as it was. */
static int read_settings(const struct search *search, struct settings *out,
			 struct port_set *reserved)
{
	struct net_namespace *namespace = search->namespace;
	struct buf *text = &search->pass->text;
	uint64_t range[2];
	int problem = namespace_read_setting(namespace, RANGE_SETTING, text);

	if (problem == ETIMEDOUT)
		return problem;
	if (problem || scan_uints(&(char *){ text->data }, range, 2) != 2 ||
	    range[1] > UINT16_MAX) {
		*out = usual_settings;
		return 0;
	}
	struct settings settings = { .first = range[0], .last = range[1] };

	/* A setting that a tree lacks is empty. */
	if (namespace_read_setting(namespace, REUSE_SETTING, text) == ETIMEDOUT)
		return ETIMEDOUT;
	scan_uint(&(char *){ text->data }, &settings.reuse);
	if (namespace_read_setting(namespace, RESERVED_SETTING, text) == ETIMEDOUT)
		return ETIMEDOUT;
	take_reserved(text->data, reserved);
	settings.size = count_usable(&settings, reserved);
	*out = settings;
	return 0;
}

static bool is_loopback(const struct socket_end *end)
{
	static const uint8_t ipv6[16] = { [15] = 1 };

	return socket_end_is_ipv4(end) ? end->address[12] == IN_LOOPBACKNET
				       : !memcmp(end->address, ipv6, sizeof(ipv6));
}

/* A new connection may then take the port of one that has been in time-wait for a second. */
static bool reuses_ports(const struct settings *settings, const struct socket_info *socket)
{
	if (settings->reuse == REUSE_ON_LOOPBACK)
		return is_loopback(&socket->local) || is_loopback(&socket->remote);
	return settings->reuse == REUSE_ALWAYS;
}

static void take_socket(void *context, const struct socket_info *socket)
{
	struct survey *survey = context;
	const struct settings *settings = &survey->settings;
	uint16_t port = socket->local.port;
	bool has_closed = socket->state == SOCKET_TIME_WAIT;

	if (port_set_has(&survey->unusable, port) || (has_closed && reuses_ports(settings, socket)))
		return;
	if (port < settings->first || port > settings->last) {
		survey->outside++;
		return;
	}
	struct flow_key key = { .port = socket->remote.port, .protocol = IPPROTO_TCP };

	survey->inside++;
	/* Each local address has the whole range to itself. */
	memcpy(key.target, socket->local.address, sizeof(key.target));
	memcpy(key.peer, socket->remote.address, sizeof(key.peer));
	struct flow *flow = flow_tally_find(&survey->tally, &key);

	if (!flow)
		return;
	flow->weight++;
	flow->time_waits += has_closed;
	flow_add_witness(flow, socket);
}

/* No other range would hold so many connections with next to none outside this one. */
static bool is_range_known(const struct survey *survey)
{
	return !survey->settings.is_assumed || survey->outside <= survey->inside / 1000;
}

static void put_flows(struct survey *survey, const struct search *search)
{
	struct local_ports *state = search->state;
	struct flow_tally *tally = &survey->tally;
	uint64_t usable = count_usable(&survey->settings, &survey->unusable);

	flow_tally_keep_heaviest(tally, 1);
	state->most = tally->all.count ? tally->all.at[0].weight : 0;
	flow_tally_keep_heaviest(tally,
				 is_range_known(survey) ? usable * LEAST_PCT / 100 : MISSING);
	for (size_t i = 0; i < tally->all.count; i++)
		tally->all.at[i].whole = usable;
	state->has_rows = tally->all.count;
	flows_replace(search, FLOW_PORTS, tally);
}

static int survey_ports(const struct search *search)
{
	static const struct socket_query query = { SOCKET_TCP,
						   SOCKET_ANY_STATE & ~(SOCKET_IN(SOCKET_LISTEN) |
									SOCKET_IN(SOCKET_SYN_RECV) |
									SOCKET_IN(SOCKET_CLOSE)),
						   .without_tcp_info = true };
	struct local_ports *state = search->state;
	const uint64_t *now = search->counters->now;
	struct survey survey = { 0 };
	int problem = read_settings(search, &state->settings, &survey.unusable);

	survey.settings = state->settings;
	if (!problem)
		problem = port_set_add_listeners(&survey.unusable, search->namespace);
	if (!problem)
		problem = socket_dump(search->namespace, &query, take_socket, &survey);
	if (!problem) {
		put_flows(&survey, search);
		state->opens = now[TCP_OPENS];
		state->connections = now[TCP_CONNECTIONS];
		state->time_waits = now[TCP_TIME_WAITS];
	}
	flow_tally_free(&survey.tally);
	return problem;
}

/* No peer can have more ports than this. The count of sockets is the whole machine's. */
static uint64_t most_possible(const struct counters *counters)
{
	const uint64_t *now = counters->now;

	if (now[TCP_OPENS] == MISSING || now[TCP_SOCKETS] == MISSING ||
	    now[TCP_TIME_WAITS] == MISSING)
		return 0;
	return MIN(now[TCP_OPENS], now[TCP_SOCKETS] + now[TCP_TIME_WAITS]);
}

static bool needs_dump(const struct local_ports *state, const struct counters *counters)
{
	const uint64_t *now = counters->now;
	uint64_t opened = now[TCP_OPENS] - MIN(state->opens, now[TCP_OPENS]);

	if (state->has_rows)
		return opened || now[TCP_CONNECTIONS] != state->connections ||
		       now[TCP_TIME_WAITS] != state->time_waits;
	return MIN(most_possible(counters), state->most + opened) >=
	       state->settings.size * LEAST_PCT / 100;
}

static int run(struct search *search)
{
	struct local_ports *state = search->state;
	bool has_new_settings = false;
	int problem = 0;

	state->serial = search->namespace->serial;
	if (!state->settings_at || search->now - state->settings_at > FRESH_LIMIT / 2) {
		struct settings before = state->settings;

		problem = read_settings(search, &state->settings, &(struct port_set){ 0 });
		if (problem)
			return problem;
		state->settings_at = search->now;
		has_new_settings = state->settings.size != before.size ||
				   state->settings.reuse != before.reuse;
	}
	if (has_new_settings)
		state->opens = state->most = 0;
	if (needs_dump(state, search->counters))
		problem = survey_ports(search);
	flows_put_range(search, state->settings.is_assumed ? MISSING : state->settings.size);
	search->goes_on = state->has_rows;
	return problem;
}

static bool has_opened(const struct counters *counters)
{
	return counter_rose(counters, TCP_OPENS) && most_possible(counters) >= FEW_SOCKETS;
}

static uint64_t opens(const struct counters *counters)
{
	return most_possible(counters) >= FEW_SOCKETS ? counters->now[TCP_OPENS] : 0;
}

static void release(void *state, struct socket_pass *pass)
{
	flows_drop(pass, ((struct local_ports *)state)->serial, FLOW_PORTS);
}

static void capture_settings(struct capture *capture, struct net_namespace *namespace)
{
	namespace_capture_setting(capture, namespace, RANGE_SETTING);
	namespace_capture_setting(capture, namespace, RESERVED_SETTING);
	namespace_capture_setting(capture, namespace, REUSE_SETTING);
}

void local_ports_capture(struct capture *capture)
{
	namespaces_each_captured(capture, capture_settings);
}

const struct suspicion local_ports_suspicion = {
	.is_raised = has_opened,
	.trace = opens,
	.run = run,
	.state_size = sizeof(struct local_ports),
	.release = release,
};
