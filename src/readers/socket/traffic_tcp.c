/*
 * Traffic by process without BPF: what each TCP connection has gained between two dumps goes to
 * its owner. The rest of what IP has carried in those namespaces is unattributed.
 */
#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"
#include "readers/fds/fd_dir.h"
#include "readers/socket/counter_files.h"
#include "readers/socket/dump.h"
#include "readers/socket/owners.h"
#include "readers/socket/traffic_meter.h"

/* A dump can pass a socket over. Were it then taken for new, its whole past would be a gain. */
enum { FORGET_AFTER = 3 };

struct connection {
	uint64_t key, netns;
	uint64_t counted[DIRECTIONS], gained[DIRECTIONS];
	uint32_t absent_in, seen_in; /* frames; the first is 0 if it was there at the start */
	uint32_t owner;              /* a handle of owners.h, or NONE */
	bool stays_inside;
};

struct network {
	uint64_t serial;
	uint64_t carried[DIRECTIONS]; /* by IP; or MISSING */
	uint32_t dumped_in;           /* the last frame in which that succeeded, or 0 */
	bool has_gains;               /* it was dumped in this frame and in the one before */
	bool is_closed;               /* its sockets have no counts for us */
};

struct access {
	uint64_t task; /* the ID of the row that this is about */
	bool is_denied;
};

struct tcp_meter {
	struct owners *owners;
	ARRAY(struct connection) connections;
	struct map by_key;
	ARRAY(struct network) networks;
	struct map by_serial;
	ARRAY(struct access) access; /* by slot of `task` */
	/* Bytes are acknowledged after IP has counted them, so the rest can be below 0 for a time.
	 */
	int64_t rest[DIRECTIONS];

	uint32_t frame;
	struct network *dumping;
};

struct tcp_meter *tcp_meter_open(struct socket_pass *pass)
{
	struct tcp_meter *meter = mem_zero(1, sizeof(*meter));

	meter->owners = pass->owners;
	return meter;
}

void tcp_meter_close(struct tcp_meter *meter)
{
	if (!meter)
		return;
	for (size_t i = 0; i < meter->connections.count; i++)
		owners_drop(meter->owners, meter->connections.at[i].owner);
	free(meter->connections.at);
	free(meter->networks.at);
	free(meter->access.at);
	map_free(&meter->by_key);
	map_free(&meter->by_serial);
	free(meter);
}

/* What is sent to one of the machine's own addresses goes over loopback too. */
static bool stays_inside(const struct socket_info *socket)
{
	const uint8_t *local = socket->local.address;

	return !memcmp(local, socket->remote.address, sizeof(socket->local.address)) ||
	       (socket_end_is_ipv4(&socket->local) && local[12] == 127);
}

static struct connection *find_connection(struct tcp_meter *meter, const struct socket_info *socket)
{
	uint64_t key = map_bytes_key((uint64_t[]){ socket->key, socket->netns }, 2 * sizeof(key));
	uint32_t index = map_get(&meter->by_key, key);

	if (index != NONE)
		return &meter->connections.at[index];
	struct connection connection = { key, socket->netns, .absent_in = meter->dumping->dumped_in,
					 .owner = NONE, .stays_inside = stays_inside(socket) };

	if (!connection.absent_in) {
		connection.counted[RECEIVED] = socket->tcp.received;
		connection.counted[SENT] = socket->tcp.acked;
	}
	map_put(&meter->by_key, key, (uint32_t)meter->connections.count);
	ARRAY_PUSH(meter->connections, connection);
	return &meter->connections.at[meter->connections.count - 1];
}

