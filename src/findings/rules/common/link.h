/* For rules about network interfaces. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_LINK_H
#define DRILLTOP_FINDINGS_RULES_COMMON_LINK_H

#include "findings/look.h"

/* Whether a text of the interface, such as its kind or its state, is that one. */
bool link_has(struct place net, const char *field, const char *text);
/* The bond, bridge or VLAN above it, or no row. */
struct place link_upper(const struct look *look, struct place net);
/* The finding that would explain why packets are lost there, or with NO_PLACE anywhere; or NULL. */
const struct finding *link_trouble(const struct look *look, struct place net);

#endif
