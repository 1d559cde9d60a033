#include "readers/socket/flows.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include "model/roster.h"
#include "model/value.h"
#include "readers/socket/counter_tables.h"
#include "readers/socket/owners.h"

static const struct table_spec flow_table = {
	.name = "flow",
	.title = N_("Flows"),
	.help = N_("The connections that have loss, or use up the ports or the conntrack table"),
	.key = "flow",
	.sort = "share.pct",
	.columns =
		"reason proto@4 peer target@3 port share.pct retransmits@2 ports@2 netns@5 pid@1 "
		"comm",
	.flags = TABLE_ON_DEMAND | TABLE_NOT_EXPORTED,
	.empty = N_("No rows: nothing is lost, and neither ports nor conntrack run short."),
};

enum {
	KEY,
	REASON,
	NETNS,
	PROTO,
	PEER,
	TARGET,
	PORT,
	INCOMING,
	SHARE,
	RETRANSMITS,
	RETRANSMITS_SHARE,
	PORTS,
	TIME_WAITS,
	PORTS_LIMIT,
	PID,
	COMM,
	STORED
};

static const struct field_spec fields[] = {
	[KEY] = NUMBER("flow", "FLOW", 10, N_("A number that stands for it")),
	[REASON] = TEXT("reason", "REASON", 9, N_("Why it is listed: loss, ports or conntrack")),
	[NETNS] = REFERENCE("netns", "NETNS", "netns", N_("The number of its network namespace")),
	[PROTO] = TEXT("proto", "PROTO", 5, N_("tcp, udp, icmp, or the protocol's number")),
	[PEER] = TEXT("peer", "PEER", 15,
		      N_("The other end's address, or for conntrack the source; missing for many")),
	[TARGET] = TEXT("target", "TARGET", 15,
			N_("For conntrack, the address that they go to; missing for many")),
	[PORT] = NUMBER("port", "PORT", 5, N_("The port that they were made to; missing for many")),
	[INCOMING] = NUMBER("incoming", "IN", 2, N_("1 if that port is at this end, else 0")),
	[SHARE] = GAUGE(
		"share.pct", "SHARE%", UNIT_PCT,
		N_("Its share of the retransmits seen, of the ports, or of the tracked flows"),
		.decimals = 1),
	[RETRANSMITS] = GAUGE("retransmits", "RETR/s", UNIT_MEAN,
			      N_("Segments sent again in a second"), .decimals = 1),
	[RETRANSMITS_SHARE] =
		GAUGE("retransmits.pct", "RETR%", UNIT_PCT,
		      N_("Those as a share of its segments, if it is outgoing"), .decimals = 1),
	[PORTS] = GAUGE("ports", "PORTS", UNIT_COUNT, N_("Local ports that it takes up")),
	[TIME_WAITS] = GAUGE("ports.time_wait", "TWAIT", UNIT_COUNT,
			     N_("Those of them whose connections are closed, and in time-wait")),
	[PORTS_LIMIT] =
		GAUGE("ports.limit", "MAXPORTS", UNIT_COUNT,
		      N_("The ports of the local range that are not reserved or listened on")),
	[PID] = REFERENCE("pid", "PID", "task", N_("The process that has most of its sockets")),
	[COMM] = TEXT("comm", "COMMAND", 15, N_("The program's short name")),
	DERIVED("ports.pct", "PORTS%", UNIT_PCT, "min(100, 100 * ports / ports.limit)",
		N_("The share of those ports that it takes up")),
};

static const struct group_spec group = GROUP("flow", "id", fields, "netns/listing");

static const char *const reason_names[] = {
	[FLOW_LOSS] = "loss", [FLOW_PORTS] = "ports", [FLOW_CONNTRACK] = "conntrack"
};

struct entry {
	struct flow flow;
	enum flow_reason reason;
	uint64_t serial, netns; /* of its namespace */
	uint64_t identity;
	uint32_t owners[FLOW_WITNESSES]; /* handles */
	uint64_t task;                   /* the ID of its owner's row, or 0 */
};

struct flows {
	struct group_ref group, range;
	struct roster roster;
	const struct table *tasks;
	ARRAY(struct entry) entries;
};

