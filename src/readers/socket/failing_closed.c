/*
 * sock_diag sends a notice for each socket that is destroyed, to anyone who subscribes. A filter in
 * the kernel passes only TCP sockets that were never connected, and UDP sockets of DNS clients.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "readers/socket/diag.h"
#include "readers/socket/failing.h"
#include "readers/socket/notices.h"

enum {
	AT_REMOTE_PORT = NLMSG_HDRLEN + offsetof(struct inet_diag_msg, id.idiag_dport),
	AT_ATTRIBUTES = NLMSG_HDRLEN + sizeof(struct inet_diag_msg),
	/* It is set when the handshake ends, and unlike the counts it outlasts a disconnect. */
	AT_RECEIVE_SPACE = NLA_HDRLEN + offsetof(struct tcp_info, tcpi_rcv_space),
	NOTICE_LIMIT = 1024, /* in one sample */
};

static int attach_filter(int fd)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_IMM, AT_ATTRIBUTES),
		BPF_STMT(BPF_LDX | BPF_IMM, INET_DIAG_INFO),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_NLATTR),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 3, 0),
		/* TCP, which has that attribute. */
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		BPF_STMT(BPF_LD | BPF_W | BPF_IND, AT_RECEIVE_SPACE),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 2, 3),
		/* UDP. */
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, AT_REMOTE_PORT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, DNS_PORT, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { COUNT_OF(steps), steps };

	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) ? errno : 0;
}

static int join(int fd, bool tcp, bool dns)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK };

	if (tcp)
		address.nl_groups |=
			1 << (SKNLGRP_INET_TCP_DESTROY - 1) | 1 << (SKNLGRP_INET6_TCP_DESTROY - 1);
	if (dns)
		address.nl_groups |=
			1 << (SKNLGRP_INET_UDP_DESTROY - 1) | 1 << (SKNLGRP_INET6_UDP_DESTROY - 1);
	return bind(fd, (const struct sockaddr *)&address, sizeof(address)) ? errno : 0;
}

static int32_t origin_of(const struct net_namespace *namespace)
{
	struct netlink route = { .bus = NETLINK_ROUTE };

	if (namespace->is_main || !namespace->pid || !namespace->root->own_pids)
		return NO_ORIGIN;
	int32_t origin = notice_origin_of(&route, namespace->pid);

	netlink_close(&route);
	return origin;
}

/* A netlink socket can be bound to other groups only under its own address, so it is made anew. */
int closed_feed_choose(struct closed_feed *feed, const struct scene *scene, bool tcp, bool dns)
{
	if (feed->has_tcp == tcp && feed->has_dns == dns)
		return 0;
	if (feed->fd)
		close(feed->fd - 1);
	*feed = (struct closed_feed){ 0 };
	if (!tcp && !dns)
		return 0;
	int32_t origin = origin_of(scene->namespace);

	if (origin == NO_ORIGIN && !scene->namespace->is_main)
		return EOPNOTSUPP;
	int fd = namespace_netlink(namespaces_main(scene->pass), NETLINK_SOCK_DIAG);

	if (fd < 0)
		return -fd;
	int problem = attach_filter(fd);

	if (!problem && origin != NO_ORIGIN)
		problem = notices_hear_others(fd);
	if (!problem)
		problem = join(fd, tcp, dns);
	if (problem)
		close(fd);
	else
		*feed = (struct closed_feed){ fd + 1, origin, tcp, dns };
	return problem;
}

/* The sockets that had one remote end, and ended in one way. */
struct heap {
	enum socket_protocol protocol;
	struct socket_end remote;
	int outcome;
	bool is_counted; /* by the namespace's counter of failures, unless the program gave up */
	uint64_t count;
};

struct harvest {
	ARRAY(struct heap) heaps;
	uint64_t counted; /* TCP sockets that the counter should have counted */
	bool some_lost;
};

