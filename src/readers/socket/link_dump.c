#include "readers/socket/link_dump.h"

#include <linux/ethtool.h>
#include <linux/if_bonding.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>

#include "model/reader.h"
#include "os/ethtool.h"

/* IF_OPER_* and IFF_LOWER_UP, from linux/if.h, which clashes with net/if.h. */
enum { OPER_UNKNOWN, OPER_DOWN = 2, OPER_LOWER_DOWN, OPER_TESTING, OPER_DORMANT, OPER_UP };
enum { HAS_CARRIER = 1 << 16 };

static uint64_t number_in(struct netlink_part within, uint16_t type)
{
	struct netlink_part found = netlink_find(within, type);
	uint32_t number;

	if (found.size == sizeof(uint8_t))
		return (uint8_t)*found.at;
	if (found.size != sizeof(number))
		return MISSING;
	memcpy(&number, found.at, sizeof(number));
	return number;
}

static bool says(struct netlink_part part, const char *text)
{
	return part.size == strlen(text) + 1 && !memcmp(part.at, text, part.size);
}

/* The words are those of the table `net`. The flags change up to a second before `operstate`. */
static const char *state_of(uint64_t operstate, unsigned flags, bool has_failed)
{
	if (!(flags & IFF_UP))
		return "off";
	if (!(flags & HAS_CARRIER))
		return "no-carrier";
	switch (operstate) {
	case OPER_UNKNOWN:
	case OPER_UP:
		return has_failed ? "failed" : "up";
	case OPER_DOWN:
	case OPER_LOWER_DOWN:
		return "no-carrier";
	case OPER_TESTING:
		return "testing";
	case OPER_DORMANT:
		return "dormant";
	default:
		return NULL;
	}
}

/* `software` names the kind of a link that was made by a program. Hardware has none. */
static enum net_kind kind_of(const struct link_details *link, uint16_t medium,
			     struct netlink_part software)
{
	enum net_kind named = netkind_alone(NULL, link->name);

	if (named == NET_LOOPBACK)
		return named;
	if (medium != ARPHRD_ETHER && medium != ARPHRD_INFINIBAND)
		return NET_TUNNEL;
	if (!software.size)
		return NET_HARDWARE;
	if (link->parent != MISSING || says(software, "bridge") || says(software, "bond"))
		return NET_STACKED;
	if (says(software, "vxlan") || says(software, "geneve"))
		return NET_TUNNEL;
	if (says(software, "tun"))
		return NET_TAP;
	if (says(software, "veth"))
		return named == NET_RELAY ? NET_RELAY : NET_VIRTUAL;
	return link->outer == MISSING ? named : NET_VIRTUAL;
}

bool link_parse(const struct nlmsghdr *message, struct link_details *link)
{
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);
	struct netlink_part all = netlink_attributes(message, sizeof(*header));
	struct netlink_part name = netlink_find(all, IFLA_IFNAME);
	struct netlink_part info = netlink_find(all, IFLA_LINKINFO);
	struct netlink_part software = netlink_find(info, IFLA_INFO_KIND);

	if (!name.size || name.size > sizeof(link->name) || name.at[name.size - 1])
		return false;
	*link = (struct link_details){
		.index = (uint32_t)header->ifi_index,
		.master = number_in(all, IFLA_MASTER),
		.parent = number_in(all, IFLA_LINK),
		.is_bonded = says(netlink_find(info, IFLA_INFO_SLAVE_KIND), "bond"),
		.losses = number_in(all, IFLA_CARRIER_DOWN_COUNT),
		.drops = { MISSING, MISSING },
		.megabits = MISSING,
	};
	memcpy(link->name, name.at, name.size);
	link->outer = netlink_find(all, IFLA_LINK_NETNSID).size ? link->parent : MISSING;
	if (link->outer != MISSING || says(software, "veth"))
		link->parent = MISSING;
	uint64_t verdict =
		number_in(netlink_find(info, IFLA_INFO_SLAVE_DATA), IFLA_BOND_SLAVE_MII_STATUS);

	link->state = state_of(number_in(all, IFLA_OPERSTATE), header->ifi_flags,
			       link->is_bonded && verdict == BOND_LINK_DOWN);
	link->kind = kind_of(link, header->ifi_type, software);
	return true;
}

