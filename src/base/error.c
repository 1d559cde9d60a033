#include "base/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { NAME_LIMIT = 48 };

void error_set(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
}

void error_within(struct error *error, const char *format, ...)
{
	struct error inner = *error;
	char context[256];
	va_list args;

	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);
	error_set(error, "%s: %s", context, inner.text);
}

/* Neither glibc nor musl allocates for the C locale, so this cannot fail. */
locale_t untranslated_begin(void)
{
	return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

void untranslated_end(locale_t before)
{
	freelocale(uselocale(before));
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits from `a` to `b`, where swapping two neighbours counts as one. */
static int edit_distance(const char *a, const char *b)
{
	int rows = (int)strnlen(a, NAME_LIMIT), columns = (int)strnlen(b, NAME_LIMIT);
	int cost[NAME_LIMIT + 1][NAME_LIMIT + 1] = { 0 };

	for (int i = 0; i <= rows; i++) {
		for (int j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			int best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);

			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	int len = (int)strnlen(suggestion->typed, NAME_LIMIT);
	int distance = edit_distance(suggestion->typed, candidate);

	/* Part of a longer name, as "major" is of "faults.major", is as good as two slips. */
	if (len >= 3 && strcasestr(candidate, suggestion->typed))
		distance = MIN(distance, 2);
	/* With half of its letters wrong, as "socket" has for "worker", it is another word. */
	else if (distance > 1 && 2 * distance >= (int)MAX((size_t)len, strlen(candidate)))
		return;
	if (distance > (len + 1) / 2 || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = candidate;
	suggestion->distance = distance;
}

bool suggestion_append(const struct suggestion *suggestion, const char *prefix, struct error *error)
{
	struct error plain = *error;

	if (!suggestion->best)
		return false;
	error_set(error, _("%s; did you mean '%s%s'?"), plain.text, prefix, suggestion->best);
	return true;
}
