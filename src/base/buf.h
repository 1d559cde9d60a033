/* Filling a `struct buf`, which grows as it must and is always NUL-terminated. */
#ifndef DRILLTOP_BASE_BUF_H
#define DRILLTOP_BASE_BUF_H

#include "base/util.h"

/* Makes room for `extra` more bytes and returns where they go; buf_commit() then counts them. */
char *buf_room(struct buf *buf, size_t extra);
void buf_commit(struct buf *buf, size_t len);

void buf_add(struct buf *buf, const void *bytes, size_t len);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char c);
void buf_pad(struct buf *buf, char c, int count);
void buf_uint(struct buf *buf, uint64_t value);
PRINTF_LIKE(2) void buf_printf(struct buf *buf, const char *format, ...);

void buf_truncate(struct buf *buf, size_t len);
/* The contents as a string, never NULL. */
const char *buf_text(const struct buf *buf);

#endif
