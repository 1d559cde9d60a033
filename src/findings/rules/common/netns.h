/* For rules about a row of `netns`, and the rows of `flow` that explain its trouble. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_NETNS_H
#define DRILLTOP_FINDINGS_RULES_COMMON_NETNS_H

#include "findings/rules/common/cgroup.h"

/* The inputs of the functions below. */
#define NETNS_INPUTS \
	CGROUP_INPUTS \
	"netns/name netns/listing netns/tcp.established flow/pid task/comm task/cgroup "

enum { FLOWS_NAMED = 3 };

/* The first has the largest share. */
struct flows_named {
	struct place first[FLOWS_NAMED];
	size_t count;
};

/* What a finding about it has for its subject: the machine, its container, or else itself. */
struct place netns_subject(const struct look *look, struct place namespace);
/* A word for a sentence: its name, or NULL for the main one. */
const char *netns_name(struct look *look, struct place namespace);
struct flows_named netns_flows(const struct look *look, struct place namespace, const char *reason);

/* How many namespaces deny us that field. */
size_t netns_count_denied(const struct look *look, const char *name);
/* A blind spot, which it says if the samples lack the counters of TCP. */
bool netns_say_if_uncounted(struct look *look, const char *figure);

/* A word for a sentence: an address of the flow with its port, as in "[::1]:80"; or NULL. */
const char *flow_end(struct look *look, struct place flow, const char *address_field);
/* Its process, or no row. The first that there is becomes the culprit. */
struct place flow_blame(struct look *look, struct place flow);

#endif
