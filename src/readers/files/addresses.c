#include "readers/files/addresses.h"

#include <string.h>

#include "readers/socket/dump.h"

/* A dump of TCP walks the kernel's table of connections, even if it finds none. */
enum { NAMESPACE_COST = 500 };

/* In `by_ends`, for addresses that several sockets have: on a shared port, or in two namespaces. */
enum { SEVERAL = NONE - 1 };
enum { ANY_NAMESPACE = 0 };

struct listed_socket {
	uint64_t netns, inode;
	uint64_t peer_inode; /* of a Unix one */
	struct socket_end local, remote;
	uint32_t name; /* where it starts in `names`, or NONE */
	uint8_t protocol, state;
};

static uint64_t ends_key(uint64_t netns, unsigned protocol, const struct socket_end *local,
			 const struct socket_end *remote)
{
	uint64_t parts[] = { netns, protocol, map_bytes_key(local, sizeof(*local)),
			     remote && remote->port ? map_bytes_key(remote, sizeof(*remote)) : 0 };

	return map_bytes_key(parts, sizeof(parts));
}

static void index_ends(struct addresses *addresses, const struct listed_socket *socket,
		       uint32_t place)
{
	uint64_t own = ends_key(socket->netns, socket->protocol, &socket->local, &socket->remote);
	uint64_t any = ends_key(ANY_NAMESPACE, socket->protocol, &socket->local, &socket->remote);
	uint32_t earlier = map_get(&addresses->by_ends, own);

	/* A dump can give one twice. */
	if (earlier < SEVERAL && addresses->sockets.at[earlier].inode == socket->inode)
		return;
	map_put(&addresses->by_ends, own, earlier == NONE ? place : SEVERAL);
	map_put(&addresses->by_ends, any,
		map_get(&addresses->by_ends, any) == NONE ? place : SEVERAL);
}

struct dumping {
	struct addresses *addresses;
	uint64_t netns;
};

static void note_socket(void *context, const struct socket_info *info)
{
	const struct dumping *dumping = context;
	struct addresses *addresses = dumping->addresses;
	uint32_t place = (uint32_t)addresses->sockets.count;
	struct listed_socket socket = { .netns = dumping->netns,
					.inode = info->inode,
					.peer_inode = info->peer_inode,
					.local = info->local,
					.remote = info->remote,
					.name = *info->name ? (uint32_t)addresses->names.len : NONE,
					.protocol = (uint8_t)info->protocol,
					.state = (uint8_t)info->state };

	if (!info->inode && !socket_info_is_unaccepted(info))
		return;
	if (*info->name)
		buf_add(&addresses->names, info->name, strlen(info->name) + 1);
	ARRAY_PUSH(addresses->sockets, socket);
	if (info->inode)
		map_put(&addresses->by_inode, info->inode, place);
	if (info->protocol != SOCKET_UNIX)
		index_ends(addresses, &socket, place);
}

void addresses_clear(struct addresses *addresses)
{
	struct namespace_set *set = &addresses->namespaces;

	addresses->sockets.count = 0;
	buf_truncate(&addresses->names, 0);
	map_clear(&addresses->by_inode);
	map_clear(&addresses->by_ends);
	map_clear(&addresses->dumped);
	/* One whose way in hangs is kept, so that no other helper is sent after that one. */
	for (uint32_t place = MAIN_NAMESPACE + 1; place < set->all.count; place++) {
		struct net_namespace *namespace = set->all.at[place];

		if (namespace && namespace->visit)
			slow_take(namespace->visit);
		if (namespace && (!namespace->visit || slow_prepare(namespace->visit)))
			namespace_set_remove(set, place);
	}
}

int64_t addresses_add(struct addresses *addresses, const struct sample *sample, uint64_t netns,
		      pid_t pid)
{
	struct namespace_set *set = &addresses->namespaces;
	size_t before = addresses->sockets.count;

	if (map_get(&addresses->dumped, netns) != NONE)
		return 0;
	map_put(&addresses->dumped, netns, 0);
	namespace_set_begin(set, sample->root, sample_slow_pool(sample));
	/* In a tree, only the processes outside the main namespace need have a link. */
	uint32_t place = netns ? namespace_set_place(set, netns) : MAIN_NAMESPACE;
	struct net_namespace *namespace = set->all.at[place];
	struct dumping dumping = { addresses, (uint64_t)place + 1 };

	namespace_set_process(namespace, pid);
	for (int protocol = 0; protocol < SOCKET_PROTOCOLS; protocol++) {
		struct socket_query query = { .protocol = protocol,
					      .states = SOCKET_ANY_STATE &
							~SOCKET_IN(SOCKET_TIME_WAIT),
					      .without_tcp_info = true };

		if (protocol == SOCKET_UNIX || !addresses->only_unix)
			socket_dump(namespace, &query, note_socket, &dumping);
	}
	return NAMESPACE_COST + (int64_t)(addresses->sockets.count - before);
}