const struct link_details *link_dump_find(const struct link_dump *dump, const char *name)
{
	for (size_t i = 0; i < dump->links.count; i++)
		if (!strcmp(dump->links.at[i].name, name))
			return &dump->links.at[i];
	return NULL;
}

const char *link_dump_upper(const struct link_dump *dump, const struct link_details *link)
{
	for (size_t i = 0; i < dump->links.count; i++) {
		const struct link_details *other = &dump->links.at[i];

		if (link->master == MISSING ? other->parent == link->index
					    : other->index == link->master)
			return other->name;
	}
	return "";
}

static struct link_details *link_numbered(const struct link_dump *dump, uint64_t index)
{
	for (size_t i = 0; i < dump->links.count; i++)
		if (dump->links.at[i].index == index)
			return &dump->links.at[i];
	return NULL;
}

static void take_link(void *context, const struct nlmsghdr *message)
{
	struct link_dump *dump = context;
	struct link_details link;

	if (link_parse(message, &link))
		ARRAY_PUSH(dump->links, link);
}

static void take_address(void *context, const struct nlmsghdr *message)
{
	const struct ifaddrmsg *address = mnl_nlmsg_get_payload(message);

	if (mnl_nlmsg_get_payload_len(message) < sizeof(*address) ||
	    address->ifa_scope != RT_SCOPE_UNIVERSE)
		return;
	struct link_details *link = link_numbered(context, address->ifa_index);

	if (!link)
		return;
	link->is_addressed = true;
	/* Despite a name like veth1, this is the namespace's own way out. */
	if (link->kind == NET_RELAY && link->master == MISSING)
		link->kind = NET_VIRTUAL;
}

static void take_qdisc(void *context, const struct netqueue *qdisc)
{
	struct link_details *link = link_numbered(context, qdisc->ifindex);

	if (link)
		link->drops[qdisc->dir] = qdisc->of[NETQUEUE_DROPS];
}

/* Any socket of the namespace serves for this. */
static void ask_card(int socket, struct link_details *link)
{
	struct ethtool_about about;
	struct ethtool_cmd settings = { .cmd = ETHTOOL_GSET };

	if (!ethtool_about(&(struct ethtool){ .socket = socket }, link->name, &about))
		snprintf(link->driver, sizeof(link->driver), "%s", about.driver);
	if (netif_request(socket, link->name, SIOCETHTOOL, &settings))
		return;
	uint64_t megabits = (uint64_t)settings.speed_hi << 16 | settings.speed;

	if (megabits && megabits < INT32_MAX)
		link->megabits = megabits;
}

/* It ends at a failure, since a further request would go to our own namespace. */
static int dump_all(struct link_dump *dump)
{
	struct netlink *route = &dump->sockets.route;
	int problem;

	netlink_request(route, RTM_GETLINK, sizeof(struct ifinfomsg));
	if ((problem = netlink_dump(route, take_link, dump)))
		return problem;
	netlink_request(route, RTM_GETADDR, sizeof(struct ifaddrmsg));
	if ((problem = netlink_dump(route, take_address, dump)))
		return problem;
	if ((problem = netqueue_dump_roots(&dump->sockets, take_qdisc, dump)))
		return problem;
	for (size_t i = 0; i < dump->links.count; i++)
		if (dump->links.at[i].kind == NET_HARDWARE)
			ask_card(mnl_socket_get_fd(route->socket), &dump->links.at[i]);
	return 0;
}

static void work(void *data)
{
	struct link_dump *dump = data;

	dump->problem = dump_all(dump);
	netqueue_close(&dump->sockets);
}

static void release(void *data)
{
	struct link_dump *dump = data;

	netqueue_close(&dump->sockets);
	free(dump->links.at);
}

const struct slow_kind link_dump_kind = { N_("list of a namespace's interfaces"),
					  sizeof(struct link_dump), work, release };
