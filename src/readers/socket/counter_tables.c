/* Stores the counters: the main namespace's in `system`, and each one's in a row of `netns`. */
#include "readers/socket/counter_tables.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "model/value.h"
#include "readers/socket/namespaces.h"
#include "readers/socket/tables.h"

#define MEMORY_LIMITS "proc/sys/net/ipv4/tcp_mem"
/* Only a capture has this. */
#define PAGE_SIZE_FILE "proc/net/page_size"

enum { USUAL_PAGE_SIZE = 4096 };
/* From this share of the limit on, it is asked who holds the memory. */
enum { SHORT_PCT = 60 };
enum { LIMIT_OF_PRESSURE = 1, LIMIT_OF_ALL };

static const struct {
	enum protocol_counter first;
	enum counter_file file;
} sources[COUNTER_GROUPS] = {
	[GROUP_TCP] = { TCP_OPENS, FILE_SNMP },
	[GROUP_TCP_EVENTS] = { TCP_OVERFLOWS, FILE_NETSTAT },
	[GROUP_TCP_TIMERS] = { TCP_TIMEOUTS, FILE_NETSTAT },
	[GROUP_UDP_DROPS] = { UDP_DROPS, FILE_SNMP },
	[GROUP_UDP_TRAFFIC] = { UDP_RECEIVED, FILE_SNMP },
	[GROUP_TIME_WAIT] = { TCP_TIME_WAITS, FILE_SOCKSTAT },
	[GROUP_CONNTRACK] = { CONNTRACK_ENTRIES, FILE_CONNTRACK },
};

static void put_counters(const struct group_ref *groups, uint32_t slot,
			 const struct counters *counters, const struct sample *sample)
{
	for (int i = 0; i < COUNTER_GROUPS; i++) {
		int problem = counters->problems[sources[i].file];

		if (!group_wanted(&groups[i], sample))
			continue;
		if (problem)
			group_fail(&groups[i], slot, problem);
		else
			group_put(&groups[i], slot, counters->time,
				  &counters->now[sources[i].first]);
	}
}

static void add_wishes(struct counter_wishes *wishes, const struct group_ref *groups,
		       const struct sample *sample)
{
	wishes->timers |= group_wanted(&groups[GROUP_TCP_TIMERS], sample);
	wishes->datagrams |= group_wanted(&groups[GROUP_UDP_TRAFFIC], sample);
}

static uint64_t page_size(const struct root *root)
{
	uint64_t size;

	if (root->real_proc)
		return (uint64_t)sysconf(_SC_PAGESIZE);
	return root_read_uint(root, PAGE_SIZE_FILE, &size) && size ? size : USUAL_PAGE_SIZE;
}

static uint64_t bytes_of(const struct protocols *protocols, uint64_t pages)
{
	uint64_t bytes;

	return __builtin_mul_overflow(pages, protocols->page_size, &bytes) ? MISSING : bytes;
}

/* Only the first namespace has the file. */
static void read_memory_limits(struct protocols *protocols, struct socket_pass *pass)
{
	uint64_t *limits = protocols->memory_limits;
	size_t count = COUNT_OF(protocols->memory_limits);

	protocols->page_size = page_size(pass->sample->root);
	if (root_read(pass->sample->root, MEMORY_LIMITS, &pass->text) ||
	    scan_uints(&(char *){ pass->text.data }, limits, count) != count)
		values_clear(limits, count);
}

