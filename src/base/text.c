#include "base/text.h"

#include <langinfo.h>
#include <limits.h>
#include <string.h>

uint32_t text_decode(const char **cursor)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const unsigned char *at = (const unsigned char *)(*cursor)++;

	if (at[0] < 0x80)
		return at[0];
	if (at[0] < 0xc0 || at[0] > 0xf4)
		return TEXT_INVALID;
	int more = at[0] >= 0xf0 ? 3 : at[0] >= 0xe0 ? 2 : 1;
	uint32_t code = at[0] & (0x3f >> more);

	for (int i = 1; i <= more; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return TEXT_INVALID;
		code = code << 6 | (at[i] & 0x3f);
	}
	if (code < smallest[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return TEXT_INVALID;
	*cursor += more;
	return code;
}

bool text_is_safe(uint32_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool reorders = code == 0x61c || code == 0x200e || code == 0x200f ||
			(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return code != TEXT_INVALID && !control && !reorders;
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~';
}

size_t text_count_plain(const char *text)
{
	size_t len = 0;

	while (is_plain(text[len]))
		len++;
	return len;
}

wchar_t text_next(const char **cursor, int *width)
{
	*width = 1;
	if (is_plain(**cursor))
		return (unsigned char)*(*cursor)++;
	uint32_t code = text_decode(cursor);

	if (!text_is_safe(code))
		return L'?';
	int cells = wcwidth((wchar_t)code);

	if (cells < 0)
		return L'?';
	*width = cells;
	return (wchar_t)code;
}

int text_width(const char *text)
{
	int total = (int)text_count_plain(text), width;

	for (text += total; *text;) {
		text_next(&text, &width);
		total += width;
	}
	return total;
}

static void append_char(struct buf *out, wchar_t c)
{
	mbstate_t state = { 0 };
	size_t len = c < 0x80 ? 0 : wcrtomb(buf_room(out, MB_LEN_MAX), c, &state);

	if (len == 0 || len == (size_t)-1)
		buf_putc(out, len ? '?' : (char)c);
	else
		buf_commit(out, len);
}

int text_append(struct buf *out, const char *text, int limit)
{
	int used = (int)text_count_plain(text), width;

	used = limit < 0 ? used : MIN(used, limit);
	buf_add(out, text, (size_t)used);
	for (text += used; *text;) {
		wchar_t c = text_next(&text, &width);

		if (limit >= 0 && used + width > limit)
			break;
		append_char(out, c);
		used += width;
	}
	return used;
}

void text_fold(struct buf *out, const char *text, int limit)
{
	struct buf word = { 0 };
	int column = 0;

	while (*text) {
		size_t blanks = strspn(text, " "), len = blanks + strcspn(text + blanks, " \n");

		buf_truncate(&word, 0);
		buf_add(&word, text, len);
		int width = text_width(buf_text(&word));

		if (column && column + width > limit) {
			buf_printf(out, "\n  %s", word.data + blanks);
			column = 2 + width - (int)blanks;
		} else {
			buf_puts(out, buf_text(&word));
			column += width;
		}
		for (text += len; *text == '\n'; text++, column = 0)
			buf_putc(out, '\n');
	}
	buf_free(&word);
}

static int fold_case(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : (unsigned char)c;
}

static size_t count_digits(const char *text)
{
	size_t len = 0;

	while (text[len] >= '0' && text[len] <= '9')
		len++;
	return len;
}

int text_compare(const char *a, const char *b)
{
	int exact = strcmp(a, b);

	while (exact && *a && *b) {
		size_t a_digits = count_digits(a), b_digits = count_digits(b);
		bool numbers = a_digits && b_digits;
		int order = !numbers               ? fold_case(*a) - fold_case(*b)
			    : a_digits != b_digits ? COMPARE(a_digits, b_digits)
						   : memcmp(a, b, a_digits);

		if (order)
			return order;
		a += numbers ? a_digits : 1;
		b += numbers ? b_digits : 1;
	}
	return exact && *a != *b ? fold_case(*a) - fold_case(*b) : exact;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text), tail = strlen(suffix);

	return len >= tail && !strcmp(text + len - tail, suffix);
}

bool text_has_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (!strncmp(text, *prefixes, strlen(*prefixes)))
			return true;
	return false;
}

bool text_path_within(const char *path, const char *directory)
{
	size_t len = strcmp(directory, "/") ? strlen(directory) : 0;

	return !strncmp(path, directory, len) && (!path[len] || path[len] == '/');
}

bool text_locale_is_utf8(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}
