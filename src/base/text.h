/*
 * The sanitiser. Text from outside (commands, user names, paths) may hold any bytes; everything
 * on its way to a terminal or a pipe goes through here. Widths are in terminal cells.
 */
#ifndef DRILLTOP_BASE_TEXT_H
#define DRILLTOP_BASE_TEXT_H

#include <wchar.h>

#include "base/buf.h"

#define TEXT_INVALID UINT32_MAX

/* Reads one UTF-8 character. A malformed byte is consumed alone and gives TEXT_INVALID. */
uint32_t text_decode(const char **cursor);
/* False for what moves the cursor, starts an escape sequence or reorders the line. */
bool text_is_safe(uint32_t code);

/* Reads one character as the current locale can show it, or '?', and gives its width. */
wchar_t text_next(const char **cursor, int *width);
int text_width(const char *text);
/* How many bytes at the start are printable ASCII, and so each a safe character of one cell. */
size_t text_count_plain(const char *text);
/* Appends as much as fits in `limit` cells (all of it if negative); returns the cells used. */
int text_append(struct buf *out, const char *text, int limit);
/* Appends text that is already safe, breaking lines between words. The new lines are indented. */
void text_fold(struct buf *out, const char *text, int limit);

/* A to Z whatever the case, with "sda2" before "sda10". Zero only for the same bytes. */
int text_compare(const char *a, const char *b);

bool text_ends_with(const char *text, const char *suffix);
/* Whether `text` starts with one of a NULL-terminated list. */
bool text_has_prefix(const char *text, const char *const *prefixes);
/* Whether `path` is `directory` or lies below it. Both start with a slash. */
bool text_path_within(const char *path, const char *directory);

/* Whether the locale's encoding is UTF-8. */
bool text_locale_is_utf8(void);

#endif
