#include "os/netqueue.h"

#include <errno.h>
#include <linux/gen_stats.h>
#include <linux/genetlink.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <string.h>

/* From linux/netdev.h and linux/gen_stats.h, which older systems lack in whole or in part. */
enum { QSTATS_GET = 12, QSTATS_SCOPE_QUEUE = 1, CLASS_PACKETS_64 = 8 };
enum {
	QSTATS_IFINDEX = 1,
	QSTATS_TYPE = 2,
	QSTATS_QUEUE = 3,
	QSTATS_SCOPE = 4,
	QSTATS_RX_PACKETS = 8,
	QSTATS_RX_BYTES = 9,
	QSTATS_TX_PACKETS = 10,
	QSTATS_TX_BYTES = 11,
	QSTATS_RX_HW_DROPS = 13,
	QSTATS_TX_HW_DROPS = 24,
	QSTATS_TX_STOP = 33,
	QSTATS_ATTRIBUTES,
};

struct visit {
	netqueue_visitor *visit;
	void *context;
};

void netqueue_init(struct netqueue_sockets *sockets)
{
	*sockets = (struct netqueue_sockets){ .route.bus = NETLINK_ROUTE,
					      .generic.bus = NETLINK_GENERIC };
}

void netqueue_close(struct netqueue_sockets *sockets)
{
	netlink_close(&sockets->route);
	netlink_close(&sockets->generic);
}

struct netqueue netqueue_blank(enum netif_dir dir, uint64_t index)
{
	struct netqueue queue = { .index = index, .dir = dir };

	memset(queue.of, 0xff, sizeof(queue.of));
	return queue;
}

struct watch {
	void (*changed)(void *, uint64_t);
	void *context;
};

static void take_notice(void *context, const struct nlmsghdr *message)
{
	const struct watch *watch = context;
	const void *about = mnl_nlmsg_get_payload(message);
	size_t size = mnl_nlmsg_get_payload_len(message);
	uint16_t type = message->nlmsg_type;

	if (type == RTM_NEWLINK && size >= sizeof(struct ifinfomsg))
		watch->changed(watch->context,
			       (uint64_t)((const struct ifinfomsg *)about)->ifi_index);
	if ((type == RTM_NEWQDISC || type == RTM_DELQDISC) && size >= sizeof(struct tcmsg))
		watch->changed(watch->context,
			       (uint64_t)((const struct tcmsg *)about)->tcm_ifindex);
}

bool netqueue_watch(struct netlink *notices, void (*changed)(void *, uint64_t ifindex),
		    void *context)
{
	return netlink_listen(notices, RTMGRP_LINK | RTMGRP_TC, take_notice,
			      &(struct watch){ changed, context }) != ENOBUFS;
}

static void take_qstats(void *context, const struct nlmsghdr *message)
{
	const struct visit *to = context;
	const struct nlattr *attribute;
	uint64_t found[QSTATS_ATTRIBUTES];

	memset(found, 0xff, sizeof(found));
	mnl_attr_for_each(attribute, message,
			  GENL_HDRLEN) if (mnl_attr_get_type(attribute) < QSTATS_ATTRIBUTES)
		found[mnl_attr_get_type(attribute)] = netlink_uint(attribute);
	if (found[QSTATS_TYPE] >= NETIF_DIRS)
		return;
	struct netqueue queue =
		netqueue_blank((enum netif_dir)found[QSTATS_TYPE], found[QSTATS_QUEUE]);
	bool rx = queue.dir == NETIF_RX;

	queue.ifindex = found[QSTATS_IFINDEX];
	queue.of[NETQUEUE_PACKETS] = found[rx ? QSTATS_RX_PACKETS : QSTATS_TX_PACKETS];
	queue.of[NETQUEUE_BYTES] = found[rx ? QSTATS_RX_BYTES : QSTATS_TX_BYTES];
	queue.of[NETQUEUE_DROPS] = found[rx ? QSTATS_RX_HW_DROPS : QSTATS_TX_HW_DROPS];
	queue.of[NETQUEUE_STOPS] = found[QSTATS_TX_STOP];
	to->visit(to->context, &queue);
}

int netqueue_dump_qstats(struct netqueue_sockets *sockets, netqueue_visitor *visit, void *context)
{
	if (!sockets->family_sought)
		sockets->family = netlink_family(&sockets->generic, "netdev");
	sockets->family_sought = true;
	if (!sockets->family)
		return EOPNOTSUPP;
	mnl_attr_put_u32(netlink_command(&sockets->generic, sockets->family, QSTATS_GET),
			 QSTATS_SCOPE, QSTATS_SCOPE_QUEUE);
	return netlink_dump(&sockets->generic, take_qstats, &(struct visit){ visit, context });
}

