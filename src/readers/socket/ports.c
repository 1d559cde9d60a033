#include "readers/socket/ports.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include "readers/socket/counters.h"

/* A resolver has given up its query by then. */
#define CLIENT_LIFE (6 * NS_PER_SEC)

/* What the tally keeps of a listener. The second is a frame before its birth, or 0. */
enum { DROPS, ABSENT_IN };

struct site *ports_site(struct ports *ports, const struct net_namespace *namespace)
{
	uint32_t position = map_get(&ports->position_of, namespace->serial);

	if (position == NONE) {
		position = (uint32_t)ports->sites.count;
		map_put(&ports->position_of, namespace->serial, position);
		ARRAY_PUSH(ports->sites, mem_zero(1, sizeof(struct site)));
	}
	struct site *site = ports->sites.at[position];

	site->serial = namespace->serial;
	site->netns = namespace->id;
	site->listed_in = ports->pass->sample->store->frame;
	return site;
}

static void site_free(struct site *site)
{
	for (int i = 0; i < PORT_PROTOCOLS; i++)
		tally_free(&site->listeners[i].drops);
	tally_free(&site->connections);
	map_free(&site->tcp_numbers);
	free(site);
}

void ports_note_deaths(struct ports *ports)
{
	const struct table *tasks = owners_processes(ports->pass->owners)->tasks;
	uint32_t task;

	if (!tasks->deaths.count)
		return;
	table_for_each(slot, ports->groups->table) {
		const struct port *port = &ports->rows.at[slot];

		owners_get(ports->pass->owners, ownership_handle(&port->ownership), &task);
		if (task != NONE && (!tasks->rows[task].id || tasks->rows[task].birth))
			port->site->listeners[port->protocol].has_lost_owner = true;
	}
}

/* It takes a process that runs to open a port, and a segment to change a queue of TCP. */
static bool are_unchanged(const struct ports *ports, const struct listeners *listeners,
			  struct net_namespace *namespace, enum socket_protocol protocol)
{
	if (namespace->ran_in >= listeners->read_in)
		return false;
	if (!listeners->row_count)
		return true;
	const struct counters *counters = counters_of(ports->pass, namespace);

	return protocol == SOCKET_TCP && !counters->problems[FILE_SNMP] &&
	       counters->tcp_moved_in < listeners->read_in;
}

bool ports_are_due(const struct ports *ports, const struct site *site,
		   struct net_namespace *namespace, enum socket_protocol protocol)
{
	const struct sample *sample = ports->pass->sample;
	const struct listeners *listeners = &site->listeners[protocol];

	if ((!listeners->tried_in && !listeners->is_left_out) || listeners->has_lost_owner)
		return true;
	if (fresh_watched(sample, ports->groups->table, true))
		return true;
	if (listeners->has_undecided && sample->store->now.boot - listeners->tried_at > CLIENT_LIFE)
		return true;
	if (namespace->is_main || !sample->root->real_proc)
		return fresh_common_turn(sample->store);
	return fresh_turn(sample->store, (uint32_t)site->serial * FRESH_NEIGHBOURS) &&
	       !are_unchanged(ports, listeners, namespace, protocol);
}

/* Sockets that agree in all of this share a port. */
static uint64_t identity_of(const struct site *site, enum socket_protocol protocol, bool is_ipv6,
			    const struct socket_end *end, uint32_t interface)
{
	uint64_t parts[] = { site->serial, protocol, is_ipv6, interface,
			     map_bytes_key(end, sizeof(*end)) };

	return map_bytes_key(parts, sizeof(parts));
}

/* A connection has an interface if its address is link-local, although its listener has none. */
static uint32_t find_at(const struct ports *ports, const struct site *site,
			const struct socket_info *socket, bool is_ipv6,
			const struct socket_end *end)
{
	uint32_t slot = map_get(&ports->slot_of, identity_of(site, socket->protocol, is_ipv6, end,
							     socket->interface));

	if (slot != NONE || !socket->interface)
		return slot;
	return map_get(&ports->slot_of, identity_of(site, socket->protocol, is_ipv6, end, 0));
}