/* When a blocking connect() fails, the kernel clears the socket's port and its counts. */
static int outcome_of(const struct socket_info *socket)
{
	if (socket->protocol == SOCKET_UDP)
		return CONNECT_FAILED;
	if (socket->tcp.segments_received && socket->tcp.segments_received != MISSING)
		return CONNECT_REFUSED;
	return socket->tcp.retransmits ? CONNECT_UNANSWERED : CONNECT_FAILED;
}

static bool is_alike(const struct heap *a, const struct heap *b)
{
	return a->protocol == b->protocol && a->outcome == b->outcome &&
	       !memcmp(&a->remote, &b->remote, sizeof(a->remote));
}

static void add_socket(struct harvest *harvest, const struct socket_info *socket)
{
	struct heap heap = { socket->protocol, socket->remote, outcome_of(socket), .count = 1 };

	/* It never sent anything: it was unused, or a listener, or found no route or local port. */
	if (socket_end_is_any(&socket->remote) || !socket->local.port)
		return;
	heap.is_counted = heap.protocol == SOCKET_TCP && heap.outcome != CONNECT_UNANSWERED;
	harvest->counted += heap.is_counted;
	for (size_t i = 0; i < harvest->heaps.count; i++) {
		if (is_alike(&harvest->heaps.at[i], &heap)) {
			harvest->heaps.at[i].count++;
			return;
		}
	}
	ARRAY_PUSH(harvest->heaps, heap);
}

static void add_notice(struct harvest *harvest, const struct nlmsghdr *message)
{
	struct socket_info socket;

	socket_info_clear(&socket, SOCKET_TCP, 0);
	if (!diag_parse(message, &socket))
		return;
	if (socket.tcp.retransmits == MISSING)
		socket.protocol = SOCKET_UDP;
	add_socket(harvest, &socket);
}

static void gather(const struct closed_feed *feed, struct harvest *harvest)
{
	struct notice notice;

	for (int i = 0; i < NOTICE_LIMIT; i++) {
		int problem = notice_receive(feed->fd - 1, &notice);

		if (problem == EAGAIN)
			return;
		if (problem)
			harvest->some_lost = true;
		else if (notice.origin == feed->origin)
			add_notice(harvest, &notice.message.header);
	}
	harvest->some_lost = true;
}

/*
 * The counter has the number of failures, and the notices say whose they are. They may be only a
 * part; or they may be of attempts that a program has cancelled, which look the same.
 */
static double tcp_failures(const struct heap *heap, const struct harvest *harvest,
			   const struct scene *scene)
{
	double count = (double)heap->count;

	if (heap->is_counted && (harvest->some_lost || heap->outcome == CONNECT_FAILED)) {
		double share = count * (double)scene->failures / (double)harvest->counted;

		return harvest->some_lost ? share : MIN(count, share);
	}
	return count;
}

/* A socket does not say whether it had an answer. But there were no more than the namespace got. */
static double dns_failures(const struct heap *heap, const struct scene *scene)
{
	uint64_t asked = MIN(heap->count, scene->datagrams_sent);

	return asked > 2 * scene->datagrams_received ? (double)(asked - scene->datagrams_received)
						     : 0;
}

void closed_feed_take(const struct closed_feed *feed, const struct scene *scene)
{
	struct harvest harvest = { 0 };

	if (feed->fd)
		gather(feed, &harvest);
	for (size_t i = 0; i < harvest.heaps.count; i++) {
		const struct heap *heap = &harvest.heaps.at[i];
		double failures = heap->protocol == SOCKET_TCP ? tcp_failures(heap, &harvest, scene)
							       : dns_failures(heap, scene);

		if (!failures)
			continue;
		struct target *target = targets_find(scene->targets, scene->namespace->id,
						     heap->protocol, &heap->remote, scene->since);

		/* BPF has counted the queries that were turned away. */
		if (heap->protocol == SOCKET_UDP)
			failures = MAX(failures - target_failures(target), 0);
		target->failures[heap->outcome] += failures;
	}
	/* Another namespace's notices have crowded out all of this one's. */
	if (feed->has_tcp && harvest.some_lost && !harvest.counted)
		scene_add_unknown(scene);
	free(harvest.heaps.at);
}