/* Copies an attribute that holds at least `size` bytes. It need not be aligned for them. */
static bool unpack(const struct nlattr *attribute, void *to, size_t size)
{
	return mnl_attr_get_payload_len(attribute) >= size &&
	       memcpy(to, mnl_attr_get_payload(attribute), size);
}

static void take_class_counts(struct netqueue *queue, const struct nlattr *nest)
{
	const struct nlattr *attribute;
	struct gnet_stats_basic basic;
	struct gnet_stats_queue waiting;
	uint16_t before = 0;

	mnl_attr_for_each_nested(attribute, nest)
	{
		uint16_t type = mnl_attr_get_type(attribute);

		if (type == TCA_STATS_BASIC &&
		    unpack(attribute, &basic, sizeof(basic.bytes) + sizeof(basic.packets))) {
			queue->of[NETQUEUE_BYTES] = basic.bytes;
			queue->of[NETQUEUE_PACKETS] = basic.packets;
		} else if (type == CLASS_PACKETS_64 && before == TCA_STATS_BASIC) {
			queue->of[NETQUEUE_PACKETS] = netlink_uint(attribute);
		} else if (type == TCA_STATS_QUEUE &&
			   unpack(attribute, &waiting, sizeof(waiting))) {
			queue->of[NETQUEUE_DROPS] = waiting.drops;
			queue->of[NETQUEUE_BACKLOG] = waiting.qlen;
			queue->of[NETQUEUE_BACKLOG_BYTES] = waiting.backlog;
		}
		if (type != TCA_STATS_PAD)
			before = type;
	}
}

bool netqueue_has_class_per_queue(const char *kind)
{
	return !strcmp(kind, "mq") || !strcmp(kind, "mqprio") || !strcmp(kind, "taprio");
}

bool netqueue_holds_packets(const char *kind)
{
	return strcmp(kind, "noqueue") != 0 && strcmp(kind, "noop") != 0;
}

/* Reads a class or a qdisc as queue 0. False unless it has counts, and a kind that is `wanted`. */
static bool parse_tc(const struct nlmsghdr *message, bool (*wanted)(const char *),
		     struct netqueue *queue)
{
	const struct tcmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *attribute;
	const char *kind = "";

	if (mnl_nlmsg_get_payload_len(message) < sizeof(*header))
		return false;
	mnl_attr_for_each(attribute, message, sizeof(*header))
	{
		uint16_t type = mnl_attr_get_type(attribute);

		if (type == TCA_KIND && !mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING))
			kind = mnl_attr_get_str(attribute);
		if (type != TCA_STATS2 || !wanted(kind))
			continue;
		*queue = netqueue_blank(NETIF_TX, 0);
		queue->ifindex = (uint64_t)header->tcm_ifindex;
		queue->root = (uint16_t)(header->tcm_handle >> 16);
		take_class_counts(queue, attribute);
		return true;
	}
	return false;
}

/* The classes of its children are in the same dump, as are mqprio's sums for traffic classes. */
static void take_class(void *context, const struct nlmsghdr *message)
{
	enum { FIRST_TRAFFIC_CLASS = 0xffe0 };
	const struct visit *to = context;
	const struct tcmsg *class = mnl_nlmsg_get_payload(message);
	struct netqueue queue;

	if (!parse_tc(message, netqueue_has_class_per_queue, &queue) ||
	    TC_H_MIN(class->tcm_handle) >= FIRST_TRAFFIC_CLASS)
		return;
	queue.index = TC_H_MIN(class->tcm_handle) - 1;
	queue.leaf = (uint16_t)(class->tcm_info >> 16);
	to->visit(to->context, &queue);
}

static void take_root(void *context, const struct nlmsghdr *message)
{
	const struct visit *to = context;
	const struct tcmsg *qdisc = mnl_nlmsg_get_payload(message);
	struct netqueue queue;

	if (!parse_tc(message, netqueue_holds_packets, &queue))
		return;
	if (qdisc->tcm_parent == TC_H_INGRESS)
		queue.dir = NETIF_RX;
	else if (qdisc->tcm_parent != TC_H_ROOT)
		return;
	to->visit(to->context, &queue);
}

int netqueue_dump_roots(struct netqueue_sockets *sockets, netqueue_visitor *visit, void *context)
{
	netlink_request(&sockets->route, RTM_GETQDISC, sizeof(struct tcmsg));
	return netlink_dump(&sockets->route, take_root, &(struct visit){ visit, context });
}

int netqueue_dump_classes(struct netqueue_sockets *sockets, uint64_t ifindex,
			  netqueue_visitor *visit, void *context)
{
	struct tcmsg *request = mnl_nlmsg_get_payload(
		netlink_request(&sockets->route, RTM_GETTCLASS, sizeof(*request)));

	request->tcm_ifindex = (int)ifindex;
	return netlink_dump(&sockets->route, take_class, &(struct visit){ visit, context });
}
