/* Numbers as people type them: "0,5", "500ms", "1.5 GiB". The locale plays no part. */
#ifndef DRILLTOP_BASE_QUANTITY_H
#define DRILLTOP_BASE_QUANTITY_H

#include "base/util.h"

enum quantity_kind {
	QUANTITY_PLAIN,   /* k, M and G are powers of 1000; a trailing % is allowed */
	QUANTITY_BYTES,   /* K and KiB are 1024, as on the screen; kB is 1000 */
	QUANTITY_SECONDS, /* ns, us, ms, s, m, h, d; the result is in seconds */
};

/*
 * Parses all of `text`. A comma may stand for the decimal point, but "1,000" could mean one or a
 * thousand and is refused. `has_unit`, if not NULL, learns whether a unit was typed.
 */
bool quantity_parse(const char *text, enum quantity_kind kind, double *value, bool *has_unit);

#endif
