/* For rules about network interfaces: rows of `net`, or for another namespace of `link`. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_LINK_H
#define DRILLTOP_FINDINGS_RULES_COMMON_LINK_H

#include "findings/look.h"

/* A trigger on `link`. Its inputs name a field of each group, so a judge may read all of them. */
#define OTHER_LINKS(name, judged_by, ...) \
	{ \
		.table = "link", .figure = (name), .judge = (judged_by), .optional = true, \
		.inputs = "link/name link/state link/kind netns/name", __VA_ARGS__ \
	}

/* Whether it is in drilltop's own namespace. */
bool link_is_ours(struct place net);
/* Whether the other row is in its namespace. For one of ours, that is taken to be so. */
bool link_is_beside(struct place net, struct place other);
/* A word for a sentence: "eth0", or "eth0 in shop". */
const char *link_name(struct look *look, struct place net);
/* The bond, bridge or VLAN above it, or no row. */
struct place link_upper(struct place net);

/* The finding that would explain why packets are lost there, or NULL. */
const struct finding *link_trouble(const struct look *look, struct place net);
/* The same for any link of that row of `netns`, or of ours, which its packets may pass. */
const struct finding *link_trouble_for(const struct look *look, struct place namespace);

/* A blind spot: links of other namespaces of which only the counters are known. */
void links_say_if_sketchy(struct look *look);

#endif
