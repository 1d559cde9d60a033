#include "readers/socket/conntrack_dump.h"

#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include <string.h>

static bool take_address(struct netlink_part ip, uint16_t type, uint16_t ipv6_type,
			 uint8_t *address)
{
	struct netlink_part ipv4 = netlink_find(ip, type), ipv6 = netlink_find(ip, ipv6_type);
	struct socket_end end;

	if (ipv4.size == sizeof(struct in_addr))
		socket_end_set_ipv4(&end, ipv4.at);
	else if (ipv6.size == sizeof(end.address))
		memcpy(end.address, ipv6.at, sizeof(end.address));
	else
		return false;
	memcpy(address, end.address, sizeof(end.address));
	return true;
}

bool conntrack_parse(const struct nlmsghdr *message, struct flow_key *key)
{
	struct netlink_part all = netlink_attributes(message, sizeof(struct nfgenmsg));
	struct netlink_part tuple = netlink_find(all, CTA_TUPLE_ORIG);
	struct netlink_part ip = netlink_find(tuple, CTA_TUPLE_IP),
			    protocol = netlink_find(tuple, CTA_TUPLE_PROTO);
	struct netlink_part number = netlink_find(protocol, CTA_PROTO_NUM),
			    port = netlink_find(protocol, CTA_PROTO_DST_PORT);

	if (number.size != sizeof(key->protocol))
		return false;
	*key = (struct flow_key){ .protocol = (uint8_t)*number.at };
	if (port.size == sizeof(key->port))
		key->port = (uint16_t)((uint8_t)port.at[0] << 8 | (uint8_t)port.at[1]);
	return take_address(ip, CTA_IP_V4_SRC, CTA_IP_V6_SRC, key->peer) &&
	       take_address(ip, CTA_IP_V4_DST, CTA_IP_V6_DST, key->target);
}

static void take_flow(void *context, const struct nlmsghdr *message)
{
	struct conntrack_dump *dump = context;
	struct flow_key key;

	if (conntrack_parse(message, &key))
		ARRAY_PUSH(dump->flows, key);
}

static void work(void *data)
{
	struct conntrack_dump *dump = data;
	struct netlink *netlink = &dump->netlink;

	netlink_request(netlink, NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_GET,
			sizeof(struct nfgenmsg));
	bool has_more = !netlink_send(netlink);

	while (has_more && dump->flows.count < CONNTRACK_SAMPLE)
		has_more = !netlink_receive(netlink) &&
			   netlink_deliver(netlink, take_flow, dump) == NETLINK_MORE;
	netlink_close(netlink);
}

static void release(void *data)
{
	struct conntrack_dump *dump = data;

	netlink_close(&dump->netlink);
	free(dump->flows.at);
}

const struct slow_kind conntrack_dump_kind = { N_("list of tracked flows"),
					       sizeof(struct conntrack_dump), work, release };
