/*
 * Splitting and number parsing for text that the kernel writes. Each function takes a cursor
 * into a NUL-terminated string and moves it past what it has read.
 */
#ifndef DRILLTOP_BASE_SCAN_H
#define DRILLTOP_BASE_SCAN_H

#include "base/util.h"

/*
 * The next line, with its newline overwritten; NULL at the end. The kernel ends every line, so
 * a last line without a newline was cut short: a number at its very end is dropped.
 */
char *scan_line(char **cursor);
/* The next run of non-blanks, terminated in place; NULL at the end. */
char *scan_word(char **cursor);
/* Removes blanks and line ends from both ends, in place. */
char *scan_trim(char *text);
/* Undoes the escapes of mountinfo, such as \040 for a space, in place. */
char *scan_unescape(char *word);

/* Each reads one whole word. On junk or overflow it returns false and leaves the cursor. */
bool scan_uint(char **cursor, uint64_t *value);
bool scan_int(char **cursor, int64_t *value);
/* Reads "12.34" as a whole number of 10^-decimals. */
bool scan_fixed(char **cursor, int decimals, uint64_t *value);

/* Reads up to `limit` numbers and returns how many there were before anything else. */
size_t scan_uints(char **cursor, uint64_t *values, size_t limit);
/* The same for the numbers after a label such as "\nUid:", which it cuts; 0 if there is none. */
size_t scan_labelled(char *text, const char *label, uint64_t *values, size_t limit);
/* Reads the next "3" or "0-7" of a list such as "0-7,12". */
bool scan_range(const char **cursor, uint64_t *first, uint64_t *last);
/* Whether the whole of `text` is an unsigned decimal number. */
bool scan_is_uint(const char *text, uint64_t *value);

#endif
