/* A message for the user, written where a failure is found and printed by cli/ or tui/. */
#ifndef DRILLTOP_BASE_ERROR_H
#define DRILLTOP_BASE_ERROR_H

#include <locale.h>

#include "base/util.h"

/* Puts "CONTEXT: " before the message. */
PRINTF_LIKE(2) void error_within(struct error *error, const char *format, ...);

/*
 * Between these two, this thread's messages and those of libc are not translated. That is for the
 * ones that are stored as values, which must not change with the locale.
 */
locale_t untranslated_begin(void);
void untranslated_end(locale_t before);

/* Finds the right name nearest to a misspelt one: offer each candidate, then add the hint. */
struct suggestion {
	const char *typed;
	const char *best;
	int distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
/* Appends "; did you mean 'PREFIXBEST'?" if a candidate was near enough, and says if one was. */
bool suggestion_append(const struct suggestion *suggestion, const char *prefix,
		       struct error *error);

#endif
