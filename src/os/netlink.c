#include "os/netlink.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"

/* The most that the kernel sends at a time. */
enum { BUFFER_SIZE = 32768 };
enum { NOTICE_LIMIT = 1024 };

void netlink_close(struct netlink *netlink)
{
	if (netlink->socket)
		mnl_socket_close(netlink->socket);
	free(netlink->buffer);
	*netlink = (struct netlink){ .bus = netlink->bus };
}

static void *buffer_of(struct netlink *netlink)
{
	if (!netlink->buffer)
		netlink->buffer = mem_resize(NULL, BUFFER_SIZE, 1);
	return netlink->buffer;
}

struct nlmsghdr *netlink_request(struct netlink *netlink, uint16_t type, size_t header_size)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer_of(netlink));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	request->nlmsg_seq = ++netlink->sequence;
	mnl_nlmsg_put_extra_header(request, header_size);
	return request;
}

struct nlmsghdr *netlink_command(struct netlink *netlink, uint16_t family, uint8_t command)
{
	struct nlmsghdr *request = netlink_request(netlink, family, GENL_HDRLEN);

	*(struct genlmsghdr *)mnl_nlmsg_get_payload(request) =
		(struct genlmsghdr){ .cmd = command, .version = 1 };
	return request;
}

/* libmnl 1.0.4 takes a length of 2 GiB or more for a negative one, and lets it pass. */
static bool is_whole(const struct nlmsghdr *message, int left)
{
	return mnl_nlmsg_ok(message, left) && message->nlmsg_len <= (uint32_t)left;
}

/* A dump that fails half way says so in its last message, which mnl_cb_run() does not read. */
static int ending(const struct nlmsghdr *message)
{
	int result = 0;

	if (mnl_nlmsg_get_payload_len(message) >= sizeof(result))
		memcpy(&result, mnl_nlmsg_get_payload(message), sizeof(result));
	return result < 0 ? -result : 0;
}

/* What is left in the socket would confuse the next call, which gets another. */
static int abandon(struct netlink *netlink)
{
	int problem = errno;

	netlink_close(netlink);
	return problem ? problem : EIO;
}

int netlink_adopt(struct netlink *netlink, int fd)
{
	netlink->socket = mnl_socket_fdopen(fd);
	if (netlink->socket)
		return 0;
	int problem = errno;

	close(fd);
	return problem;
}

int netlink_send(struct netlink *netlink)
{
	const struct nlmsghdr *request = (const struct nlmsghdr *)netlink->buffer;

	if (!netlink->socket)
		netlink->socket = mnl_socket_open2(netlink->bus, SOCK_CLOEXEC);
	if (!netlink->socket || mnl_socket_sendto(netlink->socket, request, request->nlmsg_len) < 0)
		return abandon(netlink);
	return 0;
}

int netlink_receive(struct netlink *netlink)
{
	netlink->received = (int)mnl_socket_recvfrom(netlink->socket, netlink->buffer, BUFFER_SIZE);
	return netlink->received < 0 && errno != EINTR ? abandon(netlink) : 0;
}

int netlink_deliver(struct netlink *netlink, void (*visit)(void *, const struct nlmsghdr *),
		    void *context)
{
	int left = netlink->received;

	for (const struct nlmsghdr *message = buffer_of(netlink); is_whole(message, left);
	     message = mnl_nlmsg_next(message, &left)) {
		if (message->nlmsg_seq != netlink->sequence)
			continue;
		if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
			return ending(message);
		visit(context, message);
	}
	return NETLINK_MORE;
}

int netlink_dump(struct netlink *netlink, void (*visit)(void *, const struct nlmsghdr *),
		 void *context)
{
	int problem = netlink_send(netlink);

	while (!problem && !(problem = netlink_receive(netlink))) {
		int result = netlink_deliver(netlink, visit, context);

		if (result != NETLINK_MORE)
			return result;
	}
	return problem;
}

int netlink_listen(struct netlink *netlink, unsigned groups,
		   void (*visit)(void *, const struct nlmsghdr *), void *context)
{
	int problem = 0;

	if (!netlink->socket) {
		netlink->socket = mnl_socket_open2(netlink->bus, SOCK_CLOEXEC | SOCK_NONBLOCK);
		if (!netlink->socket ||
		    mnl_socket_bind(netlink->socket, groups, MNL_SOCKET_AUTOPID))
			return abandon(netlink);
	}
	/* The limit keeps a storm of notices from holding up the caller. */
	for (int i = 0; i < NOTICE_LIMIT; i++) {
		const struct nlmsghdr *message = buffer_of(netlink);
		int left = (int)mnl_socket_recvfrom(netlink->socket, netlink->buffer, BUFFER_SIZE);

		if (left < 0 && errno == EAGAIN)
			break;
		if (left < 0)
			problem = ENOBUFS;
		for (; is_whole(message, left); message = mnl_nlmsg_next(message, &left))
			visit(context, message);
	}
	return problem;
}

struct family_search {
	const char *name;
	uint16_t found;
};

static void check_family(void *context, const struct nlmsghdr *message)
{
	struct family_search *search = context;
	const struct nlattr *attribute;
	uint16_t number = 0;
	bool wanted = false;

	mnl_attr_for_each(attribute, message, GENL_HDRLEN)
	{
		uint16_t type = mnl_attr_get_type(attribute);

		if (type == CTRL_ATTR_FAMILY_ID && !mnl_attr_validate(attribute, MNL_TYPE_U16))
			number = mnl_attr_get_u16(attribute);
		if (type == CTRL_ATTR_FAMILY_NAME &&
		    !mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING))
			wanted = !strcmp(mnl_attr_get_str(attribute), search->name);
	}
	if (wanted)
		search->found = number;
}

/* Asked by name for a family that it lacks, the kernel would run modprobe. */
uint16_t netlink_family(struct netlink *netlink, const char *name)
{
	struct family_search search = { name, 0 };

	netlink_command(netlink, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	netlink_dump(netlink, check_family, &search);
	return search.found;
}

uint64_t netlink_uint(const struct nlattr *attribute)
{
	uint16_t size = mnl_attr_get_payload_len(attribute);

	if (size == sizeof(uint32_t))
		return mnl_attr_get_u32(attribute);
	return size == sizeof(uint64_t) ? mnl_attr_get_u64(attribute) : UINT64_MAX;
}

struct netlink_part netlink_attributes(const struct nlmsghdr *message, size_t header_size)
{
	size_t start = MNL_NLMSG_HDRLEN + MNL_ALIGN(header_size);

	if (message->nlmsg_len < start)
		return (struct netlink_part){ 0 };
	return (struct netlink_part){ (const char *)message + start, message->nlmsg_len - start };
}

struct netlink_part netlink_find(struct netlink_part within, uint16_t type)
{
	struct nlattr head;

	while (within.size >= sizeof(head)) {
		memcpy(&head, within.at, sizeof(head));
		if (head.nla_len < sizeof(head) || head.nla_len > within.size)
			break;
		if ((head.nla_type & NLA_TYPE_MASK) == type)
			return (struct netlink_part){ within.at + sizeof(head),
						      head.nla_len - sizeof(head) };
		size_t step = MIN((size_t)MNL_ALIGN(head.nla_len), within.size);

		within = (struct netlink_part){ within.at + step, within.size - step };
	}
	return (struct netlink_part){ 0 };
}
