/* /proc/net/dev: each interface, and the host's total with each byte counted once. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/text.h"
#include "model/freshness.h"
#include "model/roster.h"
#include "model/total.h"
#include "os/netif.h"
#include "readers/procfs/procfs.h"

static const struct table_spec net_table = {
	.name = "net",
	.title = N_("Net"),
	.help = N_("Each network interface"),
	.key = "name",
	.label = "name",
	.activity = "bytes:rate",
	.sort = "bytes:rate",
	.precedence = "kind",
	.columns = "name kind@6 driver:screen@7 bytes:rate rx.bytes:rate rx.bytes:rate:history@3 "
		   "tx.bytes:rate tx.bytes:rate:history@3 rx.packets:rate@1 tx.packets:rate@5 "
		   "drops:rate@2 rx.skew:screen@2 tx.skew:screen@5 rx.drops:rate@9 tx.drops:rate@9 "
		   "rx.errors:rate@8 tx.errors:rate@8 util.pct@4 speed@10 rx.bytes@11 tx.bytes@11",
	.opens = "nicstat",
	.unfolds = "queue",
	.pane = 5,
};

enum { RX_BYTES = 0, TX_BYTES = 8, COLUMN_COUNT = 16, NET_NAME = 16, NET_INDEX, NET_KIND };

/* The counters come first, in the kernel's column order. */
static const struct field_spec net_fields[] = {
	[RX_BYTES] = COUNTER("rx.bytes", "RX", UNIT_BYTES, N_("Bytes received")),
	COUNTER("rx.packets", "RXPKT", UNIT_COUNT, N_("Packets received")),
	COUNTER("rx.errors", "RXERR", UNIT_COUNT, N_("Bad packets received")),
	COUNTER("rx.drops", "RXDROP", UNIT_COUNT, N_("Received packets dropped or missed")),
	COUNTER("rx.fifo", "RXFIFO", UNIT_COUNT, N_("Receive FIFO overruns")),
	COUNTER("rx.frame", "RXFRAME", UNIT_COUNT, N_("Length, overrun, CRC and framing errors")),
	COUNTER("rx.compressed", "RXCOMP", UNIT_COUNT, N_("Compressed packets received")),
	COUNTER("rx.multicast", "RXMCAST", UNIT_COUNT, N_("Multicast packets received")),
	[TX_BYTES] = COUNTER("tx.bytes", "TX", UNIT_BYTES, N_("Bytes sent")),
	COUNTER("tx.packets", "TXPKT", UNIT_COUNT, N_("Packets sent")),
	COUNTER("tx.errors", "TXERR", UNIT_COUNT, N_("Packets that failed to be sent")),
	COUNTER("tx.drops", "TXDROP", UNIT_COUNT, N_("Packets dropped before sending")),
	COUNTER("tx.fifo", "TXFIFO", UNIT_COUNT, N_("Transmit FIFO underruns")),
	COUNTER("tx.collisions", "TXCOLL", UNIT_COUNT, N_("Collisions while sending")),
	COUNTER("tx.carrier", "TXCARR", UNIT_COUNT, N_("Carrier, abort and window errors")),
	COUNTER("tx.compressed", "TXCOMP", UNIT_COUNT, N_("Compressed packets sent")),
	[NET_NAME] = TEXT("name", "INTERFACE", 15, N_("The interface's name")),
	[NET_INDEX] =
		NUMBER("ifindex", "INDEX", 5, N_("Its index, which a new name leaves as it is")),
	[NET_KIND] = TEXT("kind", "KIND", 8, N_("hardware, virtual, relay, stacked or loopback")),
	SUM("bytes", "TOTAL", UNIT_BYTES, "rx.bytes + tx.bytes", N_("Bytes received and sent")),
	SUM("drops", "DROP", UNIT_COUNT, "rx.drops + tx.drops", N_("Packets dropped, both ways")),
	DERIVED("rx.size", "RXSIZE", UNIT_BYTES, "delta(rx.bytes) / delta(rx.packets)",
		N_("Mean size of a received packet")),
	DERIVED("tx.size", "TXSIZE", UNIT_BYTES, "delta(tx.bytes) / delta(tx.packets)",
		N_("Mean size of a sent packet")),
};

static const struct field_spec link_fields[] = {
	GAUGE("speed", "SPEED", UNIT_BITS_PER_SEC, N_("Link speed, for hardware only"),
	      .scale = 1000000),
	DERIVED("util.pct", "UTIL%", UNIT_PCT, "800 * max(rate(rx.bytes), rate(tx.bytes)) / speed",
		N_("The busier direction, as a share of the link speed")),
};

