#include "readers/socket/counters.h"

#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "readers/socket/counter_tables.h"
#include "readers/socket/namespaces.h"

#define CONNTRACK_COUNT "netfilter/nf_conntrack_count"
#define CONNTRACK_MAX "netfilter/nf_conntrack_max"

/* One update of one namespace. */
struct update {
	struct socket_pass *pass;
	struct net_namespace *namespace;
	struct counters *counters;
	struct counter_wishes wishes;
	bool reads_all; /* it is new, is reported, or has its turn */
	uint64_t before[PROTOCOL_COUNTERS];
};

static int read_file(const struct update *update, enum counter_file file)
{
	/* root_read_often() knows a file by the address of its path. */
	static const char *const own_paths[COUNTER_FILES] = {
		[FILE_SNMP] = "proc/net/snmp",
		[FILE_SNMP6] = "proc/net/snmp6",
		[FILE_NETSTAT] = "proc/net/netstat",
		[FILE_SOCKSTAT] = "proc/net/sockstat",
		[FILE_CONNTRACK] = "proc/net/stat/nf_conntrack",
	};
	const struct root *root = update->pass->sample->root;

	if (update->namespace->is_main && !root->path)
		return root_read_often(root, own_paths[file], &update->pass->text);
	return namespace_read(update->namespace, counter_file_name(file), &update->pass->text);
}

/* A file that cannot be read is empty, so its counters are missing. */
static void take_file(const struct update *update, enum counter_file file, uint64_t *values)
{
	update->counters->problems[file] = read_file(update, file);
	counter_file_parse(file, update->pass->text.data, values);
}

static bool has_changed(const struct update *update, int first, int last)
{
	return memcmp(&update->before[first], &update->counters->now[first],
		      (size_t)(last - first + 1) * sizeof(*update->before)) != 0;
}

/* A kernel without IPv6 lacks the file. */
static void take_udp_of_ipv6(const struct update *update)
{
	struct counters *counters = update->counters;
	uint64_t values[PROTOCOL_COUNTERS];

	take_file(update, FILE_SNMP6, values);
	for (int i = 0; i < UDP_COUNTERS; i++)
		counters->udp_of_ipv6[i] =
			counters->problems[FILE_SNMP6] == ENOENT ? 0 : values[UDP_DROPS + i];
}

static void add_udp_of_ipv6(struct counters *counters)
{
	for (int i = 0; i < UDP_COUNTERS; i++) {
		uint64_t *total = &counters->now[UDP_DROPS + i];

		if (*total == MISSING ||
		    __builtin_add_overflow(*total, counters->udp_of_ipv6[i], total) ||
		    counters->udp_of_ipv6[i] == MISSING)
			*total = MISSING;
	}
}

static uint64_t number_in(const struct buf *text)
{
	uint64_t number;

	return scan_is_uint(scan_trim(text->data), &number) ? number : MISSING;
}

/* One limit holds for each namespace, and 0 is none. A kernel that tracks nothing has no file. */
static void take_conntrack_limit(const struct update *update)
{
	struct protocols *protocols = update->pass->protocols;
	const struct sample *sample = update->pass->sample;
	uint64_t entries = update->counters->now[CONNTRACK_ENTRIES];
	bool is_near = entries != MISSING && entries > protocols->conntrack_limit / 2;

	if ((update->reads_all || is_near) && protocols->limit_read_in != sample->store->frame) {
		protocols->limit_read_in = sample->store->frame;
		protocols->has_conntrack = !root_read(sample->root, "proc/sys/net/" CONNTRACK_MAX,
						      &update->pass->text);
		protocols->conntrack_limit = number_in(&update->pass->text);
		if (!protocols->conntrack_limit)
			protocols->conntrack_limit = MISSING;
	}
	update->counters->now[CONNTRACK_LIMIT] = protocols->conntrack_limit;
}

/* Many kernels are built without the file of statistics. */
static void take_conntrack(const struct update *update)
{
	struct counters *counters = update->counters;

	if (update->reads_all || !counters->lacks_conntrack_file) {
		take_file(update, FILE_CONNTRACK, counters->now);
		counters->lacks_conntrack_file = counters->problems[FILE_CONNTRACK] == ENOENT;
	}
	take_conntrack_limit(update);
	if (!counters->lacks_conntrack_file || !update->pass->protocols->has_conntrack)
		return;
	counters->problems[FILE_CONNTRACK] =
		namespace_read_setting(update->namespace, CONNTRACK_COUNT, &update->pass->text);
	counters->now[CONNTRACK_ENTRIES] = number_in(&update->pass->text);
}

/* Reads what snmp has, and returns whether that shows any packet or connection. */
static bool take_snmp(const struct update *update)
{
	struct counters *counters = update->counters;
	int64_t now = sample_time(update->pass->sample);

	counters->interval = now - counters->time;
	counters->time = now;
	take_file(update, FILE_SNMP, counters->now);
	if (has_changed(update, TCP_OPENS, TCP_CONNECTIONS))
		counters->tcp_moved_in = counters->updated_in;
	return counters->tcp_moved_in == counters->updated_in ||
	       has_changed(update, IP_RECEIVED, IP_RECEIVED);
}

