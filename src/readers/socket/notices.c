#include "readers/socket/notices.h"

#include <errno.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <string.h>

int notices_hear_others(int fd)
{
	int on = 1;

	return setsockopt(fd, SOL_NETLINK, NETLINK_LISTEN_ALL_NSID, &on, sizeof(on)) ? errno : 0;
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

int32_t notice_origin_of(struct netlink *route, pid_t pid)
{
	struct nlmsghdr *request = netlink_request(route, RTM_GETNSID, sizeof(struct rtgenmsg));
	int32_t id = NO_ORIGIN;

	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	mnl_attr_put_u32(request, NETNSA_PID, (uint32_t)pid);
	netlink_dump(route, take_id, &id);
	return id;
}

int notice_receive(int fd, struct notice *notice)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int32_t))];
	} control = { 0 };
	struct iovec part = { &notice->message, sizeof(notice->message) };
	struct msghdr whole = { .msg_iov = &part,
				.msg_iovlen = 1,
				.msg_control = &control,
				.msg_controllen = sizeof(control) };
	ssize_t size = recvmsg(fd, &whole, MSG_DONTWAIT);

	if (size < 0)
		return errno;
	notice->origin = NO_ORIGIN;
	if (whole.msg_controllen && control.header.cmsg_type == NETLINK_LISTEN_ALL_NSID)
		memcpy(&notice->origin, CMSG_DATA(&control.header), sizeof(int32_t));
	return size >= NLMSG_HDRLEN && notice->message.header.nlmsg_len == size ? 0 : EBADMSG;
}