bool flows_are_wanted(const struct socket_pass *pass)
{
	return group_wanted(&pass->flows->group, pass->sample);
}

void flows_put_range(const struct search *search, uint64_t size)
{
	const struct socket_pass *pass = search->pass;
	const struct group_ref *range = &pass->flows->range;
	uint32_t slot = map_get(&pass->protocols->roster.slot_of, search->namespace->serial);

	if (slot == NONE || !group_wanted(range, pass->sample))
		return;
	if (size == MISSING)
		group_fail(range, slot, EPERM);
	else
		group_put(range, slot, 0, &size);
}

/* Removes those among the first `count` entries. */
static void drop_among(struct socket_pass *pass, size_t count, uint64_t serial,
		       enum flow_reason reason)
{
	struct flows *flows = pass->flows;
	size_t kept = 0;

	for (size_t i = 0; i < flows->entries.count; i++) {
		const struct entry *entry = &flows->entries.at[i];

		if (i >= count || entry->serial != serial || entry->reason != reason) {
			flows->entries.at[kept++] = *entry;
			continue;
		}
		for (int witness = 0; witness < FLOW_WITNESSES; witness++)
			owners_drop(pass->owners, entry->owners[witness]);
	}
	flows->entries.count = kept;
}

void flows_drop(struct socket_pass *pass, uint64_t serial, enum flow_reason reason)
{
	drop_among(pass, pass->flows->entries.count, serial, reason);
}

static struct entry make_entry(const struct search *search, enum flow_reason reason,
			       const struct flow *flow)
{
	const struct net_namespace *namespace = search->namespace;
	const struct flows *flows = search->pass->flows;
	struct entry entry = { *flow, reason, namespace->serial, namespace->id, .task = 0 };
	uint64_t parts[] = { map_bytes_key(&flow->key, sizeof(flow->key)), namespace->id, reason };

	entry.identity = map_bytes_key(parts, sizeof(parts));
	for (int i = 0; i < FLOW_WITNESSES; i++) {
		struct socket_info socket = { .netns = namespace->id,
					      .inode = flow->witnesses[i].inode,
					      .cgroup = flow->witnesses[i].cgroup };

		entry.owners[i] = owners_add(search->pass->owners, &socket, 0);
		owners_insist(search->pass->owners, entry.owners[i]);
	}
	/* Short connections are seldom caught open, so an owner is remembered. */
	for (size_t i = 0; i < flows->entries.count; i++)
		if (flows->entries.at[i].identity == entry.identity)
			entry.task = flows->entries.at[i].task;
	return entry;
}

void flows_replace(const struct search *search, enum flow_reason reason,
		   const struct flow_tally *tally)
{
	struct flows *flows = search->pass->flows;
	size_t count = flows->entries.count;

	for (size_t i = 0; i < tally->all.count; i++) {
		struct entry entry = make_entry(search, reason, &tally->all.at[i]);

		ARRAY_PUSH(flows->entries, entry);
	}
	drop_among(search->pass, count, search->namespace->serial, reason);
}

/* The slot of the process that most of its witnesses belong to, or NONE. */
static uint32_t commonest_owner(const struct entry *entry, const struct owners *owners)
{
	uint32_t tasks[FLOW_WITNESSES], commonest = NONE;
	int most = 0;

	for (int i = 0; i < FLOW_WITNESSES; i++) {
		int count = 0;

		owners_get(owners, entry->owners[i], &tasks[i]);
		for (int other = 0; other <= i; other++)
			count += tasks[i] != NONE && tasks[other] == tasks[i];
		if (count > most) {
			most = count;
			commonest = tasks[i];
		}
	}
	return commonest;
}

/* In tenths of a percent. */
static uint64_t share_of(uint64_t part, uint64_t whole)
{
	return whole ? MIN(1000, (uint64_t)(1000.0 * (double)part / (double)whole + 0.5)) : MISSING;
}