static const struct field_spec host_fields[] = {
	COUNTER("net.rx", "RX", UNIT_BYTES, N_("Bytes received by the host, each counted once")),
	COUNTER("net.tx", "TX", UNIT_BYTES, N_("Bytes sent by the host, each counted once")),
};

enum { COUNTERS, LINK, HOST };

static const struct group_spec groups[] = {
	[COUNTERS] = GROUP("net", "counters", net_fields, NULL),
	[LINK] = GROUP("net", "link", link_fields, NULL),
	[HOST] = GROUP("system", "net", host_fields, "net/counters"),
};

/*
 * From the outside in. The host's total is over the first kind that it has: hardware on a real
 * machine, and in a container the veth that is all it can see.
 */
enum net_kind { NET_HARDWARE, NET_VIRTUAL, NET_RELAY, NET_STACKED, NET_LOOPBACK };

static const char *const kind_names[] = { "hardware", "virtual", "relay", "stacked", "loopback" };

struct interface {
	enum net_kind kind;
	bool speed_due;    /* until there is an answer */
	bool speed_costly; /* to hold the RTNL lock that long in every sample would do harm */
	bool settled;      /* a veth or the like, which stays what it is while it keeps its name */
	bool in_sysfs;     /* which may be that of another network namespace */
	bool listed;       /* in proc/net/dev */
};

struct interfaces {
	struct roster roster;
	ARRAY(struct interface) by_slot;
	struct slow_read *speeds;
	int socket, file; /* each plus one; the file is the live system's proc/net/dev */
};

/* proc/net is the namespace of whoever asks, which for a host's procfs would be ours. */
static const char *counters_path(const struct root *root)
{
	return root->path && root->real_proc ? "proc/1/net/dev" : "proc/net/dev";
}

static void note_lower(void *found, const char *name)
{
	*(bool *)found |= !strncmp(name, "lower_", 6);
}

/* Whether it sits on other interfaces, as a bond, a VLAN or a bridge with ports does. */
static bool has_lower(const struct root *root, const char *name)
{
	bool found = false;

	root_list(root, NETIF_SYSFS(name, "."), note_lower, &found);
	return found;
}

/* The names decide where there is no sysfs to say better. */
static enum net_kind classify(const struct root *root, const char *name, bool use_sysfs)
{
	static const char *const stacked[] = { "docker", "br-",   "virbr",   "cni",   "podman",
					       "lxcbr",  "lxdbr", "bond",    "team",  "vlan",
					       "ifb",    "ovs-",  "flannel", "dummy", NULL };
	static const char *const relays[] = { "veth", "tap", "tun", "vnet",      "wg",
					      "cali", "lxc", "gre", "vxlan",     "erspan",
					      "sit",  "ip6", "ip_", "tailscale", NULL };

	if (!strcmp(name, "lo"))
		return NET_LOOPBACK;
	if (use_sysfs && root_exists(root, NETIF_SYSFS(name, "device"))) {
		/* Hyper-V's adapter counts its virtual function's bytes as its own too. */
		if (root_exists(root, NETIF_SYSFS(name, "master/device")))
			return NET_RELAY;
		/* So does a built-in switch's uplink those of its ports. */
		return root_exists(root, NETIF_SYSFS(name, "dsa")) ? NET_STACKED : NET_HARDWARE;
	}
	if (text_has_prefix(name, stacked) || strchr(name, '.') ||
	    (use_sysfs &&
	     (root_exists(root, NETIF_SYSFS(name, "bridge")) || has_lower(root, name))))
		return NET_STACKED;
	return text_has_prefix(name, relays) ? NET_RELAY : NET_VIRTUAL;
}

static void examine(struct interface *interface, const struct root *root, const char *name,
		    bool use_sysfs)
{
	interface->kind = classify(root, name, use_sysfs);
	interface->settled = interface->kind == NET_RELAY &&
			     !(use_sysfs && root_exists(root, NETIF_SYSFS(name, "device")));
}

static bool is_name(const char *name)
{
	return *name && !strpbrk(name, "/ \t") && strcmp(name, "..") != 0;
}

/* Old kernels leave no space between the colon and a wide number. */
static const char *parse_name(char **line)
{
	char *colon = strrchr(*line, ':');

	if (!colon)
		return NULL;
	*colon = '\0';
	const char *name = scan_trim(*line);

	*line = colon + 1;
	return is_name(name) ? name : NULL;
}

static uint64_t index_of(struct interfaces *all, const struct root *root, const char *name)
{
	if (root->path)
		return netif_sysfs_index(root, name);
	if (!all->socket)
		all->socket = netif_open() + 1;
	return all->socket ? netif_index(all->socket - 1, name) : netif_sysfs_index(root, name);
}

