#include "readers/socket/endings.h"

#include <errno.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <string.h>
#include <unistd.h>

#include "readers/socket/diag.h"

enum {
	/* An announcement takes about a kilobyte of it. Without privilege, rmem_max is the most. */
	QUEUE_BYTES = 16 << 20,
	READ_LIMIT = 100000, /* so that a storm does not hold up the sample */
	NO_ID = -1,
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
	endings->hears_others = set_option(fd, SOL_NETLINK, NETLINK_LISTEN_ALL_NSID, 1);
	endings->fd = fd;
	endings->is_open = true;
}

static void take_id(void *id, const struct nlmsghdr *message)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, sizeof(struct rtgenmsg))
	{
		if (mnl_attr_get_type(attribute) == NETNSA_NSID &&
		    !mnl_attr_validate(attribute, MNL_TYPE_U32))
			*(int32_t *)id = (int32_t)mnl_attr_get_u32(attribute);
	}
}

/* The ID that our namespace has for that of a process, or NO_ID. */
static int32_t ask_id(struct netlink *route, pid_t pid)
{
	struct nlmsghdr *request = netlink_request(route, RTM_GETNSID, sizeof(struct rtgenmsg));
	int32_t id = NO_ID;

	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	mnl_attr_put_u32(request, NETNSA_PID, (uint32_t)pid);
	netlink_dump(route, take_id, &id);
	return id;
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

	add_origin(origins, NO_ID, own);
	map_put(&endings->heard, own->serial, 0);
	for (const struct net_namespace *each = own; each && endings->hears_others;
	     each = each->next) {
		pid_t pid = each->is_main ? getpid() : each->pid;
		int32_t id = pid && own->root->own_pids ? ask_id(&route, pid) : NO_ID;

		if (id == NO_ID)
			continue;
		add_origin(origins, id, each);
		map_put(&endings->heard, each->serial, 0);
	}
	netlink_close(&route);
}

struct announcement {
	union {
		struct nlmsghdr header;
		char bytes[2048];
	} message;
	int32_t origin;
};

/* Returns 0 or an errno value. */
static int receive(int fd, struct announcement *announcement)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int32_t))];
	} control = { 0 };
	struct iovec part = { &announcement->message, sizeof(announcement->message) };
	struct msghdr whole = { .msg_iov = &part,
				.msg_iovlen = 1,
				.msg_control = &control,
				.msg_controllen = sizeof(control) };
	ssize_t size = recvmsg(fd, &whole, MSG_DONTWAIT);

	if (size < 0)
		return errno;
	announcement->origin = NO_ID;
	if (whole.msg_controllen && control.header.cmsg_type == NETLINK_LISTEN_ALL_NSID)
		memcpy(&announcement->origin, CMSG_DATA(&control.header), sizeof(int32_t));
	return size >= NLMSG_HDRLEN && announcement->message.header.nlmsg_len == size ? 0 : EBADMSG;
}

/* Returns whether none was lost. */
static bool drain(int fd, const struct origins *origins, socket_visitor *visit, void *context)
{
	struct announcement announcement;
	struct socket_info socket;
	bool is_whole = true;

	for (int i = 0; i < READ_LIMIT; i++) {
		int problem = receive(fd, &announcement);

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
