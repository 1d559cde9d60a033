#include "findings/rules/list.h"

#include "findings/rule.h"

#define DECLARE_RULE(name) extern const struct rule rule_##name;
EACH_RULE(DECLARE_RULE)

#define POINT_TO_RULE(name) &rule_##name,
const struct rule *const all_rules[RULE_COUNT] = { EACH_RULE(POINT_TO_RULE) };

/* A new rule takes what it finds out of this list. */
const char *const troubles_without_rule[] = {
	N_("hardware errors"),
	NULL,
};