/*
 * But for the timers', each counter in netstat follows a segment that snmp has counted. Those of
 * UDP's drops, and the first entry of conntrack, follow a packet on an interface.
 */
static void take_the_rest(const struct update *update, bool has_packets)
{
	struct counters *counters = update->counters;
	/* A segment that was counted just before a sample may have been handled just after it. */
	bool has_segments = counters->updated_in - counters->tcp_moved_in < 2;
	uint64_t entries = counters->now[CONNTRACK_ENTRIES];

	if (update->reads_all || has_segments || update->wishes.timers ||
	    counters->problems[FILE_NETSTAT] == ESRCH)
		take_file(update, FILE_NETSTAT, counters->now);
	if (update->reads_all || has_packets || update->wishes.datagrams)
		take_udp_of_ipv6(update);
	if (update->reads_all || has_packets || (entries && entries != MISSING))
		take_conntrack(update);
	take_file(update, FILE_SOCKSTAT, counters->now);
}

static void update_main(const struct update *update)
{
	take_snmp(update);
	take_the_rest(update, main_links_are_busy(&update->pass->protocols->links));
	add_udp_of_ipv6(update->counters);
	update->counters->is_fresh = true;
}

/* Its interfaces are looked at only when the counters show nothing, and it may be passed over. */
static void read_other(const struct update *update, bool is_busy)
{
	struct counters *counters = update->counters;
	struct socket_pass *pass = update->pass;

	take_the_rest(update, true);
	if (is_busy || pass->sample->demand->freshness != FRESH_SHOWN ||
	    namespace_read(update->namespace, "dev", &pass->text))
		counters->quiet.is_quiet = false;
	else
		quiet_note_links(&counters->quiet, &pass->protocols->links, pass->text.data);
}

/* Its probes are whether one of its processes has run, and whether a packet has passed its veth. */
static void update_other(const struct update *update)
{
	struct counters *counters = update->counters;
	const struct quiet *quiet = &counters->quiet;
	const struct counter_wishes *wishes = &update->wishes;
	bool has_run = update->namespace->ran_in == counters->updated_in;
	bool has_packets = quiet_is_broken(quiet, &update->pass->protocols->links);
	bool is_doubtful = has_run || (wishes->is_compared && !quiet->is_mirrored);
	bool is_due = update->reads_all || wishes->is_watched || has_packets || !quiet->is_quiet;
	bool was_passed_over = !counters->is_fresh;

	counters->is_fresh = counters->was_still = false;
	if (!is_due && !is_doubtful)
		return;
	bool is_busy = take_snmp(update);

	if (is_busy || is_due) {
		counters->is_fresh = true;
		counters->was_still = was_passed_over && quiet->is_mirrored &&
				      (has_packets || (has_run && is_busy));
		read_other(update, is_busy);
	}
	add_udp_of_ipv6(counters);
}

static uint64_t gain_of(uint64_t before, uint64_t now)
{
	return before == MISSING || now == MISSING ? MISSING : now - MIN(before, now);
}

const struct counters *counters_wished(struct socket_pass *pass, struct net_namespace *namespace,
				       struct counter_wishes wishes)
{
	const struct sample *sample = pass->sample;
	struct counters *counters = &namespace->counters;
	uint32_t frame = sample->store->frame;

	counters->is_short_of_memory = pass->protocols->is_short_of_memory;
	if (counters->updated_in == frame)
		return counters;
	bool follows = counters->updated_in && counters->updated_in + 1 == frame;
	struct update update = { pass, namespace, counters, wishes, .reads_all = !follows };

	/* Each namespace has a turn of its own. */
	update.reads_all |=
		sample->demand->freshness != FRESH_SHOWN ||
		fresh_turn(sample->store, (uint32_t)(namespace->serial - 1) * FRESH_NEIGHBOURS);
	if (!follows)
		values_clear(counters->now, PROTOCOL_COUNTERS);
	memcpy(update.before, counters->now, sizeof(update.before));
	counters->updated_in = frame;
	main_links_update(&pass->protocols->links, sample);
	if (namespace->is_main)
		update_main(&update);
	else
		update_other(&update);
	for (int i = 0; i < PROTOCOL_COUNTERS; i++)
		counters->gain[i] = gain_of(update.before[i], counters->now[i]);
	return counters;
}

const struct counters *counters_of(struct socket_pass *pass, struct net_namespace *namespace)
{
	return counters_wished(pass, namespace, (struct counter_wishes){ 0 });
}

static void capture_counters(struct capture *capture, struct net_namespace *namespace)
{
	for (int file = 0; file < FILE_CONNTRACK; file++)
		namespace_capture(capture, namespace, counter_file_name(file));
	if (!namespace_capture(capture, namespace, counter_file_name(FILE_CONNTRACK)))
		namespace_capture_setting(capture, namespace, CONNTRACK_COUNT);
}

void counters_capture(struct capture *capture)
{
	capture_file(capture, "proc/sys/net/" CONNTRACK_MAX);
	namespaces_each_captured(capture, capture_counters);
}
