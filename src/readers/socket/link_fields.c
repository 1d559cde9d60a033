#include "readers/socket/link_fields.h"

#include "readers/host/link_state.h"
#include "readers/host/net_fields.h"

static const struct table_spec link_table = {
	.name = "link",
	.title = N_("Links"),
	.help = N_("Each interface of the other network namespaces"),
	.key = "link",
	.label = "name",
	.activity = "bytes:rate",
	.sort = "bytes:rate",
	.columns = "link namespace state@2 rx.bytes:rate tx.bytes:rate drops:rate "
		   "qdisc.drops:rate@1 rx.errors:rate@3 tx.errors:rate@3",
	.flags = TABLE_NOT_EXPORTED,
	.empty = N_("No rows: no other network namespace has an interface."),
};

static const struct field_spec counter_fields[] = {
	NET_DEV_FIELDS,
	[LINK_KEY] = TEXT("link", "LINK", 16, N_("Its name and its namespace's number, with an @")),
	[LINK_NAME] = TEXT("name", "INTERFACE", 15, N_("The interface's name")),
	[LINK_NETNS] =
		REFERENCE("netns", "NETNS", "netns", N_("The number of its network namespace")),
	[LINK_NAMESPACE] = TEXT("namespace", "NAMESPACE", 14, N_("That namespace's name")),
	NET_DEV_SUMS,
};

static const struct field_spec device_fields[] = {
	[LINK_SPEED] = NET_SPEED_FIELD,
	[LINK_QDISC_DROPS] = NET_QDISC_DROPS_FIELD,
	[LINK_FILTER_DROPS] = NET_FILTER_DROPS_FIELD,
	[LINK_OUTER] = NUMBER("outer", "OUTER", 5,
			      N_("The index of its other end or its parent, in another namespace")),
	[LINK_KIND] = NET_KIND_FIELD,
	[LINK_DRIVER] = TEXT("driver", "DRIVER", 10, N_("Its driver, for hardware only")),
	NET_UTIL_FIELD,
};

const struct group_spec link_groups[] = {
	[LINK_COUNTERS] = GROUP("link", "counters", counter_fields, "netns/name"),
	[LINK_STATES] = GROUP("link", "state", link_state_fields, "link/counters"),
	[LINK_DEVICES] = GROUP("link", "device", device_fields, "link/counters"),
};

/* The rest of its page is that of `net`, in readers/host/outline.c. */
const struct outline link_outline[] = {
	PAGES_OF("link"),
	SECTION(N_("Link")),
	ITEM(N_("Network namespace"), "namespace"),
	ITEM(N_("Driver"), "driver"),
	ITEM(N_("Dropped by qdiscs"), "qdisc.drops"),
	ITEM(N_("Dropped by filters"), "filter.drops"),
	BY_NAME("netns outer"),
	{ 0 },
};

void link_fields_declare(struct schema *schema)
{
	schema_add_table(schema, &link_table);
	for (int i = 0; i < LINK_GROUPS; i++)
		schema_add_group(schema, socket_reader.name, &link_groups[i]);
}