static void put_memory(struct protocols *protocols, struct socket_pass *pass,
		       const struct counters *counters)
{
	const struct group_ref *group = &protocols->memory;
	uint32_t slot = row_only(group->table);
	const uint64_t *limits = protocols->memory_limits;
	uint64_t pages = counters->now[TCP_PAGES];

	if (counters->problems[FILE_SOCKSTAT]) {
		group_fail(group, slot, counters->problems[FILE_SOCKSTAT]);
		return;
	}
	if (!protocols->page_size || pages > limits[LIMIT_OF_ALL] / 2 ||
	    fresh_is_due(pass->sample, group, slot))
		read_memory_limits(protocols, pass);
	protocols->is_short_of_memory =
		pages != MISSING && limits[LIMIT_OF_ALL] != MISSING &&
		100.0 * (double)pages >= SHORT_PCT * (double)limits[LIMIT_OF_ALL];
	uint64_t values[MEMORY_STORED] = {
		[MEMORY_USED] = bytes_of(protocols, pages),
		[MEMORY_PRESSURE] = bytes_of(protocols, limits[LIMIT_OF_PRESSURE]),
		[MEMORY_LIMIT] = bytes_of(protocols, limits[LIMIT_OF_ALL]),
		[MEMORY_SOCKETS] = counters->now[TCP_SOCKETS],
		[MEMORY_ORPHANS] = counters->now[TCP_ORPHANS],
	};

	group_put(group, slot, counters->time, values);
}

static bool is_any_wanted(const struct group_ref *groups, const struct sample *sample)
{
	for (int i = 0; i < COUNTER_GROUPS; i++)
		if (group_wanted(&groups[i], sample))
			return true;
	return false;
}

static void put_system(struct protocols *protocols, struct socket_pass *pass)
{
	const struct sample *sample = pass->sample;
	bool wants_memory = group_wanted(&protocols->memory, sample);
	struct counter_wishes wishes = { 0 };

	if (!wants_memory && !is_any_wanted(protocols->of_system, sample))
		return;
	add_wishes(&wishes, protocols->of_system, sample);
	add_wishes(&wishes, protocols->of_netns, sample);
	const struct counters *counters = counters_wished(pass, namespaces_main(pass), wishes);

	put_counters(protocols->of_system, row_only(protocols->memory.table), counters, sample);
	if (wants_memory)
		put_memory(protocols, pass, counters);
}

static const char *task_text(const struct protocols *protocols,
			     const struct net_namespace *namespace, const struct field *field)
{
	return field && namespace->task != NONE
		       ? value_text(protocols->tasks, namespace->task, field)
		       : NULL;
}

static void put_identity(const struct protocols *protocols, const struct net_namespace *namespace,
			 uint32_t slot)
{
	uint64_t values[NETNS_ID_FIELDS] = {
		[NETNS_ID] = namespace->id,
		[NETNS_PID] = namespace->pid ? (uint64_t) namespace->pid : MISSING,
		[NETNS_IS_MAIN] = namespace->is_main,
	};

	group_put(&protocols->id, slot, 0, values);
	group_put_text(&protocols->id, slot, NETNS_COMM,
		       task_text(protocols, namespace, protocols->comm));
}

/* In Kubernetes the oldest process is in the container POD, and the pod's name says more. */
static const char *name_of_container(const struct protocols *protocols, const char *container,
				     pid_t pid)
{
	const struct table *containers = protocols->containers;

	if (!container || strcmp(container, "POD") != 0)
		return container;
	uint32_t member = schema_field(containers->def, "member")->index;

	table_for_each(slot, containers)
		if (table_number(containers, slot, member) == (uint64_t)pid)
			return value_text(containers, slot, schema_field(containers->def, "pod"));
	return container;
}

/* The oldest process that may be seen in the host's namespace can be any container's. */
static void put_name(const struct protocols *protocols, const struct net_namespace *namespace,
		     uint32_t slot, bool is_hosts)
{
	const char *container =
		is_hosts ? NULL : task_text(protocols, namespace, protocols->container);
	const char *name =
		is_hosts ? "host" : name_of_container(protocols, container, namespace->pid);

	if (!name)
		name = namespace_name(namespace);
	group_put(&protocols->name, slot, 0, NULL);
	group_put_text(&protocols->name, slot, NETNS_NAME,
		       name ? name : task_text(protocols, namespace, protocols->comm));
	group_put_text(&protocols->name, slot, NETNS_CONTAINER, container);
}

static bool has_unread_group(const struct protocols *protocols, const struct sample *sample,
			     uint32_t slot)
{
	for (int i = 0; i < COUNTER_GROUPS; i++) {
		const struct group_ref *group = &protocols->of_netns[i];

		if (group_wanted(group, sample) &&
		    table_status(group->table, slot, group->index) == STATUS_UNASKED)
			return true;
	}
	return false;
}