uint32_t ports_find(const struct ports *ports, const struct site *site,
		    const struct socket_info *socket)
{
	struct socket_end any_ipv6 = { .port = socket->local.port }, any_ipv4 = any_ipv6;

	if (socket_info_is_port(socket))
		return find_at(ports, site, socket, socket->is_ipv6, &socket->local);
	if (socket->protocol != SOCKET_TCP || socket->state == SOCKET_SYN_SENT ||
	    map_get(&site->tcp_numbers, socket->local.port) == NONE)
		return NONE;
	uint32_t slot = find_at(ports, site, socket, socket->is_ipv6, &socket->local);

	socket_end_set_ipv4(&any_ipv4, any_ipv6.address);
	if (slot == NONE && socket_end_is_ipv4(&socket->local))
		slot = find_at(ports, site, socket, socket->is_ipv6, &any_ipv4);
	/* Until the handshake is over, IPv4 to a listener of both families counts as IPv4. */
	if (slot == NONE && (socket->is_ipv6 || socket->state == SOCKET_SYN_RECV))
		slot = find_at(ports, site, socket, true, &any_ipv6);
	return slot;
}

struct reading {
	struct ports *ports;
	struct site *site;
	bool is_main;
};

static void put_name(const struct reading *reading, uint32_t slot, const struct socket_info *socket)
{
	const struct group_ref *group = &reading->ports->groups[GROUP_ID];
	const char *protocol = socket_protocol_name(socket->protocol);
	struct buf *text = &reading->ports->pass->text;

	buf_truncate(text, 0);
	buf_printf(text, "%u/%s%s", socket->local.port, protocol, socket->is_ipv6 ? "6" : "");
	if (!socket_end_is_any(&socket->local) ||
	    socket->is_ipv6 == socket_end_is_ipv4(&socket->local)) {
		buf_putc(text, '/');
		socket_end_put_address(text, &socket->local);
	}
	if (socket->interface)
		buf_printf(text, "%%%u", socket->interface);
	if (!reading->is_main)
		buf_printf(text, "@%ju", (uintmax_t)socket->netns);
	group_put_text(group, slot, PORT_KEY, text->data);
	group_put_text(group, slot, PORT_PROTO, protocol);
	buf_truncate(text, 0);
	socket_end_put_address(text, &socket->local);
	group_put_text(group, slot, PORT_ADDRESS, text->data);
}

static const char *family_of(const struct socket_info *socket)
{
	if (socket_end_is_ipv4(&socket->local))
		return "ipv4";
	return socket->takes_ipv4 && socket_end_is_any(&socket->local) ? "dual" : "ipv6";
}

static void put_identity(const struct reading *reading, uint32_t slot,
			 const struct socket_info *socket)
{
	const struct group_ref *group = &reading->ports->groups[GROUP_ID];
	uint64_t values[PORT_ID_FIELDS] = {
		[PORT_NUMBER] = socket->local.port,
		[PORT_NETNS] = socket->netns ? socket->netns : MISSING,
		[PORT_UID] = socket->uid,
	};

	group_put(group, slot, 0, values);
	group_put_text(group, slot, PORT_FAMILY, family_of(socket));
	if (!row_key_text(group->table, slot))
		put_name(reading, slot, socket);
}

static uint32_t claim(const struct reading *reading, const struct socket_info *socket)
{
	struct ports *ports = reading->ports;
	uint64_t identity = identity_of(reading->site, socket->protocol, socket->is_ipv6,
					&socket->local, socket->interface);
	uint32_t slot = map_get(&ports->slot_of, identity);

	if (slot != NONE)
		return slot;
	slot = row_add(ports->groups->table, BORN_UNSEEN);
	ARRAY_RESERVE(ports->rows, (size_t)slot + 1);
	ports->rows.at[slot] =
		(struct port){ identity, reading->site, .protocol = socket->protocol };
	map_put(&ports->slot_of, identity, slot);
	reading->site->listeners[socket->protocol].row_count++;
	return slot;
}

/* A total that lacks one of its parts is missing. */
static void add_to(uint64_t *total, uint64_t part)
{
	*total = *total == MISSING || part == MISSING ? MISSING : *total + part;
}

static void add_figures(uint64_t *figures, const struct socket_info *socket)
{
	bool is_udp = socket->protocol == SOCKET_UDP;
	bool has_backlog = socket->waiting != MISSING && socket->backlog != MISSING;

	add_to(&figures[PORT_SOCKETS], 1);
	add_to(&figures[PORT_QUEUE], socket->waiting);
	add_to(&figures[PORT_BACKLOG], socket->backlog);
	add_to(&figures[PORT_FULL], has_backlog ? socket->waiting > socket->backlog : MISSING);
	add_to(&figures[PORT_RX_QUEUE], is_udp ? socket->rx_queue : MISSING);
	add_to(&figures[PORT_RX_BUFFER], is_udp ? socket->rx_buffer : MISSING);
	add_to(&figures[PORT_DROPS], socket->drops);
}

