#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"

char *buf_room(struct buf *buf, size_t extra)
{
	if (!buf->data || buf->len + extra >= buf->cap) {
		buf->data = mem_reserve(buf->data, &buf->cap, buf->len + extra + 1, 1);
		buf->data[buf->len] = '\0';
	}
	return buf->data + buf->len;
}

void buf_commit(struct buf *buf, size_t len)
{
	buf->len += len;
	buf->data[buf->len] = '\0';
}

void buf_add(struct buf *buf, const void *bytes, size_t len)
{
	char *at = buf_room(buf, len);

	if (len)
		memcpy(at, bytes, len);
	buf_commit(buf, len);
}

void buf_puts(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char c)
{
	*buf_room(buf, 1) = c;
	buf_commit(buf, 1);
}

void buf_pad(struct buf *buf, char c, int count)
{
	if (count <= 0)
		return;
	memset(buf_room(buf, count), c, count);
	buf_commit(buf, count);
}

void buf_uint(struct buf *buf, uint64_t value)
{
	char digits[20];
	size_t at = sizeof(digits);

	do
		digits[--at] = (char)('0' + value % 10);
	while (value /= 10);
	buf_add(buf, digits + at, sizeof(digits) - at);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	size_t room = 64;

	for (;;) {
		char *at = buf_room(buf, room);
		va_list args;

		va_start(args, format);
		int len = vsnprintf(at, room + 1, format, args);
		va_end(args);
		if (len < 0 || (size_t)len <= room) {
			buf_commit(buf, MAX(len, 0));
			return;
		}
		room = len;
	}
}

void buf_truncate(struct buf *buf, size_t len)
{
	buf->len = len;
	if (buf->data)
		buf->data[len] = '\0';
}

const char *buf_text(const struct buf *buf)
{
	return buf->data ? buf->data : "";
}

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}