struct pass {
	struct interfaces *all;
	const struct sample *sample;
	const struct group_ref *handles;
	int64_t time;
};

/*
 * `line` is what follows the name in proc/net/dev, or NULL. Returns whether it had its counters,
 * but for a last one that may be cut.
 */
static bool put_interface(const struct pass *pass, const char *name, char *line)
{
	struct interfaces *all = pass->all;
	const struct root *root = pass->sample->root;
	const struct group_ref *counters = &pass->handles[COUNTERS];
	uint64_t values[NET_KIND], index = index_of(all, root, name);
	uint32_t slot =
		roster_claim(&all->roster, counters->table, index ? index : map_text_key(name));

	if (slot == NONE)
		return false;
	ARRAY_RESERVE(all->by_slot, (size_t)slot + 1);
	struct interface *interface = &all->by_slot.at[slot];
	const char *before =
		blob_text(table_blob(counters->table, slot, counters->first_field + NET_NAME));
	bool known = before && !strcmp(before, name) && root->real_proc;

	values_clear(values, COUNT_OF(values));
	if (line)
		scan_uints(&line, values, COLUMN_COUNT);
	if (!known || fresh_turn(pass->sample->store, slot) ||
	    (!interface->settled && fresh_is_due(pass->sample, counters, slot))) {
		interface->in_sysfs = (known && interface->in_sysfs) ||
				      netif_in_sysfs(root, all->socket - 1, name, index);
		examine(interface, root, name, interface->in_sysfs);
	}
	if (!known)
		interface->speed_due = true;
	interface->listed = line;
	values[NET_INDEX] = index ? index : MISSING;
	group_put(counters, slot, pass->time, values);
	group_put_text(counters, slot, NET_NAME, name);
	group_put_text(counters, slot, NET_KIND, kind_names[interface->kind]);
	return values[COLUMN_COUNT - 2] != MISSING;
}

/* A tree may know an interface only by what ethtool printed. Its queues need a row to be under. */
static void put_unlisted(void *context, const char *name)
{
	const struct pass *pass = context;

	if (is_name(name) &&
	    root_exists(pass->sample->root, PATH_OF("ethtool/%s/statistics", name)))
		put_interface(pass, name, NULL);
}

/* A total that lacks one of its parts would be wrong, which is worse than missing. */
static void put_host(const struct interfaces *all, const struct group_ref *handles, int64_t time)
{
	const struct group_ref *counters = &handles[COUNTERS];
	struct total totals[COUNT_OF(host_fields)] = { 0 };
	enum net_kind outermost = NET_STACKED;

	table_for_each(slot, counters->table)
		if (all->by_slot.at[slot].listed)
			outermost = MIN(outermost, all->by_slot.at[slot].kind);
	table_for_each(slot, counters->table) {
		if (!all->by_slot.at[slot].listed || all->by_slot.at[slot].kind != outermost)
			continue;
		if (group_number(counters, slot, TX_BYTES) == MISSING) {
			group_fail(&handles[HOST], row_only(handles[HOST].table), 0);
			return;
		}
		total_add(&totals[0], counters, slot, RX_BYTES, 0);
		total_add(&totals[1], counters, slot, TX_BYTES, 0);
	}
	total_put(&handles[HOST], row_only(handles[HOST].table), time, totals);
}

static bool speed_is_due(const struct interface *interface, const struct sample *sample,
			 const struct group_ref *group, uint32_t slot)
{
	if (interface->speed_due || table_status(group->table, slot, group->index) != STATUS_OK)
		return true;
	return interface->speed_costly && sample->demand->freshness != FRESH_EXACT
		       ? fresh_turn(sample->store, slot)
		       : fresh_is_due(sample, group, slot);
}

/* Returns whether it has started a read. */
static bool ask_speeds(struct interfaces *all, const struct sample *sample,
		       const struct group_ref *group)
{
	struct netif_speeds *speeds = slow_prepare(all->speeds);

	if (speeds)
		netif_speeds_clear(speeds);
	table_for_each(slot, group->table) {
		struct interface *interface = &all->by_slot.at[slot];
		/* A virtual link claims a speed that limits nothing. */
		bool has_speed = interface->kind == NET_HARDWARE;

		interface->speed_due = has_speed && speed_is_due(interface, sample, group, slot);
		if (!has_speed)
			group_put(group, slot, 0, &(uint64_t){ MISSING });
		if (!interface->speed_due || !speeds)
			continue;
		const char *path = NETIF_SYSFS(row_key_text(group->table, slot), "speed");

		ARRAY_PUSH(
			speeds->links,
			(struct netif_speed){ .owner = group->table->rows[slot].id,
					      .fd = root_open_file(sample->root, path, O_RDONLY) });
	}
	if (!speeds || !speeds->links.count)
		return false;
	slow_start(all->speeds);
	return true;
}