static const struct listed_socket *socket_at(const struct addresses *addresses, uint32_t place)
{
	return place < SEVERAL ? &addresses->sockets.at[place] : NULL;
}

static const struct listed_socket *by_inode(const struct addresses *addresses, uint64_t inode)
{
	return socket_at(addresses, map_get(&addresses->by_inode, inode));
}

static const struct listed_socket *by_ends(const struct addresses *addresses, uint64_t key)
{
	return socket_at(addresses, map_get(&addresses->by_ends, key));
}

static bool is_loopback(const struct socket_end *end)
{
	static const uint8_t of_ipv6[sizeof(end->address)] = { [15] = 1 };

	return socket_end_is_ipv4(end) ? end->address[12] == 127
				       : !memcmp(end->address, of_ipv6, sizeof(of_ipv6));
}

/* The socket of that namespace that takes what is sent to `end`, which is one of its addresses. */
static const struct listed_socket *bound_to(const struct addresses *addresses, uint64_t netns,
					    unsigned protocol, const struct socket_end *end)
{
	struct socket_end choices[] = { *end, { .port = end->port }, { .port = end->port } };
	uint32_t found = NONE;

	if (socket_end_is_ipv4(end))
		socket_end_set_ipv4(&choices[1], &(uint32_t){ 0 });
	for (size_t i = 0; found == NONE && i < COUNT_OF(choices); i++)
		found = map_get(&addresses->by_ends, ends_key(netns, protocol, &choices[i], NULL));
	return socket_at(addresses, found);
}

static const struct listed_socket *counterpart(const struct addresses *addresses,
					       const struct listed_socket *socket)
{
	const struct socket_end *here = &socket->local, *there = &socket->remote;
	unsigned protocol = socket->protocol;
	const struct listed_socket *other =
		by_ends(addresses, ends_key(socket->netns, protocol, there, here));
	bool stays_inside =
		is_loopback(there) || !memcmp(here->address, there->address, sizeof(here->address));

	/* If it has a twin in another namespace, what is found elsewhere may be the twin's. */
	if (!other && !stays_inside &&
	    by_ends(addresses, ends_key(ANY_NAMESPACE, protocol, here, there)))
		other = by_ends(addresses, ends_key(ANY_NAMESPACE, protocol, there, here));
	if (other && !other->inode)
		return bound_to(addresses, other->netns, protocol, there);
	if (!other && stays_inside && protocol == SOCKET_UDP)
		return bound_to(addresses, socket->netns, protocol, there);
	return other;
}

uint64_t addresses_other_end(const struct addresses *addresses, uint64_t inode)
{
	const struct listed_socket *socket = by_inode(addresses, inode);

	if (!socket)
		return 0;
	/* Without privilege, the Unix sockets of another namespace come without their peers. */
	if (socket->protocol == SOCKET_UNIX)
		return socket->peer_inode != MISSING || socket->state == SOCKET_ESTABLISHED
			       ? socket->peer_inode
			       : 0;
	const struct listed_socket *other =
		socket->remote.port ? counterpart(addresses, socket) : NULL;

	return other ? other->inode : 0;
}

static void put_unix(const struct addresses *addresses, const struct listed_socket *socket,
		     struct buf *out)
{
	const struct listed_socket *other = by_inode(addresses, socket->peer_inode);

	if (socket->name != NONE)
		buf_printf(out, " %s", addresses->names.data + socket->name);
	if (other && other->name != NONE)
		buf_printf(out, " -> %s", addresses->names.data + other->name);
}

static void put_inet(const struct listed_socket *socket, struct buf *out)
{
	buf_putc(out, ' ');
	socket_end_put(out, &socket->local);
	if (!socket->remote.port)
		return;
	buf_puts(out, " -> ");
	socket_end_put(out, &socket->remote);
}

bool addresses_put(const struct addresses *addresses, uint64_t inode, struct buf *out)
{
	const struct listed_socket *socket = by_inode(addresses, inode);

	if (!socket)
		return false;
	buf_puts(out, socket_protocol_name(socket->protocol));
	if (socket->protocol == SOCKET_UNIX)
		put_unix(addresses, socket, out);
	else
		put_inet(socket, out);
	if (socket->state == SOCKET_LISTEN)
		buf_puts(out, " (listen)");
	return true;
}

void addresses_free(struct addresses *addresses)
{
	free(addresses->sockets.at);
	buf_free(&addresses->names);
	map_free(&addresses->by_inode);
	map_free(&addresses->by_ends);
	map_free(&addresses->dumped);
	namespace_set_free(&addresses->namespaces);
	*addresses = (struct addresses){ 0 };
}
