#include "os/netkind.h"

#include <fnmatch.h>
#include <net/if_arp.h>
#include <string.h>

#include "base/text.h"
#include "os/netif.h"

const char *netkind_name(enum net_kind kind)
{
	static const char *const names[NET_KINDS] = {
		[NET_HARDWARE] = "hardware", [NET_VIRTUAL] = "virtual", [NET_TAP] = "relay",
		[NET_RELAY] = "relay",       [NET_TUNNEL] = "relay",    [NET_STACKED] = "stacked",
		[NET_LOOPBACK] = "loopback",
	};

	return names[kind];
}

static bool has_vlan_name(const char *name)
{
	return strchr(name, '.') || !strncmp(name, "vlan", strlen("vlan"));
}

/* Xen's name for the link to a guest, such as vif1.0. */
static bool has_backend_name(const char *name)
{
	return !fnmatch("vif[0-9]*.[0-9]*", name, 0);
}

static enum net_kind kind_by_name(const char *name)
{
	static const char *const stacked[] = { "docker", "br",    "virbr",   "cni",
					       "podman", "lxcbr", "lxdbr",   "xenbr",
					       "bond",   "team",  "ifb",     "ovs-",
					       "dummy",  "k6t-",  "flannel", NULL };
	static const char *const relays[] = { "veth", "vnet", "cali", "lxc", NULL };
	static const char *const tunnels[] = { "tun",    "wg",     "gre",       "vxlan", "geneve",
					       "genev_", "erspan", "sit",       "ip6",   "ip_",
					       "ipsec",  "xfrm",   "tailscale", NULL };

	if (has_backend_name(name))
		return NET_RELAY;
	if (text_has_prefix(name, stacked) || has_vlan_name(name))
		return NET_STACKED;
	if (text_has_prefix(name, relays))
		return NET_RELAY;
	if (text_has_prefix(name, tunnels))
		return NET_TUNNEL;
	return strncmp(name, "tap", strlen("tap")) ? NET_VIRTUAL : NET_TAP;
}

static bool starts_with(const struct root *sysfs, const char *path, const char *const *prefixes)
{
	struct buf text = { 0 };
	bool found = !root_read(sysfs, path, &text) && text_has_prefix(text.data, prefixes);

	buf_free(&text);
	return found;
}

static bool is_xen_backend(const struct root *sysfs, const char *name)
{
	return has_backend_name(name) || starts_with(sysfs, NETIF_SYSFS(name, "device/nodename"),
						     (const char *[]){ "backend/", NULL });
}

/* Most tunnels have no link layer. Those that carry Ethernet say what they are in `uevent`. */
static bool is_tunnel(const struct root *sysfs, const char *name)
{
	static const char *const types[] = { "DEVTYPE=vxlan", "DEVTYPE=geneve", "DEVTYPE=l2tpeth",
					     NULL };
	uint64_t type;

	if (!root_read_uint(sysfs, NETIF_SYSFS(name, "type"), &type))
		return false;
	return (type != ARPHRD_ETHER && type != ARPHRD_INFINIBAND) ||
	       starts_with(sysfs, NETIF_SYSFS(name, "uevent"), types);
}

/* Whether it was made on another interface, which may have stayed in another namespace. */
static bool has_parent(const struct root *sysfs, const char *name)
{
	uint64_t parent;

	return root_read_uint(sysfs, NETIF_SYSFS(name, "iflink"), &parent) &&
	       parent != netif_sysfs_index(sysfs, name);
}

enum net_kind netkind_alone(const struct root *sysfs, const char *name)
{
	enum net_kind named = kind_by_name(name);

	if (!strcmp(name, "lo"))
		return NET_LOOPBACK;
	if (!sysfs)
		return named;
	if (root_exists(sysfs, NETIF_SYSFS(name, "device")))
		return is_xen_backend(sysfs, name) ? NET_RELAY : NET_HARDWARE;
	/* A VLAN is stacked only if its parent is here, which netkind_in_place() sees. */
	if (named == NET_STACKED && has_vlan_name(name) && has_parent(sysfs, name))
		return NET_VIRTUAL;
	if (named != NET_VIRTUAL)
		return named;
	if (is_tunnel(sysfs, name))
		return NET_TUNNEL;
	return root_exists(sysfs, NETIF_SYSFS(name, "tun_flags")) ? NET_TAP : NET_VIRTUAL;
}

static void note_lower(void *found, const char *entry)
{
	*(bool *)found |= !strncmp(entry, "lower_", strlen("lower_")) || !strcmp(entry, "bridge");
}

/* As a bond, a VLAN, a macvlan or a bridge does. */
static bool sits_on_others(const struct root *sysfs, const char *name)
{
	bool found = false;

	root_list(sysfs, NETIF_SYSFS(name, "."), note_lower, &found);
	return found;
}

enum net_kind netkind_in_place(const struct root *sysfs, const char *name, enum net_kind alone)
{
	if (!sysfs || alone >= NET_STACKED)
		return alone;
	if (alone != NET_HARDWARE)
		return sits_on_others(sysfs, name) ? NET_STACKED : alone;
	/* Hyper-V's adapter counts its virtual function's bytes as its own too. */
	if (root_exists(sysfs, NETIF_SYSFS(name, "master/device")))
		return NET_RELAY;
	/* So does a built-in switch's uplink those of its ports. */
	return root_exists(sysfs, NETIF_SYSFS(name, "dsa")) ? NET_STACKED : NET_HARDWARE;
}

enum net_kind netkind_rank(enum net_kind kind, bool has_carried)
{
	return kind == NET_TUNNEL && !has_carried ? NET_STACKED : kind;
}

/* A representor shares its device with the uplink. */
bool netkind_may_represent(const struct root *sysfs, const char *name)
{
	uint64_t sharers;

	return root_count(sysfs, NETIF_SYSFS(name, "device/net"), &sharers) || sharers > 1;
}

/* A physical port is p0 or p0s1. A function's is pf0, pf0vf1, c1pf0sf8 or vf1. */
bool netkind_is_representor(const char *port_name)
{
	return !fnmatch("*[pv]f[0-9]*", port_name, 0);
}

void netkind_capture(struct capture *capture, const struct root *sysfs, const char *name,
		     const char *prefix)
{
	static const char *const marks[] = { "device", "master/device", "dsa", "tun_flags" };
	static const char *const files[] = { "ifindex", "iflink", "type", "uevent",
					     "device/nodename" };

	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (root_exists(sysfs, NETIF_SYSFS(name, marks[i])))
			capture_write(capture,
				      PATH_OF("%s%s/.present", prefix, NETIF_SYSFS(name, marks[i])),
				      "", 0);
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (!root_read(sysfs, NETIF_SYSFS(name, files[i]), &capture->text))
			capture_write(capture, PATH_OF("%s%s", prefix, NETIF_SYSFS(name, files[i])),
				      capture->text.data, capture->text.len);
	if (sits_on_others(sysfs, name))
		capture_write(capture, PATH_OF("%s%s", prefix, NETIF_SYSFS(name, "lower_")), "", 0);
}
