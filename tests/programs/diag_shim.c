/*
 * Preloaded, it spoils the answers of sock_diag while certain files exist in the folder $DIAG_SHIM.
 *
 *	absent   there is no module for any protocol
 *	broken   a dump of TCP's connections fails after its first established one
 *	torn     such a dump is marked as interrupted
 *	blind    such a dump passes over every established one
 *	short    `struct tcp_info` ends where it did in Linux 3.14
 *	hang     a request waits for the file to go, or for 40 s
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { OLD_TCP_INFO = 104, ESTABLISHED = 1, UNKNOWN_ATTRIBUTE = 999 };

static bool is_on(const char *name)
{
	char path[512];

	snprintf(path, sizeof(path), "%s/%s", getenv("DIAG_SHIM"), name);
	return !access(path, F_OK);
}

static bool is_diag(int fd)
{
	int family = 0, protocol = 0;
	socklen_t size = sizeof(int);

	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size);
	getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
	return family == AF_NETLINK && protocol == NETLINK_SOCK_DIAG;
}

static void end_with(struct nlmsghdr *message, int type, int problem)
{
	message->nlmsg_type = (uint16_t)type;
	*(int *)NLMSG_DATA(message) = -problem;
}

/* NULL unless it is an established TCP connection. */
static struct rtattr *tcp_info_of(struct nlmsghdr *message)
{
	struct inet_diag_msg *head = NLMSG_DATA(message);
	int left = (int)message->nlmsg_len - (int)NLMSG_LENGTH(sizeof(*head));

	if (left < 0 || head->idiag_family == AF_UNIX || head->idiag_state != ESTABLISHED)
		return NULL;
	for (struct rtattr *each = (struct rtattr *)(head + 1); RTA_OK(each, left);
	     each = RTA_NEXT(each, left))
		if (each->rta_type == INET_DIAG_INFO)
			return each;
	return NULL;
}

/* What is cut off becomes an attribute of its own. */
static void shorten(struct rtattr *info)
{
	struct rtattr rest = { (unsigned short)(info->rta_len - RTA_LENGTH(OLD_TCP_INFO)),
			       UNKNOWN_ATTRIBUTE };

	info->rta_len = RTA_LENGTH(OLD_TCP_INFO);
	memcpy((char *)info + info->rta_len, &rest, sizeof(rest));
}

static void spoil(struct nlmsghdr *message, int left)
{
	bool has_had_one = false;

	if (is_on("absent"))
		end_with(message, NLMSG_ERROR, ENOENT);
	for (; NLMSG_OK(message, left); message = NLMSG_NEXT(message, left)) {
		struct rtattr *info =
			message->nlmsg_type == TCPDIAG_GETSOCK ? tcp_info_of(message) : NULL;

		if (!info)
			continue;
		if (is_on("short"))
			shorten(info);
		if (is_on("torn"))
			message->nlmsg_flags |= NLM_F_DUMP_INTR;
		if (is_on("blind"))
			message->nlmsg_seq = 0;
		if (is_on("broken") && has_had_one)
			end_with(message, NLMSG_DONE, EIO);
		has_had_one = true;
	}
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t recvmsg(int fd, struct msghdr *whole, int flags)
{
	ssize_t (*real)(int, struct msghdr *, int);
	bool is_dump = is_diag(fd) && !(flags & MSG_DONTWAIT);

	*(void **)&real = dlsym(RTLD_NEXT, "recvmsg");
	for (int i = 0; is_dump && i < 2000 && is_on("hang"); i++)
		usleep(20000);
	ssize_t size = real(fd, whole, flags);

	if (is_dump && size > 0)
		spoil(whole->msg_iov->iov_base, (int)size);
	return size;
}