static void note_socket(void *context, const struct socket_info *socket)
{
	struct tcp_meter *meter = context;
	const uint64_t bytes[DIRECTIONS] = { socket->tcp.received, socket->tcp.acked };

	if (bytes[RECEIVED] == MISSING || bytes[SENT] == MISSING) {
		/* One that has been closed may be kept in a short form, without its counts. */
		meter->dumping->is_closed |= socket->inode != 0;
		return;
	}
	struct connection *connection = find_connection(meter, socket);

	connection->seen_in = meter->frame;
	/* What comes before accept() is left for whoever accepts it. */
	if (!socket->inode && connection->owner == NONE)
		return;
	for (int way = 0; way < DIRECTIONS; way++) {
		connection->gained[way] += bytes[way] - MIN(connection->counted[way], bytes[way]);
		connection->counted[way] = bytes[way];
	}
	if (!connection->gained[RECEIVED] && !connection->gained[SENT])
		return;
	if (connection->owner == NONE)
		connection->owner = owners_add(meter->owners, socket, connection->absent_in);
	else if (socket->inode)
		owners_doubt(meter->owners, connection->owner);
	owners_insist(meter->owners, connection->owner);
}

/* A kernel without IPv6 has no snmp6. */
static void read_carried(struct net_namespace *namespace, struct buf *text,
			 uint64_t carried[DIRECTIONS])
{
	static const enum counter_file files[] = { FILE_NETSTAT, FILE_SNMP6 };

	carried[RECEIVED] = carried[SENT] = 0;
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		int problem = namespace_read(namespace, counter_file_name(files[i]), text);
		uint64_t values[PROTOCOL_COUNTERS];

		if (problem == ENOENT && files[i] == FILE_SNMP6)
			return;
		values_clear(values, COUNT_OF(values));
		if (!problem)
			counter_file_parse(files[i], text->data, values);
		if (values[IP_BYTES_RECEIVED] == MISSING || values[IP_BYTES_SENT] == MISSING) {
			values_clear(carried, DIRECTIONS);
			return;
		}
		carried[RECEIVED] += values[IP_BYTES_RECEIVED];
		carried[SENT] += values[IP_BYTES_SENT];
	}
}

/* Returns whether what IP has carried since the last time is known. */
static bool add_carried(struct tcp_meter *meter, struct socket_pass *pass,
			struct net_namespace *namespace, struct network *network)
{
	uint64_t carried[DIRECTIONS];

	read_carried(namespace, &pass->text, carried);
	bool is_known = carried[RECEIVED] != MISSING && network->carried[RECEIVED] != MISSING;

	for (int way = 0; way < DIRECTIONS; way++) {
		if (is_known && carried[way] > network->carried[way])
			meter->rest[way] += (int64_t)(carried[way] - network->carried[way]);
		network->carried[way] = carried[way];
	}
	return is_known;
}

static void dump_network(struct tcp_meter *meter, struct net_namespace *namespace,
			 struct network *network)
{
	static const struct socket_query query = {
		.protocol = SOCKET_TCP,
		.states = SOCKET_ANY_STATE &
			  ~(SOCKET_IN(SOCKET_LISTEN) | SOCKET_IN(SOCKET_CLOSE) |
			    SOCKET_IN(SOCKET_SYN_RECV) | SOCKET_IN(SOCKET_TIME_WAIT)),
	};

	meter->dumping = network;
	bool is_whole = !socket_dump(namespace, &query, note_socket, meter);

	network->has_gains = is_whole && network->dumped_in + 1 == meter->frame;
	if (is_whole)
		network->dumped_in = meter->frame;
}

/* Without privilege, another namespace has only its files, which have no counts. */
static bool can_be_entered(struct net_namespace *namespace)
{
	int fd = namespace_netlink(namespace, NETLINK_SOCK_DIAG);

	if (fd >= 0)
		close(fd);
	return fd != -EPERM;
}

/* Returns whether what IP has carried is known, for the main namespace. */
static bool read_networks(struct tcp_meter *meter, struct socket_pass *pass)
{
	struct network *before = meter->networks.at;
	struct map serials_before = meter->by_serial;
	bool is_known = false;

	memset(&meter->networks, 0, sizeof(meter->networks));
	meter->by_serial = (struct map){ 0 };
	for (struct net_namespace *one = namespaces_all(pass); one; one = one->next) {
		uint32_t index = map_get(&serials_before, one->serial);
		struct network network = { one->serial, .carried = { MISSING, MISSING } };

		if (index == NONE)
			network.is_closed = !can_be_entered(one);
		else
			network = before[index];
		if (!network.is_closed)
			dump_network(meter, one, &network);
		if (!network.is_closed || one->is_main)
			is_known |= add_carried(meter, pass, one, &network) && one->is_main;
		map_put(&meter->by_serial, one->serial, (uint32_t)meter->networks.count);
		ARRAY_PUSH(meter->networks, network);
	}
	free(before);
	map_free(&serials_before);
	return is_known;
}