static void take_speeds(struct interfaces *all, const struct netif_speeds *speeds,
			const struct group_ref *group)
{
	for (size_t i = 0; i < speeds->links.count; i++) {
		const struct netif_speed *link = &speeds->links.at[i];
		uint32_t slot = table_find(group->table, link->owner);

		if (slot == NONE || !all->by_slot.at[slot].speed_due)
			continue;
		all->by_slot.at[slot].speed_due = false;
		all->by_slot.at[slot].speed_costly = link->cost > NETIF_CHEAP_READ;
		group_put(group, slot, 0, &(uint64_t){ link->megabits ? link->megabits : MISSING });
	}
}

static void put_speeds(struct interfaces *all, const struct sample *sample,
		       const struct group_ref *group)
{
	if (!all->speeds)
		all->speeds = slow_new(sample_slow_pool(sample), &netif_speeds_kind, 0, NULL);
	if (ask_speeds(all, sample, group))
		slow_wait(sample_slow_pool(sample));
	if (slow_take(all->speeds) == SLOW_DONE)
		take_speeds(all, slow_data(all->speeds), group);
	table_for_each(slot, group->table)
		if (all->by_slot.at[slot].speed_due)
			group_fail(group, slot, ETIMEDOUT);
	/* The next sample may be of another root, with another pool. */
	if (slow_is_settled(all->speeds)) {
		slow_free(all->speeds);
		all->speeds = NULL;
	}
}

/* With few interfaces, opening the file costs more than reading it. */
static int read_counters(struct interfaces *all, const struct root *root, struct buf *text)
{
	if (!all->file && !root->path) {
		int fd = root_open_file(root, counters_path(root), O_RDONLY);

		all->file = fd < 0 ? 0 : fd + 1;
	}
	return all->file ? root_read_fd(all->file - 1, text, SIZE_MAX, false)
			 : root_read(root, counters_path(root), text);
}

static void net_sample(void *state, const struct sample *sample, const struct group_ref *handles,
		       struct buf *text)
{
	struct interfaces *all = state;
	int problem = read_counters(all, sample->root, text);
	struct pass pass = { all, sample, handles, sample_time(sample) };
	bool cut = procfs_is_cut(text), complete = true;

	for (char *cursor = text->data, *line; (line = scan_line(&cursor));) {
		const char *name = parse_name(&line);

		complete = (name && put_interface(&pass, name, line)) || !cut;
	}
	if (sample->root->path)
		root_list(sample->root, "ethtool", put_unlisted, &pass);
	roster_drop_unclaimed(&all->roster, handles[COUNTERS].table);
	if (group_wanted(&handles[LINK], sample))
		put_speeds(all, sample, &handles[LINK]);
	if (problem || !complete)
		group_fail(&handles[HOST], row_only(handles[HOST].table), problem);
	else
		put_host(all, handles, pass.time);
}

static void net_close(void *state)
{
	struct interfaces *all = state;

	if (all->socket)
		close(all->socket - 1);
	if (all->file)
		close(all->file - 1);
	slow_free(all->speeds);
	roster_free(&all->roster);
	free(all->by_slot.at);
}

static void capture_interface(struct capture *capture, struct interfaces *all, const char *name)
{
	static const char *const marks[] = { "device", "master/device", "dsa", "bridge" };
	const struct root *root = capture->from;
	uint64_t index = index_of(all, root, name);

	if (index)
		capture_number(capture, NETIF_SYSFS(name, "ifindex"), index);
	if (!netif_in_sysfs(root, all->socket - 1, name, index))
		return;
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		capture_presence(capture, NETIF_SYSFS(name, marks[i]));
	if (has_lower(root, name))
		capture_write(capture, NETIF_SYSFS(name, "lower_"), "", 0);
	capture_file(capture, NETIF_SYSFS(name, "speed"));
}

static void net_capture(struct capture *capture)
{
	struct interfaces all = { 0 };

	if (!capture_file_as(capture, counters_path(capture->from), "proc/net/dev"))
		return;
	char *list = mem_string(capture->text.data);

	for (char *cursor = list, *line; (line = scan_line(&cursor));) {
		const char *name = parse_name(&line);

		if (name)
			capture_interface(capture, &all, name);
	}
	free(list);
	net_close(&all);
}

const struct procfs_part procfs_net = {
	PROCFS_TABLES(&net_table), PROCFS_GROUPS(groups), .state_size = sizeof(struct interfaces),
	.sample = net_sample,      .close = net_close,    .capture = net_capture,
};
