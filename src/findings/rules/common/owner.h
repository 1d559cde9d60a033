/* For rules about a row of `port` or `socket`: whose it is, and why that one does not serve it. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_OWNER_H
#define DRILLTOP_FINDINGS_RULES_COMMON_OWNER_H

#include "findings/look.h"

/* The inputs of the functions below, for one of those two tables. */
#define OWNER_INPUTS(table) \
	table "/pid " table "/container task/comm task/cgroup netns/name netns/listing"

/* These give no row where that is not known. */
struct place owner_process(const struct look *look, struct place row);
struct place owner_namespace(const struct look *look, struct place row);
/* Whether both have one process or, where that is hidden, one user and namespace. */
bool owner_is_shared(struct place one, struct place other);
/* Whether a row of `socket` is of a connection that its owner made, and did not accept. */
bool owner_is_client(struct place socket);

/* A word for a sentence: "nginx (812)", "nginx (812) in shop", or "a process of user 33". */
const char *owner_name(struct look *look, struct place row);
/* The same for a row of `netns`: its container, "host", or "network namespace 4026532301". */
const char *owner_namespace_name(struct look *look, struct place namespace);
/* The finding that its process is stopped, frozen or hung; or NULL. */
const struct finding *owner_standstill(const struct look *look, struct place row);

/* Says that the samples lack this field of `netns`. */
void sockets_say_lacking(struct look *look, const char *field);
/* Blind spots: a namespace whose sockets could not be listed; or that, or only without details. */
void sockets_say_if_unlisted(struct look *look);
void sockets_say_if_sketchy(struct look *look);

#endif
