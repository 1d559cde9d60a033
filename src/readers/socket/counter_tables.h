/* The counters' fields, which `system` has for the main namespace and `netns` for each. */
#ifndef DRILLTOP_READERS_SOCKET_COUNTER_TABLES_H
#define DRILLTOP_READERS_SOCKET_COUNTER_TABLES_H

#include "model/roster.h"
#include "readers/socket/counters.h"

/* The groups that both tables have. */
enum counter_group {
	GROUP_TCP,
	GROUP_TCP_EVENTS,
	GROUP_TCP_TIMERS,
	GROUP_UDP_DROPS,
	GROUP_UDP_TRAFFIC,
	GROUP_TIME_WAIT,
	GROUP_CONNTRACK,
	COUNTER_GROUPS,
};

enum { NETNS_ID, NETNS_PID, NETNS_COMM, NETNS_IS_MAIN, NETNS_ID_FIELDS };
enum { NETNS_NAME, NETNS_CONTAINER };
enum { MEMORY_USED, MEMORY_PRESSURE, MEMORY_LIMIT, MEMORY_SOCKETS, MEMORY_ORPHANS, MEMORY_STORED };

extern const struct group_spec system_counter_groups[COUNTER_GROUPS], tcp_memory_group;
extern const struct group_spec netns_counter_groups[COUNTER_GROUPS];
extern const struct group_spec netns_id_group, netns_name_group, netns_range_group;

/* It only declares them, and comes last so that its pane does. */
extern const struct socket_part counter_fields_part;
extern const struct outline counters_outline[];

/* The state of counters_part. */
struct protocols {
	struct main_links links;
	bool has_conntrack;
	uint64_t conntrack_limit;
	uint32_t limit_read_in;    /* a frame */
	uint64_t memory_limits[3]; /* tcp_mem, in pages */
	uint64_t page_size;
	bool is_short_of_memory;

	struct group_ref of_system[COUNTER_GROUPS], memory;
	struct group_ref of_netns[COUNTER_GROUPS], id, name;
	struct roster roster;
	const struct table *tasks, *containers; /* the second may be NULL */
	const struct field *comm, *container;   /* of `task`; the second may be NULL */
};

#endif
