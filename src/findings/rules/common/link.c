#include "findings/rules/common/link.h"

#include "findings/rules/common/netns.h"
#include "findings/rules/common/owner.h"

bool link_is_ours(struct place net)
{
	return isnan(place_number(net, "netns"));
}

bool link_is_beside(struct place net, struct place other)
{
	return link_is_ours(net) || place_number(net, "netns") == place_number(other, "netns");
}

const char *link_name(struct look *look, struct place net)
{
	struct place namespace = owner_namespace(look, net);
	const char *home = namespace.slot == NONE ? NULL : netns_name(look, namespace);

	return home ? look_word(look, N_("%s in %s"), look_name(look, net), home)
		    : look_name(look, net);
}

struct place link_upper(struct place net)
{
	const char *name = place_text(net, "upper");

	if (!name || !*name)
		return NO_PLACE;
	table_for_each(slot, net.table) {
		struct place other = { net.table, slot };

		if (place_has(other, "name", name) && link_is_beside(net, other))
			return other;
	}
	return NO_PLACE;
}

/* A notice is no fault, and must not hide one under it. */
const struct finding *link_trouble(const struct look *look, struct place net)
{
	static const char *const kinds[] = { "link-down", "link-errors", "link-saturated" };

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const struct finding *finding = look_finding(look, kinds[i], net);

		if (finding && finding->severity > SEVERITY_NOTICE)
			return finding;
	}
	return NULL;
}

static const struct finding *trouble_in(const struct look *look, const char *table, double netns)
{
	const struct table *links = store_table(look->store, table);
	const struct finding *found = NULL;

	if (!links)
		return NULL;
	table_for_each(slot, links) {
		struct place net = { links, slot };

		if (!found && (link_is_ours(net) || place_number(net, "netns") == netns))
			found = link_trouble(look, net);
	}
	return found;
}

const struct finding *link_trouble_for(const struct look *look, struct place namespace)
{
	double netns = place_number(namespace, "netns");
	const struct finding *own = trouble_in(look, "link", netns);

	return own ? own : trouble_in(look, "net", netns);
}

void links_say_if_sketchy(struct look *look)
{
	const struct table *links = store_table(look->store, "link");
	size_t count = 0;

	if (!links)
		return;
	table_for_each(slot, links)
		count += !place_text((struct place){ links, slot }, "kind");
	if (count)
		look_say(look,
			 N_("links of other network namespaces that are seen only in part: %zu"),
			 NULL, count);
}
