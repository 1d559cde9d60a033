/*
 * A port's connections and bytes. They take a dump of all connections, so they are read only while
 * they are watched. The totals start at the sums over the connections, and follow their gains.
 */
#include <errno.h>

#include "readers/socket/counters.h"
#include "readers/socket/ports.h"

static uint32_t frame_of(const struct ports *ports)
{
	return ports->pass->sample->store->frame;
}

bool port_traffic_is_watched(const struct ports *ports)
{
	return mask_has(fresh_watched(ports->pass->sample, ports->groups->table, true),
			ports->groups[GROUP_TRAFFIC].index);
}

static void add_bytes(struct port *port, struct tally_entry *entry,
		      const struct socket_info *socket)
{
	if (socket->tcp.received == MISSING || socket->tcp.acked == MISSING) {
		port->lacks_bytes = true;
		return;
	}
	port->bytes[0] += tally_advance(entry, 0, socket->tcp.received);
	port->bytes[1] += tally_advance(entry, 1, socket->tcp.acked);
}

static void take_ending(void *context, const struct socket_info *socket)
{
	struct ports *ports = context;

	for (size_t i = 0; i < ports->sites.count; i++) {
		struct site *site = ports->sites.at[i];
		bool is_followed = site->netns == socket->netns && site->counted_in;
		uint32_t slot = is_followed ? ports_find(ports, site, socket) : NONE;

		if (slot == NONE)
			continue;
		add_bytes(&ports->rows.at[slot], tally_entry(&site->connections, socket->key),
			  socket);
		tally_remove(&site->connections, socket->key);
	}
}

void port_traffic_begin(struct ports *ports)
{
	ports->has_traffic = true;
	endings_read(&ports->endings, ports->pass, take_ending, ports);
	for (size_t i = 0; i < ports->sites.count; i++) {
		ports->sites.at[i]->connections.round++;
		ports->sites.at[i]->newcomers = 0;
	}
}

void port_traffic_count(struct ports *ports, struct site *site, const struct socket_info *socket)
{
	bool is_connection = PORT_TRAFFIC_STATES & SOCKET_IN(socket->state);
	uint32_t slot = is_connection ? ports_find(ports, site, socket) : NONE;

	if (slot == NONE)
		return;
	struct tally_entry *entry = tally_entry(&site->connections, socket->key);
	struct port *port = &ports->rows.at[slot];

	if (entry->seen_in == site->connections.round)
		return;
	bool is_new = !entry->seen_in;
	uint64_t before[] = { port->bytes[0], port->bytes[1] };

	entry->seen_in = site->connections.round;
	entry->row = slot;
	site->newcomers += is_new;
	/* One that the server has closed, and that only waits to be done, is no longer its own. */
	port->connections += socket->inode || socket_info_is_unaccepted(socket);
	add_bytes(port, entry, socket);
	/* The first dump passed it over, so its bytes are of an earlier time. */
	if (is_new && site->counted_in &&
	    socket_info_was_idle_for(socket, ports->pass->sample->store->interval)) {
		port->bytes[0] = before[0];
		port->bytes[1] = before[1];
	}
}

/* Their last bytes were not counted. */
static void note_vanished(struct ports *ports, const struct site *site)
{
	const struct tally *tally = &site->connections;

	for (size_t i = 0; i < tally->entries.count; i++)
		if (tally->entries.at[i].seen_in + 1 == tally->round)
			ports->rows.at[tally->entries.at[i].row].has_gap = true;
}

/* Whether connections have come and gone unseen, to whichever port. */
static bool has_missed_some(struct ports *ports, const struct site *site,
			    struct net_namespace *namespace)
{
	uint64_t accepts = counters_of(ports->pass, namespace)->gain[TCP_ACCEPTS];

	return accepts == MISSING || accepts > site->newcomers;
}

static void put_port(struct ports *ports, uint32_t slot, int problem, bool has_rates)
{
	const struct group_ref *group = &ports->groups[GROUP_TRAFFIC];
	const struct port *port = &ports->rows.at[slot];
	bool has_bytes = !port->lacks_bytes && port->figures[PORT_BACKLOG] != MISSING;
	uint64_t values[PORT_TRAFFIC_FIELDS] = {
		[PORT_CONNECTIONS] = port->connections,
		[PORT_RX] = has_bytes ? port->bytes[0] : MISSING,
		[PORT_TX] = has_bytes ? port->bytes[1] : MISSING,
	};

	if (problem) {
		group_fail(group, slot, problem);
		return;
	}
	group_put(group, slot, sample_time(ports->pass->sample), values);
	if (has_rates && !port->has_gap)
		return;
	group_withhold_rate(group, slot, PORT_RX);
	group_withhold_rate(group, slot, PORT_TX);
}

void port_traffic_put(struct ports *ports, struct site *site, struct net_namespace *namespace,
		      int problem)
{
	bool has_rates = site->counted_in + 1 == frame_of(ports);

	if (site->listeners[SOCKET_TCP].row_count &&
	    !endings_are_whole(&ports->endings, namespace)) {
		has_rates &= !has_missed_some(ports, site, namespace);
		note_vanished(ports, site);
	}
	if (!problem) {
		site->counted_in = frame_of(ports);
		tally_sweep(&site->connections);
	}
	table_for_each(slot, ports->groups->table) {
		struct port *port = &ports->rows.at[slot];

		if (port->site != site)
			continue;
		/* The kernel counts no bytes for a UDP socket. */
		put_port(ports, slot, port->protocol == SOCKET_TCP ? problem : EOPNOTSUPP,
			 has_rates);
		port->connections = 0;
		port->lacks_bytes = port->has_gap = false;
	}
}

void port_traffic_stop(struct ports *ports)
{
	if (!ports->has_traffic)
		return;
	ports->has_traffic = false;
	endings_free(&ports->endings);
	for (size_t i = 0; i < ports->sites.count; i++) {
		tally_free(&ports->sites.at[i]->connections);
		ports->sites.at[i]->counted_in = 0;
	}
	table_for_each(slot, ports->groups->table) {
		ports->rows.at[slot].bytes[0] = ports->rows.at[slot].bytes[1] = 0;
		table_set_status(ports->groups->table, slot, ports->groups[GROUP_TRAFFIC].index,
				 STATUS_UNASKED);
	}
}