/*
 * A client of UDP that does not connect, as many a resolver, looks like a server. But its socket
 * lasts for one query, so a new one gets no row until the next read. One that drops is evidence,
 * whatever it is.
 */
static bool may_be_client(const struct reading *reading, const struct socket_info *socket)
{
	if (socket->protocol != SOCKET_UDP || socket->local.port < IPPORT_RESERVED)
		return false;
	if (socket->drops && socket->drops != MISSING)
		return false;
	return ports_find(reading->ports, reading->site, socket) == NONE;
}

static void take_listener(void *context, const struct socket_info *socket)
{
	const struct reading *reading = context;
	struct ports *ports = reading->ports;
	const struct sample *sample = ports->pass->sample;
	struct listeners *listeners = &reading->site->listeners[socket->protocol];

	if (!socket_info_is_port(socket))
		return;
	struct tally_entry *entry = tally_entry(&listeners->drops, socket->key);

	if (entry->seen_in == listeners->drops.round)
		return;
	/* The first read cannot tell what is new. */
	bool is_new = !entry->seen_in && listeners->read_in;

	entry->seen_in = listeners->drops.round;
	if (is_new)
		entry->counters[ABSENT_IN] = listeners->read_in;
	if (is_new && may_be_client(reading, socket)) {
		listeners->has_undecided = true;
		return;
	}
	uint32_t slot = claim(reading, socket);
	struct port *port = &ports->rows.at[slot];

	if (port->seen_in != sample->store->frame)
		memset(port->figures, 0, sizeof(port->figures));
	port->seen_in = sample->store->frame;
	port->seen_at = sample->store->now.boot;
	if (ports->groups->table->rows[slot].birth != BORN_EARLIER)
		entry->counters[DROPS] = 0;
	if (socket->drops != MISSING)
		port->drops += tally_advance(entry, DROPS, socket->drops);
	add_figures(port->figures, socket);
	listeners->has_full |= socket->waiting != MISSING && socket->waiting > socket->backlog;
	if (port->figures[PORT_SOCKETS] > 1 && port->first.inode <= socket->inode)
		return;
	port->first = (struct first_socket){ socket->inode, socket->cgroup, socket->uid,
					     (uint32_t)entry->counters[ABSENT_IN] };
	put_identity(reading, slot, socket);
}

static void drop_row(struct ports *ports, uint32_t slot)
{
	struct port *port = &ports->rows.at[slot];

	port->site->listeners[port->protocol].row_count--;
	ownership_clear(&port->ownership, ports->pass->owners);
	map_remove(&ports->slot_of, port->identity);
	table_remove(ports->groups->table, slot);
}

/* After a failure, even a row that was seen may lack some of its sockets. */
static void settle_row(struct ports *ports, uint32_t slot, int problem)
{
	const struct sample *sample = ports->pass->sample;
	struct port *port = &ports->rows.at[slot];
	bool may_be_there = problem && problem != ESRCH &&
			    sample->store->now.boot - port->seen_at < FRESH_LIMIT;

	if (port->seen_in != sample->store->frame && !may_be_there) {
		drop_row(ports, slot);
		return;
	}
	if (port->protocol == SOCKET_TCP)
		map_put(&port->site->tcp_numbers, group_number(ports->groups, slot, PORT_NUMBER),
			0);
	if (problem) {
		group_fail(&ports->groups[GROUP_QUEUES], slot, problem);
		return;
	}
	if (port->figures[PORT_DROPS] != MISSING)
		port->figures[PORT_DROPS] = port->drops;
	group_put(&ports->groups[GROUP_QUEUES], slot, sample_time(sample), port->figures);
}

