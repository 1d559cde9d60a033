/*
 * In place of the kernel, which is never asked: netlink's datagrams and ethtool's answers. An input
 * is records, and each question gets the next record of its kind. A record of one byte is an errno
 * value.
 */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/ethtool.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <string.h>

#include "fuzz.h"

enum kind {
	NOTICE = 1,
	FAMILY,
	QSTATS,
	CLASSES,
	ABOUT,
	CHANNELS,
	COUNT,
	NAMES,
	VALUES,
	QDISCS,
	KINDS
};
/* The program writes its next request over the start of an answer. */
enum { REQUEST_ROOM = 64 };
/* How much of an ethtool answer may be left to be zeros. Without a limit, long lists take minutes.
 */
enum { PADDING_LIMIT = 4096 };
enum { IFINDEX = 2 };

struct mnl_socket {
	int bus;
	enum kind asked;
	uint32_t sequence;
};

struct mnl_socket *fuzz_socket_open(int bus, int flags) WRAPS(mnl_socket_open2);
int fuzz_socket_bind(struct mnl_socket *socket, unsigned groups, pid_t pid) WRAPS(mnl_socket_bind);
int fuzz_socket_close(struct mnl_socket *socket) WRAPS(mnl_socket_close);
ssize_t fuzz_socket_send(struct mnl_socket *socket, const struct nlmsghdr *request, size_t size)
	WRAPS(mnl_socket_sendto);
ssize_t fuzz_socket_receive(const struct mnl_socket *socket, char *to, size_t room)
	WRAPS(mnl_socket_recvfrom);
int fuzz_ioctl(int fd, unsigned long request, ...) WRAPS(ioctl);

static struct wire unread[KINDS];

static int refuse(int problem)
{
	errno = problem;
	return -1;
}

/* Returns 0 or an errno value, which is `at_end` once there are no more. */
static int next_answer(enum kind kind, struct wire *answer, int at_end)
{
	for (uint64_t type; wire_record(&unread[kind], &type, answer);)
		if (type == kind)
			return wire_size(*answer) == 1 ? *answer->at : 0;
	return at_end;
}

struct mnl_socket *fuzz_socket_open(int bus, int flags)
{
	struct mnl_socket *socket = mem_zero(1, sizeof(*socket));

	(void)flags;
	*socket = (struct mnl_socket){ bus, NOTICE, 0 };
	return socket;
}

int fuzz_socket_bind(struct mnl_socket *socket, unsigned groups, pid_t pid)
{
	(void)socket, (void)groups, (void)pid;
	return 0;
}

int fuzz_socket_close(struct mnl_socket *socket)
{
	free(socket);
	return 0;
}

ssize_t fuzz_socket_send(struct mnl_socket *socket, const struct nlmsghdr *request, size_t size)
{
	socket->sequence = request->nlmsg_seq;
	if (socket->bus == NETLINK_ROUTE)
		socket->asked = request->nlmsg_type == RTM_GETQDISC ? QDISCS : CLASSES;
	else
		socket->asked = request->nlmsg_type == GENL_ID_CTRL ? FAMILY : QSTATS;
	return (ssize_t)size;
}

/* In an input, a message's sequence number counts from that of the request. */
ssize_t fuzz_socket_receive(const struct mnl_socket *socket, char *to, size_t room)
{
	struct wire answer;
	int problem = next_answer(socket->asked, &answer, EAGAIN);

	if (problem)
		return refuse(problem);
	size_t size = MIN(wire_size(answer), room), end = MAX(NLMSG_ALIGN(size), REQUEST_ROOM);

	ASAN_UNPOISON_MEMORY_REGION(to, room);
	memset(to, 0, end);
	memcpy(to, answer.at, size);
	ASAN_POISON_MEMORY_REGION(to + end, room - end);
	for (size_t at = 0; at + NLMSG_HDRLEN <= size;) {
		struct nlmsghdr *message = (struct nlmsghdr *)(to + at);

		message->nlmsg_seq += socket->sequence;
		at += MAX(NLMSG_ALIGN(message->nlmsg_len), NLMSG_HDRLEN);
	}
	return (ssize_t)size;
}

/* The kernel writes as much as was asked for, whatever the answer then says of its own length. */
static int fill(enum kind kind, void *command, size_t size)
{
	struct wire answer;
	int problem = next_answer(kind, &answer, EOPNOTSUPP);

	if (problem || size > wire_size(answer) + PADDING_LIMIT)
		return refuse(problem ? problem : ENOMEM);
	memset(command, 0, size);
	memcpy(command, answer.at, MIN(size, wire_size(answer)));
	return 0;
}

static int answer_ethtool(void *command)
{
	const struct ethtool_gstrings *names = command;
	const struct ethtool_stats *values = command;

	switch (*(uint32_t *)command) {
	case ETHTOOL_GDRVINFO:
		return fill(ABOUT, command, sizeof(struct ethtool_drvinfo));
	case ETHTOOL_GCHANNELS:
		return fill(CHANNELS, command, sizeof(struct ethtool_channels));
	case ETHTOOL_GSSET_INFO:
		return fill(COUNT, command, sizeof(struct ethtool_sset_info) + sizeof(uint32_t));
	case ETHTOOL_GSTRINGS:
		return fill(NAMES, command, sizeof(*names) + (size_t)names->len * ETH_GSTRING_LEN);
	case ETHTOOL_GSTATS:
		return fill(VALUES, command, sizeof(*values) + values->n_stats * sizeof(uint64_t));
	default:
		return refuse(EOPNOTSUPP);
	}
}

int fuzz_ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	(void)fd;
	va_start(args, request);
	struct ifreq *argument = va_arg(args, struct ifreq *);

	va_end(args);
	if (request == SIOCETHTOOL)
		return answer_ethtool(argument->ifr_data);
	if (request != SIOCGIFINDEX)
		return refuse(ENOTTY);
	argument->ifr_ifindex = IFINDEX;
	return 0;
}

void fuzz_kernel(const struct fuzzer *target, struct wire input)
{
	for (int kind = NOTICE; kind < KINDS; kind++)
		unread[kind] = input;
	fuzz_tree_as_live(target);
}
