#include "readers/socket/endings.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <unistd.h>

#include "readers/socket/diag.h"
#include "readers/socket/notices.h"

enum {
	/* An announcement takes about a kilobyte of it. Without privilege, rmem_max is the most. */
	QUEUE_BYTES = 16 << 20,
	READ_LIMIT = 100000, /* so that a storm does not hold up the sample */
};

static bool set_option(int fd, int level, int option, int value)
{
	return !setsockopt(fd, level, option, &value, sizeof(value));
}

static void subscribe(struct endings *endings, struct net_namespace *own)
{
	struct sockaddr_nl groups = { .nl_family = AF_NETLINK,
				      .nl_groups = 1 << (SKNLGRP_INET_TCP_DESTROY - 1) |
						   1 << (SKNLGRP_INET6_TCP_DESTROY - 1) };
	int fd = namespace_netlink(own, NETLINK_SOCK_DIAG);

	if (fd < 0)
		return;
	if (bind(fd, (const struct sockaddr *)&groups, sizeof(groups))) {
		close(fd);
		return;
	}
	if (!set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, QUEUE_BYTES))
		set_option(fd, SOL_SOCKET, SO_RCVBUF, QUEUE_BYTES);
	endings->hears_others = !notices_hear_others(fd);
	endings->fd = fd;
	endings->is_open = true;
}

struct origins {
	ARRAY(uint64_t) numbers; /* of the namespaces, as `netns` has them */
	struct map position_of;  /* by ID */
};

static void add_origin(struct origins *origins, int32_t id, const struct net_namespace *namespace)
{
	map_put(&origins->position_of, (uint32_t)id, (uint32_t)origins->numbers.count);
	ARRAY_PUSH(origins->numbers, namespace->id);
}

/* Our own announcements come without an ID, unless the namespace has one for itself. */
static void find_origins(struct endings *endings, struct net_namespace *own,
			 struct origins *origins)
{
	struct netlink route = { .bus = NETLINK_ROUTE };

	add_origin(origins, NO_ORIGIN, own);
	map_put(&endings->heard, own->serial, 0);
	for (const struct net_namespace *each = own; each && endings->hears_others;
	     each = each->next) {
		pid_t pid = each->is_main ? getpid() : each->pid;
		int32_t id = pid && own->root->own_pids ? notice_origin_of(&route, pid) : NO_ORIGIN;

		if (id == NO_ORIGIN)
			continue;
		add_origin(origins, id, each);
		map_put(&endings->heard, each->serial, 0);
	}
	netlink_close(&route);
}

/* Returns whether none was lost. */
static bool drain(int fd, const struct origins *origins, socket_visitor *visit, void *context)
{
	struct notice announcement;
	struct socket_info socket;
	bool is_whole = true;

	for (int i = 0; i < READ_LIMIT; i++) {
		int problem = notice_receive(fd, &announcement);

		if (problem == EAGAIN)
			return is_whole;
		is_whole &= !problem;
		uint32_t position =
			problem ? NONE
				: map_get(&origins->position_of, (uint32_t)announcement.origin);

		if (position == NONE)
			continue;
		socket_info_clear(&socket, SOCKET_TCP, origins->numbers.at[position]);
		if (!diag_parse(&announcement.message.header, &socket))
			is_whole = false;
		else if (socket.remote.port)
			visit(context, &socket);
	}
	return false;
}

void endings_read(struct endings *endings, struct socket_pass *pass, socket_visitor *visit,
		  void *context)
{
	struct net_namespace *own = namespaces_all(pass);
	struct origins origins = { 0 };

	map_clear(&endings->heard);
	if (!sample_is_live(pass->sample))
		return;
	if (!endings->is_open) {
		subscribe(endings, own);
		return;
	}
	find_origins(endings, own, &origins);
	endings->has_lost = !drain(endings->fd, &origins, visit, context);
	free(origins.numbers.at);
	map_free(&origins.position_of);
}

bool endings_are_whole(const struct endings *endings, const struct net_namespace *namespace)
{
	return !endings->has_lost && map_get(&endings->heard, namespace->serial) != NONE;
}

void endings_free(struct endings *endings)
{
	if (endings->is_open)
		close(endings->fd);
	map_free(&endings->heard);
	*endings = (struct endings){ 0 };
}
