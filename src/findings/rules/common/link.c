#include "findings/rules/common/link.h"

#include <string.h>

bool link_has(struct place net, const char *field, const char *text)
{
	const char *own = place_text(net, field);

	return own && text && !strcmp(own, text);
}

struct place link_upper(const struct look *look, struct place net)
{
	const char *name = place_text(net, "upper");

	return name && *name ? look_find(look, "net", name, NAN) : NO_PLACE;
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