/* A process can change its user only while it runs. */
static bool is_denied(struct tcp_meter *meter, struct socket_pass *pass, const struct table *tasks,
		      uint32_t slot)
{
	const struct sample *sample = pass->sample;
	struct access *access = &meter->access.at[slot];

	if (access->task != tasks->rows[slot].id || tasks->stamps[slot] == meter->frame) {
		int problem = fd_dir_target(sample->root, sample_slow_pool(sample),
					    (pid_t)row_key_number(tasks, slot), 0, &pass->text);

		*access = (struct access){ tasks->rows[slot].id,
					   problem == EACCES || problem == EPERM };
	}
	return access->is_denied;
}

static void check_tasks(struct tcp_meter *meter, struct socket_pass *pass,
			struct traffic_reading *reading)
{
	while (meter->access.count < reading->tasks->slot_count)
		ARRAY_PUSH(meter->access, (struct access){ 0 });
	table_for_each(slot, reading->tasks) {
		const struct net_namespace *namespace = namespaces_of_task(pass, slot);
		uint32_t index = namespace ? map_get(&meter->by_serial, namespace->serial) : NONE;
		const struct network *network = &meter->networks.at[index == NONE ? 0 : index];

		reading->gains[slot].incomplete = !network->has_gains;
		if (is_denied(meter, pass, reading->tasks, slot))
			reading->gains[slot].problem = EACCES;
		else if (network->is_closed)
			reading->gains[slot].problem = EOPNOTSUPP;
	}
}

static void credit_owner(struct tcp_meter *meter, const struct connection *connection,
			 struct traffic_reading *reading)
{
	uint32_t slot;

	if (owners_get(meter->owners, connection->owner, &slot) != OWNER_FOUND)
		return;
	struct traffic_gain *gain = &reading->gains[slot];

	for (int way = 0; way < DIRECTIONS; way++) {
		gain->bytes[way] += connection->gained[way];
		meter->rest[way] -= (int64_t)connection->gained[way];
		if (!connection->stays_inside && connection->gained[way]) {
			gain->outside[way] += connection->gained[way];
			gain->netns = connection->netns;
		}
	}
}

static void forget(struct tcp_meter *meter, uint32_t index)
{
	struct connection *connection = &meter->connections.at[index];

	owners_drop(meter->owners, connection->owner);
	map_remove(&meter->by_key, connection->key);
	*connection = meter->connections.at[--meter->connections.count];
	if (index < meter->connections.count)
		map_put(&meter->by_key, connection->key, index);
}

static void settle_connections(struct tcp_meter *meter, struct traffic_reading *reading)
{
	for (uint32_t i = (uint32_t)meter->connections.count; i--;) {
		struct connection *connection = &meter->connections.at[i];

		credit_owner(meter, connection, reading);
		memset(connection->gained, 0, sizeof(connection->gained));
		if (meter->frame - connection->seen_in >= FORGET_AFTER)
			forget(meter, i);
	}
}

void tcp_meter_read(struct tcp_meter *meter, struct socket_pass *pass,
		    struct traffic_reading *reading)
{
	bool is_first = !meter->frame;

	meter->frame = pass->sample->store->frame;
	bool rest_is_known = read_networks(meter, pass);

	reading->time = clock_boot();
	check_tasks(meter, pass, reading);
	owners_search(meter->owners);
	settle_connections(meter, reading);
	for (int way = 0; way < DIRECTIONS; way++) {
		reading->unattributed[way] = (uint64_t)MAX(meter->rest[way], 0);
		meter->rest[way] = rest_is_known ? MIN(meter->rest[way], 0) : 0;
		if (!rest_is_known && !is_first)
			reading->unattributed[way] = MISSING;
	}
}