int ports_read(struct ports *ports, struct net_namespace *namespace, enum socket_protocol protocol)
{
	struct reading reading = { ports, ports_site(ports, namespace), namespace->is_main };
	struct listeners *listeners = &reading.site->listeners[protocol];
	uint32_t frame = ports->pass->sample->store->frame;
	struct socket_query query = {
		protocol, SOCKET_IN(protocol == SOCKET_TCP ? SOCKET_LISTEN : SOCKET_CLOSE),
		.without_tcp_info = true
	};

	if (listeners->tried_in == frame)
		return listeners->problem;
	ports->read_in = listeners->tried_in = frame;
	listeners->tried_at = ports->pass->sample->store->now.boot;
	listeners->has_full = listeners->has_lost_owner = listeners->has_undecided = false;
	listeners->drops.round++;
	listeners->problem = socket_dump(namespace, &query, take_listener, &reading);
	if (!listeners->problem) {
		listeners->read_in = frame;
		tally_sweep(&listeners->drops);
	}
	if (protocol == SOCKET_TCP)
		map_clear(&reading.site->tcp_numbers);
	table_for_each(slot, ports->groups->table)
		if (port_is_of(&ports->rows.at[slot], reading.site, protocol))
			settle_row(ports, slot, listeners->problem);
	return listeners->problem;
}

void ports_leave_out(struct ports *ports, struct site *site, enum socket_protocol protocol)
{
	struct listeners *listeners = &site->listeners[protocol];

	table_for_each(slot, ports->groups->table)
		if (port_is_of(&ports->rows.at[slot], site, protocol))
			drop_row(ports, slot);
	tally_free(&listeners->drops);
	*listeners = (struct listeners){ .is_left_out = true };
}

void ports_insist(struct ports *ports, const struct site *site, enum socket_protocol protocol)
{
	table_for_each(slot, ports->groups->table)
		if (port_is_of(&ports->rows.at[slot], site, protocol))
			ports->rows.at[slot].asked_in = ports->pass->sample->store->frame;
}

static void drop_site(struct ports *ports, size_t position)
{
	struct site *site = ports->sites.at[position];

	table_for_each(slot, ports->groups->table)
		if (ports->rows.at[slot].site == site)
			drop_row(ports, slot);
	ports->sites.at[position] = ports->sites.at[--ports->sites.count];
	map_put(&ports->position_of, ports->sites.at[position]->serial, (uint32_t)position);
	map_remove(&ports->position_of, site->serial);
	site_free(site);
}

void ports_drop_unlisted(struct ports *ports)
{
	for (size_t i = ports->sites.count; i--;)
		if (ports->sites.at[i]->listed_in != ports->pass->sample->store->frame)
			drop_site(ports, i);
}

static const struct ownership *ownership_at(void *ports, uint32_t slot)
{
	return &((struct ports *)ports)->rows.at[slot].ownership;
}

static void ask_owner(struct ports *ports, struct port *port, bool is_watched)
{
	const struct sample *sample = ports->pass->sample;
	struct socket_info socket = { .inode = port->first.inode,
				      .cgroup = port->first.cgroup,
				      .uid = port->first.uid,
				      .netns = port->site->netns };

	ownership_set(&port->ownership, ports->pass->owners, &socket, port->first.absent_in);
	if (is_watched || port->asked_in == sample->store->frame)
		owners_insist(ports->pass->owners, port->ownership.handle);
	if (sample->demand->freshness != FRESH_SHOWN)
		owners_doubt(ports->pass->owners, port->ownership.handle);
}

void ports_ask_owners(struct ports *ports, bool is_wanted)
{
	const struct sample *sample = ports->pass->sample;
	bool is_watched = ownership_is_watched(ports->groups, sample);

	if (ports->read_in != sample->store->frame && is_wanted == ports->has_owners)
		return;
	ports->has_owners = is_wanted;
	ports->read_in = sample->store->frame;
	table_for_each(slot, ports->groups->table) {
		if (is_wanted)
			ask_owner(ports, &ports->rows.at[slot], is_watched);
		else
			ownership_clear(&ports->rows.at[slot].ownership, ports->pass->owners);
	}
	ownership_doubt_shown(ports->pass, ports->groups->table, ownership_at, ports);
}

void ports_put_owners(struct ports *ports)
{
	const struct sample *sample = ports->pass->sample;

	if (ports->read_in != sample->store->frame && !owners_have_changed(ports->pass->owners))
		return;
	if (ownership_is_wanted(ports->groups, sample))
		table_for_each(slot, ports->groups->table)
			ownership_put(&ports->rows.at[slot].ownership, ports->pass, ports->groups,
				      slot, true);
}

void ports_free(struct ports *ports)
{
	for (size_t i = 0; i < ports->sites.count; i++)
		site_free(ports->sites.at[i]);
	free(ports->sites.at);
	free(ports->rows.at);
	map_free(&ports->slot_of);
	map_free(&ports->position_of);
	endings_free(&ports->endings);
}