static void put_row_counters(const struct protocols *protocols, struct socket_pass *pass,
			     struct net_namespace *namespace, uint32_t slot)
{
	const struct sample *sample = pass->sample;
	struct table *table = protocols->id.table;
	struct counter_wishes wishes = {
		.is_watched = row_is_shown(sample, table, slot) ||
			      has_unread_group(protocols, sample, slot),
		.is_compared = fresh_watched(sample, table, false),
	};

	add_wishes(&wishes, protocols->of_netns, sample);
	const struct counters *counters = counters_wished(pass, namespace, wishes);

	if (!namespace->pid && counters->problems[FILE_SNMP] == ESRCH)
		namespaces_doubt_mounts(pass);
	if (counters->was_still)
		row_confirm(table, slot, sample->store->now.boot - sample->store->interval);
	if (counters->is_fresh)
		put_counters(protocols->of_netns, slot, counters, sample);
}

/* The host's is that of PID 1; or the main one, where that process is out of sight. */
static const struct net_namespace *find_hosts(const struct net_namespace *first)
{
	for (const struct net_namespace *each = first; each; each = each->next)
		if (each->pid == 1)
			return each;
	return first;
}

/* A tree may say nothing of the network, as those from before this reader do. */
static bool is_known(const struct root *root, const struct net_namespace *namespace)
{
	if (root->real_proc || namespace->id)
		return true;
	return root_exists(root, PATH_OF("%s/snmp", namespace->directory));
}

static void put_rows(struct protocols *protocols, struct socket_pass *pass)
{
	bool wants_counters = is_any_wanted(protocols->of_netns, pass->sample);
	struct net_namespace *first = namespaces_all(pass);
	const struct net_namespace *hosts = find_hosts(first);

	for (struct net_namespace *each = first; each; each = each->next) {
		if (!is_known(pass->sample->root, each))
			continue;
		uint32_t slot = roster_claim(&protocols->roster, protocols->id.table, each->serial);

		put_identity(protocols, each, slot);
		if (group_wanted(&protocols->name, pass->sample))
			put_name(protocols, each, slot, each == hosts);
		if (wants_counters)
			put_row_counters(protocols, pass, each, slot);
	}
}

static void counters_sample(void *state, struct socket_pass *pass)
{
	struct protocols *protocols = state;

	if (pass->sample->demand->tables[protocols->id.table->def->index].shown.count)
		namespaces_doubt_mounts(pass);
	protocols->is_short_of_memory = false;
	put_system(protocols, pass);
	if (group_wanted(&protocols->id, pass->sample) &&
	    !socket_namespaces_can_wait(pass, &protocols->id))
		put_rows(protocols, pass);
	roster_drop_unclaimed(&protocols->roster, protocols->id.table);
}

static void counters_open(void *state, struct store *store, struct socket_pass *pass)
{
	struct protocols *protocols = state;

	pass->protocols = protocols;
	for (int i = 0; i < COUNTER_GROUPS; i++) {
		protocols->of_system[i] = group_of(store, &system_counter_groups[i]);
		protocols->of_netns[i] = group_of(store, &netns_counter_groups[i]);
	}
	protocols->memory = group_of(store, &tcp_memory_group);
	protocols->id = group_of(store, &netns_id_group);
	protocols->name = group_of(store, &netns_name_group);
	protocols->tasks = store_table(store, "task");
	protocols->containers = store_table(store, "container");
	protocols->comm = schema_field(protocols->tasks->def, "comm");
	protocols->container = schema_field(protocols->tasks->def, "container");
}

static void counters_release(void *state)
{
	struct protocols *protocols = state;

	map_free(&protocols->links.moved);
	roster_free(&protocols->roster);
}

static void capture_all(struct capture *capture)
{
	capture_file(capture, MEMORY_LIMITS);
	capture_number(capture, PAGE_SIZE_FILE, page_size(capture->from));
	counters_capture(capture);
}

const struct socket_part counters_part = {
	.state_size = sizeof(struct protocols),
	.open = counters_open,
	.sample = counters_sample,
	.release = counters_release,
	.capture = capture_all,
};
