#include "findings/rules/common/netns.h"

#include <string.h>

#include "findings/rules/common/owner.h"
#include "findings/rules/common/system.h"

struct place netns_subject(const struct look *look, struct place namespace)
{
	if (place_number(namespace, "main") == 1)
		return system_row(look);
	if (!place_text(namespace, "container"))
		return namespace;
	struct place cgroup = cgroup_at(look, place_text(owner_process(look, namespace), "cgroup"));
	struct place container = cgroup_or_container(look, cgroup);

	return container.table == cgroup.table ? namespace : container;
}

const char *netns_name(struct look *look, struct place namespace)
{
	const char *name = place_text(namespace, "name");

	if (place_number(namespace, "main") == 1)
		return NULL;
	if (name && place_text(namespace, "container"))
		return name;
	/* One that has no name of its own has that of its program. */
	if (name && !place_has(namespace, "comm", name))
		return look_word(look, N_("network namespace %s"), name);
	return look_word(look, N_("the network namespace of %s"), look_name(look, namespace));
}

struct flows_named netns_flows(const struct look *look, struct place namespace, const char *reason)
{
	const struct table *table = store_table(look->store, "flow");
	struct flows_named flows = { .first = { NO_PLACE } };

	if (!table)
		return flows;
	table_for_each(slot, table) {
		struct place flow = { table, slot };
		size_t at = flows.count;

		if (at == FLOWS_NAMED || !place_has(flow, "reason", reason) ||
		    place_number(flow, "netns") != place_number(namespace, "netns"))
			continue;
		for (; at && place_number(flows.first[at - 1], "share.pct") <
				     place_number(flow, "share.pct");
		     at--)
			flows.first[at] = flows.first[at - 1];
		flows.first[at] = flow;
		flows.count++;
	}
	return flows;
}

size_t netns_count_denied(const struct look *look, const char *name)
{
	const struct table *table = store_table(look->store, "netns");
	const struct field *field = table ? schema_field(table->def, name) : NULL;
	size_t count = 0;

	if (!field)
		return 0;
	table_for_each(slot, table)
		count += table_status(table, slot, field->group) == STATUS_DENIED;
	return count;
}

bool netns_say_if_uncounted(struct look *look, const char *figure)
{
	bool is_uncounted = isnan(place_number(look_first(look, "netns"), "tcp.established"));

	if (is_uncounted)
		sockets_say_lacking(look, figure);
	return is_uncounted;
}

const char *flow_end(struct look *look, struct place flow, const char *address_field)
{
	const char *address = place_text(flow, address_field);
	double port = place_number(flow, "port");

	if (!address || isnan(port))
		return address;
	return look_word(look, strchr(address, ':') ? "[%s]:%.0f" : "%s:%.0f", address, port);
}

struct place flow_blame(struct look *look, struct place flow)
{
	struct place process = owner_process(look, flow);

	if (look->culprit.slot == NONE)
		look->culprit = process;
	return process;
}