static void fill_numbers(const struct entry *entry, uint64_t *values)
{
	const struct flow *flow = &entry->flow;

	values_clear(values, STORED);
	values[KEY] = (uint32_t)entry->identity;
	values[NETNS] = entry->netns;
	values[SHARE] = share_of(flow->weight, flow->whole);
	if (flow->key.port) {
		values[PORT] = flow->key.port;
		values[INCOMING] =
			entry->reason == FLOW_CONNTRACK ? MISSING : flow->key.is_incoming;
	}
	if (flow->span) {
		values[RETRANSMITS] =
			(uint64_t)(10.0 * NS_PER_SEC * (double)flow->weight / (double)flow->span);
		values[RETRANSMITS_SHARE] = share_of(flow->weight, flow->segments);
	}
	if (entry->reason == FLOW_PORTS) {
		values[PORTS] = flow->weight;
		values[TIME_WAITS] = flow->time_waits;
		values[PORTS_LIMIT] = flow->whole;
	}
}

static void put_address(const struct flows *flows, uint32_t slot, uint32_t field,
			const uint8_t *address, struct buf *text)
{
	struct socket_end end = { 0 };

	memcpy(end.address, address, sizeof(end.address));
	buf_truncate(text, 0);
	socket_end_put_address(text, &end);
	group_put_text(&flows->group, slot, field,
		       socket_end_is_any(&end) && !socket_end_is_ipv4(&end) ? NULL : text->data);
}

static void put_protocol(const struct flows *flows, uint32_t slot, uint8_t protocol)
{
	const char *name = protocol == IPPROTO_TCP ? "tcp" : protocol == IPPROTO_UDP ? "udp" : NULL;

	if (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6)
		name = "icmp";
	group_put_text(&flows->group, slot, PROTO, name ? name : PATH_OF("%u", protocol));
}

static void put_row(struct flows *flows, struct entry *entry, struct socket_pass *pass)
{
	const struct table *tasks = flows->tasks;
	uint32_t slot = roster_claim(&flows->roster, flows->group.table, (uint32_t)entry->identity);
	uint32_t task = commonest_owner(entry, pass->owners);
	uint64_t values[STORED];

	if (slot == NONE)
		return;
	if (task == NONE && entry->task)
		task = table_find(tasks, entry->task);
	entry->task = task == NONE ? 0 : tasks->rows[task].id;
	fill_numbers(entry, values);
	values[PID] = task == NONE ? MISSING : row_key_number(tasks, task);
	group_put(&flows->group, slot, 0, values);
	group_put_text(&flows->group, slot, REASON, reason_names[entry->reason]);
	group_put_text(&flows->group, slot, COMM,
		       task == NONE ? NULL : value_text(tasks, task, tasks->def->label));
	put_protocol(flows, slot, entry->flow.key.protocol);
	put_address(flows, slot, PEER, entry->flow.key.peer, &pass->text);
	if (entry->reason == FLOW_CONNTRACK)
		put_address(flows, slot, TARGET, entry->flow.key.target, &pass->text);
}

static void flows_sample(void *state, struct socket_pass *pass)
{
	const struct flows *flows = state;

	for (size_t i = 0; i < flows->entries.count; i++)
		for (int witness = 0; !flows->entries.at[i].task && witness < FLOW_WITNESSES;
		     witness++)
			owners_insist(pass->owners, flows->entries.at[i].owners[witness]);
}

/* By now the owners have been searched for. */
static void flows_finish(void *state, struct socket_pass *pass)
{
	struct flows *flows = state;

	for (size_t i = 0; flows_are_wanted(pass) && i < flows->entries.count; i++)
		put_row(flows, &flows->entries.at[i], pass);
	roster_drop_unclaimed(&flows->roster, flows->group.table);
}

static void flows_declare(struct schema *schema)
{
	schema_add_table(schema, &flow_table);
	schema_add_group(schema, socket_reader.name, &group);
}

static void flows_open(void *state, struct store *store, struct socket_pass *pass)
{
	struct flows *flows = state;

	pass->flows = flows;
	flows->group = group_of(store, &group);
	flows->range = group_of(store, &netns_range_group);
	flows->tasks = store_table(store, "task");
}

static void flows_release(void *state)
{
	struct flows *flows = state;

	roster_free(&flows->roster);
	free(flows->entries.at);
}

const struct socket_part flows_part = {
	.state_size = sizeof(struct flows),
	.declare = flows_declare,
	.open = flows_open,
	.sample = flows_sample,
	.finish = flows_finish,
	.release = flows_release,
	.capture = local_ports_capture,
};
