/* Small macros that every folder uses, and the gettext markers. */
#ifndef DRILLTOP_BASE_UTIL_H
#define DRILLTOP_BASE_UTIL_H

#include <drilltop/reader/base.h>

#if ENABLE_NLS
#include <libintl.h>
#define _(text) dgettext(PACKAGE, text)
#define P_(one, many, count) dngettext(PACKAGE, one, many, count)
#else
#define _(text) (text)
#define P_(one, many, count) ((count) == 1 ? (one) : (many))
#endif
#define N_(text) text

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) MAX(low, MIN(x, high))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SEC INT64_C(1000000000)

#endif
