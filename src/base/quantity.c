#include "base/quantity.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/mem.h"
#include "base/scan.h"

static const struct {
	const char *name;
	double seconds;
} time_units[] = {
	{ "ns", 1e-9 }, { "us", 1e-6 }, { "µs", 1e-6 },  { "ms", 1e-3 },
	{ "s", 1 },     { "sec", 1 },   { "second", 1 }, { "seconds", 1 },
	{ "m", 60 },    { "min", 60 },  { "h", 3600 },   { "d", 86400 },
};

/* Returns the end of the number, or NULL if there is none. */
static const char *read_number(const char *text, double *value)
{
	bool negative = *text == '-';
	const char *start = text + (negative || *text == '+'), *at = start;
	double digits = 0;
	int decimals = 0;

	for (; isdigit((unsigned char)*at); at++)
		digits = digits * 10 + (*at - '0');
	bool whole = at > start, ambiguous = *at == ',' && digits > 0;

	if (*at == '.' || *at == ',')
		for (at++; isdigit((unsigned char)*at); at++, decimals++)
			digits = digits * 10 + (*at - '0');
	if ((!whole && !decimals) || (ambiguous && decimals == 3))
		return NULL;
	*value = (negative ? -digits : digits) / pow(10, decimals);
	return at;
}

/* Returns 0 for a unit that this kind does not have. */
static double unit_factor(const char *unit, enum quantity_kind kind)
{
	static const char prefixes[] = "kmgtpe";

	if (kind == QUANTITY_SECONDS) {
		for (size_t i = 0; i < COUNT_OF(time_units); i++)
			if (!strcasecmp(unit, time_units[i].name))
				return time_units[i].seconds;
		return 0;
	}
	if (!strcasecmp(unit, kind == QUANTITY_BYTES ? "b" : "%"))
		return 1;
	const char *prefix = strchr(prefixes, tolower((unsigned char)*unit)), *rest = unit + 1;

	if (!prefix)
		return 0;
	double power = (double)(prefix - prefixes) + 1;

	if (kind == QUANTITY_PLAIN)
		return *rest ? 0 : pow(1000, power);
	if (!*rest || !strcasecmp(rest, "i") || !strcasecmp(rest, "ib"))
		return pow(1024, power);
	return strcasecmp(rest, "b") ? 0 : pow(1000, power);
}

bool quantity_parse(const char *text, enum quantity_kind kind, double *value, bool *has_unit)
{
	const char *rest = read_number(text + strspn(text, " \t"), value);

	if (!rest)
		return false;
	char *copy = mem_string(rest), *unit = scan_trim(copy);
	double factor = *unit ? unit_factor(unit, kind) : 1;

	if (has_unit)
		*has_unit = *unit;
	free(copy);
	*value *= factor;
	return factor > 0 && isfinite(*value);
}
